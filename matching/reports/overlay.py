"""SVG rendering of radiographs and matches, for web pages and standalone files.

All styling uses presentation attributes, so the output needs no style sheet and satisfies a strict CSP.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from matching.engine.charts.notation import Notation, format_tooth
from matching.engine.types.dentition import Dentition, Tooth
from matching.engine.types.geometry import Array, Points, Size, Transform, transform_points
from matching.engine.types.ranking import Match

ViewBox = tuple[float, float, float, float]  # left, top, width, height


class Side(StrEnum):
    """Antemortem or postmortem. The values appear in CSS class names."""

    AM = "am"
    PM = "pm"


# From the Okabe-Ito palette, which is distinguishable with every common colour vision deficiency.
SIDE_COLOURS = {Side.AM: "#56b4e9", Side.PM: "#e69f00"}
AGREEMENT_COLOUR = "#009e73"  # not a grey, which could be mistaken for part of the radiograph
_BORDER_TOLERANCE_PX = 1.0  # a contour this close to the image border follows the border, not the tooth
_MARGIN_FRACTION = 0.12
_MIN_VIEW_BOX_SIDE_PX = 2
_IDENTITY = np.eye(3)


@dataclass(frozen=True)
class OverlayImage:
    """A radiograph's image URL and its detected structures, in the pixel coordinates of `size`."""

    href: str  # the image may have any resolution; it is scaled to `size`
    size: Size
    dentition: Dentition = field(default_factory=Dentition)
    vessels: tuple[Points, ...] = ()
    notation: Notation = Notation.FDI  # of the tooth numbers that are drawn


