from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.stats import norm

from matching.engine.extraction.dental.diffusion import diffuse_image
from matching.engine.extraction.dental.mixture import compute_min_error_threshold, fit_mixture
from matching.engine.extraction.dental.restorations import find_restorations
from matching.engine.types.geometry import get_size
from matching.engine.types.orientation import Orientation
from matching.lab import synthetic


def rasterise_restorations(shape, restorations):
    mask = np.zeros(shape, np.uint8)
    for restoration in restorations:
        cv2.fillPoly(mask, [restoration.outline.round().astype(np.int32)], 1)
    return mask > 0


def detect_restorations(exposure):
    return find_restorations(exposure.image, exposure.dentition.teeth, exposure.layout)


@pytest.fixture(scope="module")
def treated_films():
    """Eight periapicals of root-filled premolars and molars."""
    targets = []
    for seed in range(20):
        person = synthetic.make_person(seed, age=65)
        for fdi, tooth in person.teeth.items():
            if tooth.root_filled and 3 < fdi % 10 < 8 and tooth.presence is synthetic.Presence.PRESENT:
                targets.append((person, fdi))
    return [synthetic.periapical(person, fdi) for person, fdi in targets[:8]]


def test_diffusion_reduces_noise_and_preserves_edge_and_sum():
    clean = np.repeat(np.float32([[0] * 20 + [1] * 20]), 40, axis=0)
    noisy = clean + np.random.default_rng(0).normal(0, 0.03, clean.shape).astype(np.float32)
    diffused = diffuse_image(noisy, 0.05, 8)
    assert (diffused - clean).std() < 0.4 * (noisy - clean).std()
    assert (diffused[:, 20] - diffused[:, 19]).min() > 0.9
    assert diffused.sum() == pytest.approx(noisy.sum(), rel=1e-4)


@pytest.mark.parametrize("means", [[0.5], [0.3, 0.8], [0.2, 0.5, 0.9]])
def test_mixture_selects_component_count_from_data(means):
    rng = np.random.default_rng(1)
    values = np.concatenate([rng.normal(mean, 0.04, 4000 // (1 + 2 * index)) for index, mean in enumerate(means)])
    assert fit_mixture(values.astype(np.float32), 500.0)[:, 1] == pytest.approx(means, abs=0.01)


def test_threshold_minimises_classification_error():
    levels = np.linspace(0.4, 0.9, 501)
    errors = 0.9 * norm.sf(levels, 0.4, 0.1) + 0.1 * norm.cdf(levels, 0.9, 0.05)
    threshold = compute_min_error_threshold(np.array([[0.9, 0.4, 0.1], [0.1, 0.9, 0.05]]), 1)
    assert threshold == pytest.approx(levels[errors.argmin()], abs=0.01)


@pytest.mark.slow
def test_false_positive_rate_on_unrestored_teeth_is_low():
    people = [synthetic.make_person(seed, age=18) for seed in range(6)]
    renderers = (synthetic.bitewing, synthetic.periapical, synthetic.panoramic)
    exposures = [render_view(person, seed=index) for index, person in enumerate(people) for render_view in renderers]
    false_positive_count = sum(
        len({restoration.tooth for restoration in detect_restorations(exposure)}) for exposure in exposures
    )
    assert false_positive_count <= 0.015 * sum(len(exposure.dentition.teeth) for exposure in exposures)


def test_crowns_fillings_and_root_fillings_are_outlined(treated_films):
    expected_masks = np.concatenate(
        [rasterise_restorations(film.image.shape, film.dentition.restorations).ravel() for film in treated_films]
    )
    detected_masks = np.concatenate(
        [rasterise_restorations(film.image.shape, detect_restorations(film)).ravel() for film in treated_films]
    )
    dice = 2 * (expected_masks & detected_masks).sum() / (expected_masks.sum() + detected_masks.sum())
    assert dice > 0.75

    is_detected = []
    for film in treated_films:
        detected_mask = rasterise_restorations(film.image.shape, detect_restorations(film))
        for restoration in film.dentition.restorations:
            width, height = np.ptp(restoration.outline, axis=0)
            is_root_filling = height > 9 * film.pixels_per_mm > width * 1.5
            if is_root_filling:
                is_detected.append(detected_mask[rasterise_restorations(film.image.shape, [restoration])].mean() > 0.5)
    assert len(is_detected) >= 5
    assert np.mean(is_detected) >= 0.7


def test_restorations_are_invariant_to_rotation_and_inversion(treated_films):
    film = treated_films[0]
    orientation = Orientation(turns=1, negative=True)
    teeth = film.dentition.reorient(orientation, get_size(film.image)).teeth
    restorations = find_restorations(
        orientation.apply(film.image), teeth, replace(film.layout, upright=orientation.get_inverse())
    )
    upright_mask = rasterise_restorations(film.image.shape, detect_restorations(film))
    rotated_mask = np.rot90(rasterise_restorations(film.image.T.shape, restorations))
    assert (upright_mask & rotated_mask).sum() > 0.95 * (upright_mask | rotated_mask).sum() > 0


@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_blank_image_or_teeth_outside_image_give_no_restorations(treated_films, level):
    film = treated_films[0]
    assert find_restorations(np.full_like(film.image, level), film.dentition.teeth, film.layout) == ()
    assert find_restorations(np.full((9, 9), level, np.float32), film.dentition.teeth[-1:], film.layout) == ()
    assert find_restorations(film.image, (), film.layout) == ()
