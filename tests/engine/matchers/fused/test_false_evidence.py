"""Strong matches that say nothing about identity: degraded copies, and shared manufactured shapes."""

from functools import cache

import cv2
import numpy as np
import pytest

from matching.engine.extraction.pipeline import extract_features
from matching.engine.search.dispatch import run_search
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Verdict
from matching.lab import synthetic


@cache
def render_film(person, horizontal=0):
    return synthetic.periapical(
        synthetic.make_person(300 + person), 36, seed=horizontal, horizontal=horizontal, vertical=horizontal / 2
    ).image


def compare_images(pm_image, am_image):
    probe, record = (extract_features(image.clip(0, 1).astype(np.float32)[None]) for image in (pm_image, am_image))
    return run_search(Query([probe], {0: "subject"}, lambda key: record), Method.FUSED)


def shrink(image, rng):
    small = cv2.resize(image, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)
    return small + rng.normal(0, 0.01, small.shape)


def print_on_paper(image, rng):
    small = cv2.GaussianBlur(cv2.resize(image, None, fx=0.35, fy=0.35, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
    dark, bright = np.percentile(small, (8, 96))
    return 0.15 + 0.7 * ((small - dark) / (bright - dark)).clip(0, 1) ** 1.3 + rng.normal(0, 0.02, small.shape)


def photograph(image, rng):
    height, width = image.shape
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    inset = np.sign(corners.mean(0) - corners) * rng.uniform(0.02, 0.1, (4, 2)) * (width, height)
    warped = cv2.warpPerspective(
        image, cv2.getPerspectiveTransform(corners, np.float32(corners + inset)), (width, height)
    )
    lighting = np.linspace(0.7, 1, width)
    return cv2.GaussianBlur(warped, (0, 0), 1.5) ** 1.2 * lighting + 0.05 + rng.normal(0, 0.015, image.shape)


def add_implants(image, rng):
    """Return the film with three threaded implants of one make, at a random offset."""
    height, width = image.shape
    mask = np.zeros_like(image)
    unit = width // 40
    left, top = rng.integers(-unit, unit, 2)
    for x in left + unit * np.array([9, 20, 31]):
        cv2.circle(mask, (x, top + 5 * unit), 4 * unit, 1, -1)
        cv2.rectangle(mask, (x - 2 * unit, top + 8 * unit), (x + 2 * unit, height * 4 // 5), 1, -1)
        for y in range(top + 10 * unit, height * 4 // 5, 3 * unit // 2):
            cv2.line(mask, (x - 3 * unit, y), (x + 3 * unit, y + unit // 2), 1, unit // 2)
    mask = cv2.GaussianBlur(mask, (0, 0), 1)
    return image * (1 - mask) + 0.97 * mask


@pytest.mark.parametrize("person", range(2))
@pytest.mark.parametrize("degrade", [shrink, print_on_paper, photograph])
def test_degraded_copy_is_flagged(person, degrade):
    film = render_film(person)
    assert compare_images(degrade(film, np.random.default_rng(person)), film).verdict == Verdict.COPY


@pytest.mark.parametrize("degrade", [lambda image, rng: image, print_on_paper], ids=["clean", "printed"])
def test_second_exposure_is_credible(degrade):
    retake = degrade(render_film(0, horizontal=16), np.random.default_rng(0))
    assert compare_images(retake, render_film(0)).verdict == Verdict.CREDIBLE


@pytest.mark.parametrize("person", range(1, 4))
def test_shared_make_of_implant_is_not_credible(person):
    rng = np.random.default_rng(person)
    ranking = compare_images(add_implants(render_film(person), rng), add_implants(render_film(0), rng))
    assert ranking.candidates[0].false_positive_probability > 0.05
