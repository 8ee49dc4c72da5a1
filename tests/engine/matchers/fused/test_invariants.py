"""Seeded property tests of how a match may change when images are added to either side."""

from functools import cache

import cv2
import numpy as np
import pytest

from matching.engine.extraction.pipeline import extract_features
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.search.dispatch import run_search
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method
from matching.lab import synthetic

PERSON_COUNT = 8
SEEDS = range(3)
BEAM_ANGLES = ((0, 0), (16, 8), (16, -8), (0, 14))  # horizontal and vertical degrees, by visit


@cache
def render_film(person, tooth, visit):
    horizontal, vertical = BEAM_ANGLES[visit]
    exposure = synthetic.periapical(
        synthetic.make_person(300 + person), tooth, seed=visit, horizontal=horizontal, vertical=vertical
    )
    return exposure.image


@cache
def extract_film(person, tooth=36, visit=0):
    return extract_features(render_film(person, tooth, visit)[None], method=Method.FUSED)


def extract_export(person, visit, rng):
    """Return the features of a smaller and noisier export of the film of tooth 36."""
    scale = rng.uniform(0.4, 0.9)
    image = cv2.resize(render_film(person, 36, visit), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    image = (image + rng.normal(0, 0.01, image.shape)).clip(0, 1).astype(np.float32)
    return extract_features(image[None], method=Method.FUSED)


def make_gallery():
    return [(str(person), extract_film(person)) for person in range(PERSON_COUNT)]


def find_candidate(subject, probes, gallery):
    subjects = {key: name for key, (name, _) in enumerate(gallery)}
    ranking = run_search(Query(probes, subjects, lambda key: gallery[key][1], named_subjects=[subject]), Method.FUSED)
    candidate = next(candidate for candidate in ranking.candidates if candidate.subject == subject)
    assert not candidate.has_copy
    return candidate


def assert_not_stronger(candidate, reference):
    assert candidate.score <= reference.score + 1e-6
    assert candidate.false_positive_probability >= reference.false_positive_probability * (1 - 1e-6)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sides", ["pm", "am", "pm am"])
def test_duplicate_image_leaves_match_unchanged(seed, sides):
    rng = np.random.default_rng(seed)
    probes, gallery = [extract_film(seed, visit=1)], make_gallery()
    expected = find_candidate(str(seed), probes, gallery)
    if "pm" in sides:
        probes.insert(0, extract_export(seed, 1, rng))
    if "am" in sides:
        gallery.insert(0, (str(seed), extract_export(seed, 0, rng)))
    candidate = find_candidate(str(seed), probes, gallery)
    assert (candidate.score, candidate.false_positive_probability) == pytest.approx(
        (expected.score, expected.false_positive_probability), rel=1e-6
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_anatomy_counts_once_across_repeat_exposures(seed):
    probes = [extract_film(seed, visit=1), extract_film(seed, visit=2)]
    gallery = [(str(seed), extract_film(seed)), (str(seed), extract_film(seed, visit=3))]
    candidate = find_candidate(str(seed), probes, gallery)
    best, second = (match.score for match in candidate.matches)
    assert second > 6
    assert candidate.score < best + second / 2 - 3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_enlarging_unrelated_record_never_strengthens_match(seed):
    probes, gallery = [extract_film(seed, visit=1)], make_gallery()
    unrelated = [extract_film(person) for person in range(PERSON_COUNT) if person != seed]
    enlarged = gallery + [("7", unrelated[index]) for index in np.random.default_rng(seed).integers(7, size=60)]
    assert_not_stronger(find_candidate(str(seed), probes, enlarged), find_candidate(str(seed), probes, gallery))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("tooth", "visit"), [(16, 0), (36, 2)], ids=["other region", "same region"])
def test_additional_true_film_never_weakens_match(seed, tooth, visit):
    probes, gallery = [extract_film(seed, visit=1)], make_gallery()
    enlarged = [*gallery, (str(seed), extract_film(seed, tooth, visit))]
    assert_not_stronger(find_candidate(str(seed), probes, gallery), find_candidate(str(seed), probes, enlarged))


def test_record_beyond_allowance_pays_log_of_excess():
    probes, record = [extract_film(0, visit=1)], [("0", extract_film(0))]
    small = find_candidate("0", probes, record).matches[0]
    large = find_candidate("0", probes, record * 2 * DENTAL_PARAMETERS.fusion.record_size_allowance).matches[0]
    assert small.score - large.score == pytest.approx(np.log(2))
