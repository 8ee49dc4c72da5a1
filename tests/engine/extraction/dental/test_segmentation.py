from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw

from matching.engine.extraction.dental.segmentation import find_teeth
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.types.dentition import Jaw, orient_clockwise
from matching.engine.types.enums import View
from matching.engine.types.geometry import get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab import synthetic


@cache
def render_exposure(kind):
    person = synthetic.treated(synthetic.make_person(5), years=15, seed=1)
    if kind == "panoramic":
        return synthetic.panoramic(person)
    return getattr(synthetic, kind)(person, tooth=46, pixels_per_mm=8)


def rasterise_tooth(image, tooth):
    mask = Image.new("1", get_size(image))
    ImageDraw.Draw(mask).polygon(tooth.outline.round().ravel().tolist(), fill=1)
    return np.asarray(mask)


@pytest.mark.parametrize("kind", ["panoramic", "periapical", "bitewing"])
def test_teeth_are_detected_outlined_and_numbered(kind):
    exposure = render_exposure(kind)
    detected_teeth = find_teeth(exposure.image, estimate_view(exposure.image))
    masks = [rasterise_tooth(exposure.image, tooth) for tooth in detected_teeth]
    assert len(detected_teeth) <= len(exposure.dentition.teeth)
    for tooth in exposure.dentition.teeth:
        expected_mask = rasterise_tooth(exposure.image, tooth)
        if expected_mask.sum() > 40 * exposure.pixels_per_mm**2:
            ious = [(expected_mask & mask).sum() / (expected_mask | mask).sum() for mask in masks]
            best_match = detected_teeth[np.argmax(ious)]
            assert max(ious) > 0.65
            assert best_match.jaw is tooth.jaw
            assert best_match.fdi == tooth.fdi or (best_match.fdi is None and kind != "panoramic")


@pytest.mark.parametrize("orientation", [Orientation(1), Orientation(2, negative=True), Orientation(3)], ids=str)
def test_outlines_are_in_input_image_coordinates(orientation):
    exposure = render_exposure("periapical")
    upright_teeth = find_teeth(exposure.image, exposure.layout)
    rotated_teeth = find_teeth(
        orientation.apply(exposure.image), ViewEstimate(View.FILM, exposure.pixels_per_mm, orientation.get_inverse())
    )
    assert [tooth.fdi for tooth in rotated_teeth] == [tooth.fdi for tooth in upright_teeth] != []
    for upright_tooth, rotated_tooth in zip(upright_teeth, rotated_teeth):
        expected = transform_points(upright_tooth.outline, orientation.compute_transform(get_size(exposure.image)))
        assert rotated_tooth.outline.mean(0) == pytest.approx(expected.mean(0), abs=0.5)
        assert orient_clockwise(rotated_tooth.outline) is rotated_tooth.outline


def test_cropped_tooth_outline_ends_on_image_border():
    exposure = render_exposure("bitewing")
    teeth = find_teeth(exposure.image, exposure.layout)
    assert min(tooth.outline[:, 1].min() for tooth in teeth if tooth.jaw is Jaw.UPPER) == 0
    assert max(tooth.outline[:, 1].max() for tooth in teeth if tooth.jaw is Jaw.LOWER) == len(exposure.image) - 1


def test_bone_only_crop_has_no_teeth():
    exposure = render_exposure("panoramic")
    apex_y = round(max(tooth.outline[:, 1].max() for tooth in exposure.dentition.teeth))
    assert (
        find_teeth(exposure.image[apex_y:, 380:540], ViewEstimate(View.FILM, exposure.pixels_per_mm, Orientation()))
        == ()
    )


@pytest.mark.parametrize("view", View)
@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 3), (200, 300)])
def test_blank_image_of_any_shape_has_no_teeth(view, shape):
    assert find_teeth(np.zeros(shape, np.float32), ViewEstimate(view, 8, Orientation())) == ()
