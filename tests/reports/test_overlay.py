"""Tests of SVG overlay rendering."""

import re
from xml.etree.ElementTree import fromstring

import numpy as np

from matching.engine.types.dentition import Dentition, Jaw, Restoration, Tooth
from matching.engine.types.ranking import Match
from matching.reports.overlay import SIDE_COLOURS, OverlayImage, Side, render_match_svg, render_radiograph_svg

PM_TO_AM = np.array([[2.0, 0, 300], [0, 2, 100], [0, 0, 1]])


def create_square(x, y, side=20):
    return np.array([[x, y], [x + side, y], [x + side, y + side], [x, y + side]], float)


def get_layer_elements(svg, name):
    return [child for group in fromstring(svg) if group.get("class") == name for child in group]


def parse_path_points(path):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path.get("d")), float)


def create_pm_image():
    teeth = Tooth(create_square(10, 10), Jaw.LOWER, 36), Tooth(create_square(50, 10), Jaw.LOWER)
    return OverlayImage("pm.png", (100, 60), Dentition(teeth, (Restoration(create_square(12, 12, 5), 0),)))


def create_am_image():
    teeth = Tooth(create_square(100, 120, 40), Jaw.LOWER, 46), Tooth(create_square(320, 120, 40), Jaw.LOWER, 37)
    return OverlayImage("am.png", (900, 500), Dentition(teeth))


def test_radiograph_svg_has_all_teeth_restorations_and_known_numbers():
    svg = render_radiograph_svg(create_pm_image(), Side.PM, label="Film")

    assert len(get_layer_elements(svg, "overlay-teeth overlay-pm")) == 2
    assert len(get_layer_elements(svg, "overlay-work overlay-pm")) == 1
    assert [text.text for text in get_layer_elements(svg, "overlay-numbers overlay-pm")] == ["36"]
    assert SIDE_COLOURS[Side.PM] in svg
    assert SIDE_COLOURS[Side.AM] not in svg


def test_contour_segment_on_image_border_is_omitted():
    border_image = OverlayImage("pm.png", (100, 60), Dentition((Tooth(create_square(10, 39), Jaw.LOWER),)))

    (path,) = get_layer_elements(render_radiograph_svg(border_image, Side.PM, label=""), "overlay-teeth overlay-pm")

    assert path.get("d") == "M10.0,39.0 30.0,39.0 30.0,59.0M10.0,59.0 10.0,39.0"


def test_match_svg_aligns_pm_contours_and_marks_paired_teeth():
    match = Match(0, 1, PM_TO_AM, 1.0, {}, teeth=((0, 1),), regions=np.array([[340, 140, 9, 0.5]]))

    svg = render_match_svg(create_pm_image(), create_am_image(), match, label="Match")

    paired, unpaired = get_layer_elements(svg, "overlay-teeth overlay-pm")
    (counterpart,) = get_layer_elements(svg, "overlay-teeth overlay-am")
    np.testing.assert_array_equal(parse_path_points(paired), parse_path_points(counterpart))
    assert paired.get("stroke-dasharray") is None
    assert unpaired.get("stroke-dasharray")
    assert [text.text for text in get_layer_elements(svg, "overlay-numbers overlay-am")] == ["37"]
    assert [circle.get("cx") for circle in get_layer_elements(svg, "overlay-regions")] == ["340.0"]
    assert 'href="am.png"' in svg


def test_view_box_is_cropped_to_pm_footprint():
    svg = render_match_svg(create_pm_image(), create_am_image(), Match(0, 1, PM_TO_AM, 1.0, {}), label="")

    left, top, width, height = map(float, fromstring(svg).get("viewBox").split())

    assert left < 299 < 499 < left + width < 600
    assert top < 99 < 219 < top + height < 300


def test_vessel_centrelines_are_aligned():
    centreline = np.array([[0.0, 0], [10, 5]])
    pm = OverlayImage("pm.png", (64, 64), vessels=(centreline,))
    am = OverlayImage("am.png", (512, 512), vessels=(centreline,))

    svg = render_match_svg(pm, am, Match(0, 1, PM_TO_AM, 1.0, {}), label="")

    assert parse_path_points(*get_layer_elements(svg, "overlay-vessels overlay-pm")).tolist() == [
        [300, 100],
        [320, 110],
    ]
    assert parse_path_points(*get_layer_elements(svg, "overlay-vessels overlay-am")).tolist() == centreline.tolist()


def test_labels_are_escaped_and_svg_has_no_inline_style():
    name = '"><script>alert(1)</script> & Zoë'

    root = fromstring(
        render_radiograph_svg(OverlayImage(name, (100, 60), create_pm_image().dentition), Side.AM, label=name)
    )

    assert root.get("aria-label") == root[0].get("href") == name
    assert not [node for node in root.iter() if "style" in node.attrib or node.tag.endswith(("script", "style"))]
