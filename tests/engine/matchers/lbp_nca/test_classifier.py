import io

import numpy as np
import pytest

from matching.engine.extraction.angiography.lbp_features import FEATURE_COUNT
from matching.engine.matchers.lbp_nca.classifier import LbpModel, rank_subjects
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Verdict
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate

INFORMATIVE_FEATURE_COUNT = 60  # these depend on the person; the others are noise with a larger variance


def generate_features(person, visit, frame_count=6):
    features = np.random.default_rng([person, visit]).normal(size=(frame_count, FEATURE_COUNT))
    features[:, :INFORMATIVE_FEATURE_COUNT] = 0.01 * (
        0.2 * features[:, :INFORMATIVE_FEATURE_COUNT]
        + np.random.default_rng(person).normal(size=INFORMATIVE_FEATURE_COUNT)
    )
    return features.astype(np.float32)


def build_template(features):
    return FeatureTemplate(
        Modality.ANGIOGRAPHY, (512, 512), ViewEstimate(View.ANGIOGRAM, 3, Orientation()), lbp_features=features
    )


def build_query(pm_features, people, frame_count=6, **options):
    return Query(
        [build_template(pm_features)],
        {key: f"p{key}" for key in people},
        lambda key: build_template(generate_features(key, 0, frame_count)),
        **options,
    )


def test_nca_selects_413_features_including_informative_ones():
    model = LbpModel.fit_to_runs(
        {key: f"p{key}" for key in range(8)}, lambda key: build_template(generate_features(key, 0))
    )
    assert len(model.selected_features) == 413
    assert set(range(INFORMATIVE_FEATURE_COUNT)) <= set(model.selected_features)
    restored = LbpModel.from_bytes(model.to_bytes())
    assert (
        restored.standardise_features(generate_features(1, 1)) == model.standardise_features(generate_features(1, 1))
    ).all()


def test_repeat_visit_ranks_first_with_uncalibrated_verdict():
    ranking = rank_subjects(build_query(generate_features(5, 1), range(8)))
    assert ranking.candidates[0].subject == "p5"
    assert ranking.verdict == Verdict.UNCALIBRATED
    assert not ranking.candidates[0].matches[0].copy


def test_gallery_frame_is_identified_and_flagged_as_copy():
    (match,) = rank_subjects(build_query(generate_features(2, 0)[[4]], range(4))).candidates[0].matches
    assert (match.am, match.frames, match.copy) == (2, (0, 4), True)


@pytest.mark.parametrize(("subject_count", "frame_count"), [(1, 1), (1, 6), (3, 1)])
def test_scores_are_finite_for_minimal_gallery(subject_count, frame_count):
    scores = [
        candidate.score
        for candidate in rank_subjects(
            build_query(generate_features(0, 1), range(subject_count), frame_count)
        ).candidates
    ]
    assert len(scores) == subject_count
    assert np.isfinite(scores).all()


def test_named_subject_is_returned_beyond_max_candidates():
    ranking = rank_subjects(build_query(generate_features(5, 1), range(8), max_candidates=1, named_subjects=["p2"]))
    assert [candidate.subject for candidate in ranking.candidates] == ["p5", "p2"]


def test_empty_gallery_gives_nothing_comparable():
    assert rank_subjects(build_query(generate_features(5, 1), [])).verdict == Verdict.NOTHING_COMPARABLE


def test_serialized_model_uses_stored_keys():
    arrays = np.load(io.BytesIO(LbpModel(np.array([3]), np.array([0.5])).to_bytes()))
    assert {key: array.tolist() for key, array in arrays.items()} == {"kept": [3], "spread": [0.5]}
