from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from matching.engine.extraction.view_classifier import estimate_view, resize_image
from matching.engine.types.enums import View
from matching.engine.types.orientation import Orientation
from matching.lab import synthetic
from matching.lab.synthetic.angiograms import cine_run


@cache
def render_exposure(kind):
    person = synthetic.make_person(3)
    return synthetic.panoramic(person) if kind == "panoramic" else getattr(synthetic, kind)(person, tooth=36)


def render_text_page():
    page = Image.new("L", (600, 800), 250)
    ImageDraw.Draw(page).multiline_text((40, 40), "14 March: 36 MOD amalgam, recall in a year\n" * 20, font_size=22)
    return np.asarray(page, np.float32) / 255


@pytest.mark.parametrize(("kind", "view"), [("panoramic", "panoramic"), ("periapical", "film"), ("bitewing", "film")])
@pytest.mark.parametrize("scale", [0.5, 1, 3])
def test_view_and_scale_are_estimated_at_any_resolution(kind, view, scale):
    height, width = render_exposure(kind).image.shape
    estimate = estimate_view(resize_image(render_exposure(kind).image, (round(width * scale), round(height * scale))))
    assert (estimate.view, estimate.upright) == (view, Orientation())
    assert estimate.pixels_per_mm == pytest.approx(render_exposure(kind).pixels_per_mm * scale, rel=0.12)


def test_panoramic_crop_is_classified_as_film_at_same_scale():
    panoramic_image = render_exposure("panoramic").image
    crop_estimate = estimate_view(panoramic_image[200:315, 280:425])
    assert crop_estimate.view is View.FILM
    assert crop_estimate.pixels_per_mm == pytest.approx(estimate_view(panoramic_image).pixels_per_mm, rel=0.12)


@pytest.mark.parametrize("kind", ["panoramic", "periapical"])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("negative", [False, True])
def test_upright_orientation_undoes_rotation_and_inversion(kind, turns, negative):
    orientation = Orientation(turns, negative=negative)
    assert estimate_view(orientation.apply(render_exposure(kind).image)).upright == orientation.get_inverse()


def test_angiogram_is_detected_and_not_reoriented():
    estimate = estimate_view(cine_run(4)[6])
    assert (estimate.view, estimate.upright) == (View.ANGIOGRAM, Orientation())


@pytest.mark.parametrize(
    "create_image",
    [
        render_text_page,
        lambda: data.camera() / 255,
        lambda: np.zeros((300, 400)),
        lambda: np.ones((1, 1)),
        lambda: np.random.default_rng(0).random((480, 900)),
    ],
    ids=["text page", "photograph", "black", "one pixel", "noise"],
)
def test_non_radiograph_is_classified_as_other(create_image):
    assert estimate_view(create_image().astype(np.float32)).view is View.OTHER
