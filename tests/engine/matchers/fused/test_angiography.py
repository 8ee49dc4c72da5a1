from functools import cache

import numpy as np
import pytest

from matching.engine.extraction.angiography.features import MAX_FEATURE_MAPS, extract_run_features
from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
from matching.engine.extraction.serialization import deserialize_template, serialize_template
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.search.dispatch import run_search
from matching.engine.types.coronary_view import Artery
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab import synthetic
from matching.lab.evaluation.perturbations import crop_borders, replace_background
from matching.lab.synthetic.angiograms import cine_run
from matching.lab.synthetic.chest import render_chest

PEOPLE = range(6)


def render_run(person, visit=0, view=0):
    return cine_run(person, visit, view=view, count=5, side=384)


def extract_template(frames):
    run_features = extract_run_features(frames)
    view_estimate = ViewEstimate(View.ANGIOGRAM, 3, Orientation())
    return FeatureTemplate(Modality.ANGIOGRAPHY, get_size(frames), view_estimate, **run_features._asdict())


@cache
def load_template(person):
    return deserialize_template(serialize_template(extract_template(render_run(person))))


def search_run(frames, people=PEOPLE, index=None):
    return run_search(
        Query([extract_template(frames)], {p: f"p{p}" for p in people}, load_template), Method.FUSED, index=index
    )


@pytest.mark.parametrize("person", [1, 4])
@pytest.mark.slow
def test_second_visit_is_credible_and_centrelines_align(person):
    frames = render_run(person, visit=1)
    ranking = search_run(frames)
    (match,) = ranking.candidates[0].matches
    assert (ranking.verdict, ranking.candidates[0].subject, match.copy) == (Verdict.CREDIBLE, f"p{person}", False)
    pm = transform_points(np.concatenate(extract_template(frames).vessels[match.frames[0]]), match.transform)
    am = np.concatenate(load_template(person).vessels[match.frames[1]])
    assert np.median(np.linalg.norm(pm[:, None] - am, axis=-1).min(axis=1)) < 7


@pytest.mark.parametrize(
    "perturb",
    [
        crop_borders,
        lambda frames: replace_background(frames, render_run(3)),
        lambda frames: 1 - frames,
        lambda frames: frames[2:3],
    ],
    ids=["cropped", "another's background", "negative", "one frame"],
)
def test_ranking_survives_changes_outside_arteries(perturb):
    assert search_run(perturb(render_run(2, visit=1))).candidates[0].subject == "p2"


@pytest.mark.parametrize("orientation", [Orientation(mirrored=True), Orientation(turns=1)], ids=str)
def test_reoriented_run_is_found_and_aligned(orientation):
    original = load_template(1)
    ranking = search_run(orientation.apply(render_run(1, visit=1)), people=[0, 1])
    (match,) = ranking.candidates[0].matches
    assert (ranking.verdict, ranking.candidates[0].subject) == (Verdict.CREDIBLE, "p1")
    assert match.orientation == orientation.get_inverse()
    residual = match.transform @ orientation.compute_transform(original.size)
    assert residual[:2, :2] == pytest.approx(np.eye(2), abs=0.3)


def test_lateral_view_of_left_artery_is_named():
    view = extract_run_features(render_run(1, view=7)[2:3]).coronary_view
    assert (view.artery, view.projection_name) == (Artery.LEFT, "LAO")


def test_only_the_other_artery_on_file_is_nothing_comparable():
    right_artery_run = cine_run(1, artery=Artery.RIGHT, count=5, side=384)
    ranking = search_run(right_artery_run, people=[0, 1])
    assert ranking.verdict == Verdict.NOTHING_COMPARABLE
    assert any(candidate.matches for candidate in ranking.candidates)


def test_view_25_degrees_away_ranks_subject_first():
    assert search_run(render_run(2, visit=1, view=2)).candidates[0].subject == "p2"


@pytest.mark.parametrize("people", [PEOPLE, [0]])
@pytest.mark.parametrize("impostor", [20, 21])
def test_impostor_is_not_credible(impostor, people):
    assert search_run(render_run(impostor), people).verdict != Verdict.CREDIBLE


@pytest.mark.slow
def test_indexed_search_ranks_subject_first():
    index, keys = DescriptorIndex(Modality.ANGIOGRAPHY), {key: key % 5 for key in range(90)} | {90: 5}
    for key, person in keys.items():
        index.add_template(key, load_template(person))
    query = Query(
        [extract_template(render_run(5, visit=1))],
        {key: f"s{key}" for key in keys},
        lambda key: load_template(keys[key]),
    )
    assert run_search(query, Method.FUSED, index=index).candidates[0].subject == "s90"


def test_identical_run_is_flagged_as_copy():
    ranking = search_run(render_run(3))
    assert ranking.candidates[0].matches[0].copy
    assert ranking.verdict != Verdict.CREDIBLE


def test_frames_before_injection_are_skipped():
    empty = np.repeat(0.5 * np.exp(-render_chest(np.random.default_rng(0), 384))[None], 30, axis=0)
    feature_maps, vessels, _ = extract_run_features(np.concatenate([empty, np.repeat(render_run(1), 3, axis=0)]))
    assert 2 <= len(feature_maps) <= MAX_FEATURE_MAPS
    assert [feature_map.frame for feature_map in feature_maps] == list(vessels)
    assert min(vessels) >= 30
    assert search_run(empty[:2]).verdict == Verdict.UNSEARCHABLE


def test_wrongly_declared_modality_is_rejected():
    with pytest.raises(UnsearchableImageError, match="looks like an angiogram"):
        extract_features(cine_run(0, count=3), Modality.DENTAL)
    with pytest.raises(UnsearchableImageError, match="looks like a dental radiograph"):
        extract_features(synthetic.panoramic(synthetic.make_person(0)).image[None], Modality.ANGIOGRAPHY)