def select_peak_vessel_frame(vessels: Mapping[int, Sequence[Points]], frame_count: int) -> int:
    """Return the index of the frame with the most centreline points, or of the middle frame if `vessels` is empty.

    The first frame is unsuitable, because a cine run starts before the contrast agent arrives.
    """
    return max(vessels, key=lambda frame_index: sum(map(len, vessels[frame_index])), default=frame_count // 2)


def render_radiograph_svg(image: OverlayImage, side: Side, *, label: str) -> str:
    """Return an SVG of the radiograph with its teeth, restorations and vessels. `label` is its accessible name."""
    svg = _create_svg(image, _get_full_view_box(image.size), label)
    _draw_structures(svg, image, side)
    return tostring(svg, encoding="unicode")


def render_layers_svg(image: OverlayImage, side: Side, regions: Array | None = None) -> str:
    """Return a <g> element with the layers of `render_radiograph_svg`, for a viewer that draws the image itself."""
    group = Element("g")
    if regions is not None:
        _draw_regions(group, regions)
    _draw_structures(group, image, side)
    return tostring(group, encoding="unicode")


def render_match_svg(pm: OverlayImage, am: OverlayImage, match: Match, *, label: str) -> str:
    """Return an SVG of the aligned PM contours or vessels over the part of the AM image that they cover.

    Paired teeth are drawn solid on both sides and labelled with their AM number; unpaired PM teeth are dashed.
    """
    footprint = transform_points(_get_image_corners(pm.size), match.transform)
    view_box = _compute_footprint_view_box(footprint, am.size)
    svg = _create_svg(am, view_box, label)
    # Darken the image, because thin lines are not visible on bright enamel.
    SubElement(svg, "path", d=_format_polygon(_get_image_corners(am.size)), fill="#000000", opacity="0.25")
    if match.regions is not None:
        _draw_regions(svg, match.regions)
    _add_path(_add_layer(svg, Side.PM, "footprint"), _format_polygon(footprint), 1, dash_array="2 4")

    paired_pm_indices = {pm_index for pm_index, _ in match.teeth}
    paired_am_indices = sorted({am_index for _, am_index in match.teeth})
    paired_am_teeth = [am.dentition.teeth[am_index] for am_index in paired_am_indices]
    am_layer = _add_layer(svg, Side.AM, "teeth")
    for tooth in paired_am_teeth:
        _add_path(am_layer, _format_tooth_path(tooth.outline, am.size), 1.6)
    pm_layer = _add_layer(svg, Side.PM, "teeth")
    for pm_index, tooth in enumerate(pm.dentition.teeth):
        path_data = _format_tooth_path(tooth.outline, pm.size, match.transform)
        if pm_index in paired_pm_indices:
            _add_path(pm_layer, path_data, 1.6)
        else:
            _add_path(pm_layer, path_data, 1, dash_array="5 4")

    for image, side, transform in (am, Side.AM, _IDENTITY), (pm, Side.PM, match.transform):
        _draw_restorations(svg, image, side, transform)
        _draw_vessels(svg, image, side, transform)
    _draw_tooth_numbers(svg, Side.AM, paired_am_teeth, view_box, am.notation)
    return tostring(svg, encoding="unicode")


def _get_full_view_box(size: Size) -> ViewBox:
    return -0.5, -0.5, *size


def _get_image_corners(size: Size) -> Points:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.array(size) - 0.5


def _compute_footprint_view_box(footprint: Points, size: Size) -> ViewBox:
    """Return the bounds of `footprint` with a margin, clipped to the image. This magnifies a film on a panoramic."""
    margin = _MARGIN_FRACTION * np.ptp(footprint, axis=0).max()
    top_left = np.maximum(footprint.min(axis=0) - margin, -0.5)
    bottom_right = np.minimum(footprint.max(axis=0) + margin, np.array(size) - 0.5)
    extent = bottom_right - top_left
    if (extent < _MIN_VIEW_BOX_SIDE_PX).any():
        return _get_full_view_box(size)
    return top_left[0], top_left[1], extent[0], extent[1]


def _create_svg(image: OverlayImage, view_box: ViewBox, label: str) -> Element:
    _, _, width, height = view_box
    svg = Element(
        "svg",
        {"class": "overlay", "aria-label": label},
        xmlns="http://www.w3.org/2000/svg",
        role="img",
        viewBox=" ".join(f"{value:.1f}" for value in view_box),
        width=f"{width:.0f}",
        height=f"{height:.0f}",
    )
    image_bounds = dict(zip(("x", "y", "width", "height"), map(str, _get_full_view_box(image.size)), strict=True))
    SubElement(svg, "image", image_bounds, href=image.href, preserveAspectRatio="none")
    return svg


def _add_layer(svg: Element, side: Side, name: str) -> Element:
    attributes = {"class": f"overlay-{name} overlay-{side}", "stroke-linejoin": "round", "stroke-linecap": "round"}
    return SubElement(svg, "g", attributes, fill="none", stroke=SIDE_COLOURS[side])


def _add_path(layer: Element, path_data: str, stroke_width: float, dash_array: str = "") -> None:
    attributes = {"stroke-width": str(stroke_width), "vector-effect": "non-scaling-stroke"}
    if dash_array:
        attributes["stroke-dasharray"] = dash_array
    SubElement(layer, "path", attributes, d=path_data)


def _format_polyline(points: Points) -> str:
    return "M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in points.tolist())


def _format_polygon(points: Points) -> str:
    return _format_polyline(points) + "Z"


def _format_tooth_path(outline: Points, size: Size, transform: Transform = _IDENTITY) -> str:
    """Return path data for the closed `outline`, without the segments that lie on the border of an image of `size`."""
    closed_outline = np.vstack([outline, outline[:1]])
    is_on_near_border = closed_outline <= _BORDER_TOLERANCE_PX
    is_on_far_border = closed_outline >= np.array(size) - 1 - _BORDER_TOLERANCE_PX
    is_on_border = np.hstack([is_on_near_border, is_on_far_border])  # (points, 4): left, top, right, bottom
    is_border_segment = (is_on_border[:-1] & is_on_border[1:]).any(axis=1)
    polylines = np.split(transform_points(closed_outline, transform), np.flatnonzero(is_border_segment) + 1)
    return "".join(_format_polyline(polyline) for polyline in polylines if len(polyline) > 1)


def _draw_structures(svg: Element, image: OverlayImage, side: Side) -> None:
    layer = _add_layer(svg, side, "teeth")
    for tooth in image.dentition.teeth:
        _add_path(layer, _format_tooth_path(tooth.outline, image.size), 1.4)
    _draw_restorations(svg, image, side)
    _draw_vessels(svg, image, side)
    _draw_tooth_numbers(svg, side, image.dentition.teeth, _get_full_view_box(image.size), image.notation)


def _draw_restorations(svg: Element, image: OverlayImage, side: Side, transform: Transform = _IDENTITY) -> None:
    layer = _add_layer(svg, side, "work")
    layer.attrib |= {"fill": SIDE_COLOURS[side], "fill-opacity": "0.3"}
    for restoration in image.dentition.restorations:
        _add_path(layer, _format_polygon(transform_points(restoration.outline, transform)), 1)


def _draw_vessels(svg: Element, image: OverlayImage, side: Side, transform: Transform = _IDENTITY) -> None:
    if image.vessels:
        path_data = "".join(_format_polyline(transform_points(centreline, transform)) for centreline in image.vessels)
        _add_path(_add_layer(svg, side, "vessels"), path_data, 1.8)


def _draw_regions(svg: Element, regions: Array) -> None:
    """Draw a circle for each (x, y, radius, strength) row of `regions`, with strength in [0, 1]."""
    # Opacity is set on the group, so that overlapping circles do not accumulate and hide the anatomy.
    layer = SubElement(svg, "g", {"class": "overlay-regions"}, fill=AGREEMENT_COLOUR, opacity="0.4")
    for x, y, radius, strength in regions.tolist():
        attributes = {"fill-opacity": f"{0.3 + 0.7 * strength:.2f}"}
        SubElement(layer, "circle", attributes, cx=f"{x:.1f}", cy=f"{y:.1f}", r=f"{radius:.1f}")


def _draw_tooth_numbers(
    svg: Element, side: Side, teeth: Sequence[Tooth], view_box: ViewBox, notation: Notation
) -> None:
    numbered_teeth = [(tooth.fdi, tooth.outline) for tooth in teeth if tooth.fdi is not None]
    if not numbered_teeth:
        return
    # Two digits must fit across a typical tooth. The cap keeps them small on a film with only a few teeth.
    median_tooth_width = np.median([np.ptp(outline, axis=0).min() for _, outline in numbered_teeth])
    font_size = min(0.42 * float(median_tooth_width), max(view_box[2:]) / 36)
    attributes = {
        "class": f"overlay-numbers overlay-{side}",
        "font-family": "system-ui, sans-serif",
        "font-size": f"{font_size:.1f}",
        "font-weight": "600",
        "text-anchor": "middle",
        "dominant-baseline": "central",
        "paint-order": "stroke",
        "stroke-linejoin": "round",
        "stroke-width": f"{font_size / 4:.1f}",
    }
    layer = SubElement(svg, "g", attributes, fill=SIDE_COLOURS[side], stroke="#000000")
    for fdi, outline in numbered_teeth:
        x, y = outline.mean(axis=0)
        SubElement(layer, "text", x=f"{x:.1f}", y=f"{y:.1f}").text = format_tooth(fdi, notation)
