import io
from dataclasses import replace
from itertools import permutations

import cv2
import numpy as np
import PIL.Image
import pytest

from matching.engine.extraction.pipeline import extract_features
from matching.engine.extraction.serialization import deserialize_template, serialize_template
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.ranker import rank_subjects
from matching.engine.search.dispatch import run_search
from matching.engine.types.enums import Term
from matching.engine.types.geometry import get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Verdict
from matching.lab import synthetic

IMPOSTORS = range(100, 106)
PANORAMIC_PIXELS_PER_MM = 4


def get_first(ranking):
    return ranking.candidates[0]


def compare_templates(probe, record):
    return run_search(Query([probe], {0: "subject"}, lambda key: record), Method.FUSED)


def compute_median_error(source, transform, expected):
    return np.median(np.linalg.norm(transform_points(source, transform) - expected, axis=1))


@pytest.fixture
def two_films(gallery):
    return gallery.render_film(3).image, gallery.render_film(3, 46).image


def test_film_ranks_own_panoramic_first_and_aligns_with_it(gallery, two_films):
    ranking = gallery.search_images(*two_films)
    match = next(match for match in get_first(ranking).matches if match.pm == 0)
    assert (get_first(ranking).subject, ranking.verdict, match.copy) == ("3", Verdict.CREDIBLE, False)
    in_film, in_panoramic = synthetic.corresponding_points(gallery.render_film(3), gallery.exposures[3])
    assert compute_median_error(in_film, match.transform, in_panoramic) < 1.5 * PANORAMIC_PIXELS_PER_MM
    assert len(match.teeth) >= 2
    impostor_matches = [other for candidate in ranking.candidates[1:] for other in candidate.matches if other.pm == 0]
    assert len(match.regions) > 10 + np.median([len(other.regions) for other in impostor_matches])
    assert sum(match.terms.values()) == pytest.approx(match.score)


def test_indexed_search_ranks_subject_first_without_loading_every_record(gallery):
    loaded_keys = set()

    def load_template(key):
        loaded_keys.add(key)
        return gallery.records[key]

    parameters = replace(DENTAL_PARAMETERS, shortlist=replace(DENTAL_PARAMETERS.shortlist, length=16))
    query = Query([extract_features(gallery.render_film(3).image[None])], gallery.subjects, load_template)
    assert get_first(rank_subjects(query, parameters, gallery.index)).subject == "3"
    assert len(loaded_keys) < len(gallery.records) / 2


def test_mirrored_film_is_found_only_by_second_index_pass(gallery):
    probe = extract_features(gallery.render_film(5).image[None, :, ::-1])
    query = Query([probe], gallery.subjects, gallery.records.__getitem__)
    single_pass = replace(DENTAL_PARAMETERS, poses=replace(DENTAL_PARAMETERS.poses, rare_pose_effort=0))
    candidate = get_first(rank_subjects(query, DENTAL_PARAMETERS, gallery.index))
    assert (candidate.subject, candidate.matches[0].orientation.mirrored) == ("5", True)
    assert get_first(rank_subjects(query, single_pass, gallery.index)).score < candidate.score - 3


def test_cohort_of_look_alikes_lowers_score(gallery):
    probe = extract_features(gallery.render_film(3).image[None])
    subjects = {key: str(key) for key in range(10)}
    among_impostors = run_search(Query([probe], subjects, gallery.records.__getitem__), Method.FUSED)
    among_look_alikes = run_search(Query([probe], subjects, lambda key: gallery.records[3]), Method.FUSED)
    match, crowded_match = get_first(among_impostors).matches[0], get_first(among_look_alikes).matches[0]
    assert crowded_match.terms[Term.FINE_DETAIL] == pytest.approx(match.terms[Term.FINE_DETAIL])
    assert crowded_match.terms[Term.COHORT_NORMALIZATION] < match.terms.get(Term.COHORT_NORMALIZATION, 0) - 5


@pytest.mark.parametrize(
    "misfiling", [Orientation(0, True), Orientation(2), Orientation(1), Orientation(3, True, True)], ids=str
)
def test_misoriented_film_is_found_with_correcting_orientation(gallery, misfiling):
    film = gallery.render_film(5)
    ranking = gallery.search_images(misfiling.apply(film.image))
    match = get_first(ranking).matches[0]
    assert get_first(ranking).subject == "5"
    assert match.orientation == misfiling.get_inverse()
    in_film, in_panoramic = synthetic.corresponding_points(film, gallery.exposures[5])
    transform = match.transform @ misfiling.compute_transform(get_size(film.image))
    assert compute_median_error(in_film, transform, in_panoramic) < 6


def test_panoramic_ranks_own_film_first(gallery):
    films = {key: extract_features(gallery.render_film(key).image[None]) for key in range(4)}
    query = Query([gallery.records[2]], {key: str(key) for key in films}, films.__getitem__)
    candidate = get_first(run_search(query, Method.FUSED))
    in_panoramic, in_film = synthetic.corresponding_points(gallery.exposures[2], gallery.render_film(2))
    assert candidate.subject == "2"
    assert compute_median_error(in_panoramic, candidate.matches[0].transform, in_film) < 18


