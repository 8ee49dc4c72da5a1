import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import polygon2mask

from matching.engine.types.dentition import Jaw
from matching.lab.synthetic import (
    Filling,
    Material,
    Presence,
    ToothState,
    bitewing,
    carried,
    corresponding_points,
    make_person,
    panoramic,
    periapical,
)


def make_person_with_tooth(fdi, state):
    sound = make_person(1, age=18)
    return replace(sound, teeth={**sound.teeth, fdi: state})


def get_outlines(exposure):
    return {tooth.fdi: tooth.outline for tooth in exposure.dentition.teeth}


def rasterize_outline(outline, exposure):
    return polygon2mask(exposure.image.shape, outline[:, ::-1])


@pytest.mark.parametrize("expose", [bitewing, periapical, panoramic])
def test_image_is_deterministic_in_seeds(expose):
    image = expose(make_person(2), seed=1).image
    assert image.dtype == np.float32
    assert 0 <= image.min() < 0.3 < 0.7 < image.max() <= 1
    assert np.array_equal(image, expose(make_person(2), seed=1).image)
    assert not np.array_equal(image, expose(make_person(2), seed=2).image)


@pytest.mark.parametrize("seed", range(4))
def test_panoramic_labels_all_teeth_in_display_order(seed):
    person = make_person(seed)
    exposure = panoramic(person, seed=seed)
    for jaw, right, left in ((Jaw.UPPER, 10, 20), (Jaw.LOWER, 40, 30)):
        row = sorted(
            (tooth for tooth in exposure.dentition.teeth if tooth.jaw is jaw),
            key=lambda tooth: tooth.outline[:, 0].mean(),
        )
        numbers = [*range(right + 8, right, -1), *range(left + 1, left + 9)]
        assert [tooth.fdi for tooth in row] == [fdi for fdi in numbers if person.teeth[fdi].in_mouth]


@pytest.mark.parametrize("fdi", [11, 16, 24, 28, 33, 37, 42, 45])
def test_outlines_are_clockwise_and_in_bounds(fdi):
    exposure = periapical(make_person_with_tooth(fdi, ToothState()), fdi, pixels_per_mm=8)
    assert fdi in get_outlines(exposure)
    for outline in get_outlines(exposure).values():
        assert cv2.contourArea(outline.astype(np.float32), oriented=True) > 0
        assert exposure.beam.is_in_bounds(outline).all()


def test_postmortem_loss_darkens_only_tooth_outline():
    antemortem, postmortem = (
        periapical(make_person_with_tooth(35, ToothState(presence)), 35)
        for presence in (Presence.PRESENT, Presence.LOST_AFTER_DEATH)
    )
    darkened, outlined = (
        antemortem.image - postmortem.image > 0.06,
        rasterize_outline(get_outlines(antemortem)[35], antemortem),
    )
    assert 35 not in get_outlines(postmortem)
    assert (darkened & outlined).sum() / (darkened | outlined).sum() > 0.93


@pytest.mark.parametrize(
    "state",
    [ToothState(fillings=(Filling("MOD", Material.AMALGAM, 5),)), ToothState(crown=True), ToothState(root_filled=True)],
)
def test_restoration_outline_covers_brightened_pixels(state):
    sound, restored = (
        periapical(make_person_with_tooth(36, ToothState())),
        periapical(make_person_with_tooth(36, state)),
    )
    assert sound.dentition.restorations == ()
    assert {restored.dentition.teeth[work.tooth].fdi for work in restored.dentition.restorations} == {36}
    brightened = restored.image - sound.image > 0.05
    outlined = np.any([rasterize_outline(work.outline, restored) for work in restored.dentition.restorations], axis=0)
    assert (brightened & outlined).sum() / (brightened | outlined).sum() > 0.7


@pytest.mark.parametrize("fdi", [15, 21, 36, 44])
def test_tooth_centre_maps_from_periapical_to_panoramic(fdi):
    person = make_person(4, age=18)
    film, panoramic_exposure = periapical(person, fdi), panoramic(person)
    centres = [
        ndimage.center_of_mass(rasterize_outline(get_outlines(exposure)[fdi], exposure))[::-1]
        for exposure in (film, panoramic_exposure)
    ]
    assert (
        np.linalg.norm(carried(np.array(centres[:1]), film, panoramic_exposure) - centres[1])
        < panoramic_exposure.pixels_per_mm
    )

    first_points, second_points = corresponding_points(film, panoramic_exposure)
    assert len(first_points) > 100
    assert np.allclose(carried(second_points, panoramic_exposure, film), first_points, atol=0.01)


def test_bone_texture_correlation_decreases_with_parallax():
    def sample_texture(exposure, points):
        band_passed = ndimage.gaussian_filter(exposure.image, 1.5) - ndimage.gaussian_filter(exposure.image, 6)
        return ndimage.map_coordinates(band_passed, points.T[::-1], order=1)

    def compute_correlation(horizontal):
        second = periapical(edentulous, seed=1, horizontal=horizontal, vertical=0)
        first_points, second_points = corresponding_points(first, second, spacing_mm=0.5)
        return np.corrcoef(sample_texture(first, first_points), sample_texture(second, second_points))[0, 1]

    edentulous = make_person(5)
    edentulous = replace(edentulous, teeth=dict.fromkeys(edentulous.teeth, ToothState(Presence.EXTRACTED)))
    first = periapical(edentulous, horizontal=0, vertical=0)
    assert compute_correlation(0) > 0.75
    assert compute_correlation(20) < 0.6


def test_invalid_arguments_raise_value_error():
    person = make_person(0)
    with pytest.raises(ValueError, match="FDI"):
        periapical(person, 19)
    with pytest.raises(ValueError, match="degrees"):
        bitewing(person, horizontal=80)
    with pytest.raises(ValueError, match="one person"):
        corresponding_points(bitewing(person), bitewing(make_person(1)))


def test_generator_does_not_import_heavy_dependencies():
    script = "import sys, matching.lab.synthetic; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"django", "faiss", "pydicom", "torch"} & set(loaded)