@pytest.mark.slow
def test_subject_ranks_first_after_tooth_loss_and_treatment(gallery):
    later = synthetic.after_death(synthetic.treated(gallery.get_person(7), years=12, seed=1), seed=1)
    assert get_first(gallery.search_images(synthetic.panoramic(later, seed=5).image)).subject == "7"


@pytest.mark.parametrize("subjects", [None, {0: "0"}, {0: "0", 1: "1"}], ids=["many", "one", "two"])
def test_impostors_are_not_credible(gallery, subjects):
    rankings = [gallery.search_images(gallery.render_film(number).image, subjects=subjects) for number in IMPOSTORS]
    assert Verdict.CREDIBLE not in {ranking.verdict for ranking in rankings}


def test_single_subject_can_be_credible(gallery, two_films):
    assert gallery.search_images(*two_films, subjects={3: "3"}).verdict == Verdict.CREDIBLE


def test_film_without_counterpart_does_not_reduce_score(gallery):
    image = gallery.render_film(3).image
    candidate = get_first(gallery.search_images(image, gallery.render_film(100, 16).image))
    assert candidate.subject == "3"
    assert candidate.score >= get_first(gallery.search_images(image)).score


def test_identical_films_score_as_one(gallery):
    image = gallery.render_film(3).image
    assert get_first(gallery.search_images(image, image, image)).score == get_first(gallery.search_images(image)).score


def test_false_positive_probability_grows_with_search_count(gallery, two_films):
    single = get_first(gallery.search_images(*two_films)).false_positive_probability
    shared = get_first(gallery.search_images(*two_films, search_count=1000)).false_positive_probability
    assert shared > 100 * single > 0


def test_two_equal_subjects_are_ambiguous(gallery, two_films):
    probes = [extract_features(image[None]) for image in two_films]
    control = run_search(Query(probes, {0: "a"}, lambda key: gallery.records[3]), Method.FUSED)
    assert control.verdict == Verdict.CREDIBLE
    ranking = run_search(Query(probes, {0: "a", 1: "b"}, lambda key: gallery.records[3]), Method.FUSED)
    assert (ranking.verdict, ranking.verdict_subjects) == (Verdict.AMBIGUOUS, ("a", "b"))


def test_resized_and_recompressed_crop_is_flagged_as_copy(gallery):
    crop = cv2.resize(gallery.exposures[4].image[200:330, 250:410], None, fx=4.3, fy=4.3, interpolation=cv2.INTER_CUBIC)
    jpeg = io.BytesIO()
    PIL.Image.fromarray((crop.clip(0, 1) ** 1.2 * 255).astype(np.uint8)).save(jpeg, "JPEG", quality=80)
    ranking = gallery.search_images(np.asarray(PIL.Image.open(jpeg), np.float32) / 255)
    candidate = get_first(ranking)
    assert (candidate.subject, candidate.matches[0].copy, ranking.verdict) == ("4", True, Verdict.COPY)


def test_shared_lettering_is_not_credible(gallery):
    def extract_lettered_film(number):
        image = (gallery.render_film(number).image * 255).astype(np.uint8)
        for y in (60, 330):
            cv2.putText(image, "Dr Okafor 1987 R", (20, y), cv2.FONT_HERSHEY_SIMPLEX, 1.6, (255,), 4)
        return extract_features((image / np.float32(255))[None])

    assert compare_templates(extract_lettered_film(100), extract_lettered_film(101)).verdict != Verdict.CREDIBLE


def test_named_subject_is_listed_regardless_of_rank(gallery):
    image = gallery.render_film(3).image
    ranking = gallery.search_images(image, named_subjects=["11", "12", "unknown"], max_candidates=1)
    assert sorted(candidate.subject for candidate in ranking.candidates) == ["11", "12", "3"]
    assert all(candidate.matches for candidate in ranking.candidates)


def test_nothing_comparable_is_distinguished_from_weak(gallery):
    lower_film, upper_film = gallery.render_film(100).image, gallery.render_film(101, 16).image
    other_jaw = compare_templates(extract_features(lower_film[None]), extract_features(upper_film[None]))
    assert other_jaw.verdict == Verdict.NOTHING_COMPARABLE
    assert gallery.search_images(lower_film, subjects={}).verdict == Verdict.NOTHING_COMPARABLE
    assert gallery.search_images(lower_film).verdict == Verdict.WEAK


def test_serialized_templates_give_same_score(gallery):
    templates = extract_features(gallery.render_film(3).image[None]), gallery.records[3]
    restored = [deserialize_template(serialize_template(template)) for template in templates]
    expected = get_first(compare_templates(*templates)).score
    assert get_first(compare_templates(*restored)).score == pytest.approx(expected, rel=0.01)


def test_single_look_alike_is_not_credible():
    """The films show one region from one angle, and there is no cohort to show how similar such films are."""
    exposures = [synthetic.bitewing(synthetic.make_person(40 + index), horizontal=0, vertical=8) for index in range(4)]
    films = [extract_features(exposure.image[None]) for exposure in exposures]
    assert {compare_templates(pm, am).verdict for pm, am in permutations(films, 2)} == {Verdict.WEAK}


@pytest.mark.parametrize(("search_count", "expected"), [(100, Verdict.CREDIBLE), (10**30, Verdict.WEAK)])
def test_searches_share_one_false_positive_budget(gallery, two_films, search_count, expected):
    assert gallery.search_images(*two_films, search_count=search_count).verdict == expected
