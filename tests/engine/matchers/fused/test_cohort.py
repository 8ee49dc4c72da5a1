import numpy as np
import pytest

from matching.engine.matchers.fused.cohort import CohortNormalizer, CohortScores

NORMALIZER = CohortNormalizer(origin_offset=6, min_trusted_count=50)


def compute_expected_scores(subject_count):
    return np.log(subject_count / np.arange(1, 21))


def normalize_score(score, cohort, reference=None, pose_penalty=0.0):
    return NORMALIZER.normalize_score(score, NORMALIZER.fit_normalizations(cohort, reference), pose_penalty)


@pytest.mark.parametrize("level", [0.6, 1, 1.7, 3])
def test_large_cohort_is_mapped_to_expected_scores(level):
    expected = compute_expected_scores(500)
    observed = [40, 30, *((expected[2:] + 6) * level - 6)]
    assert normalize_score(observed[5], CohortScores(observed, 500)) == pytest.approx(expected[5])


@pytest.mark.parametrize("shift", [0, 8, 16])
def test_shifted_cohort_keeps_false_positive_rate_and_clear_leader(shift):
    searches = shift + np.random.default_rng(0).exponential(size=(500, 500))
    cohorts = [CohortScores(np.sort(search)[-9:], 500) for search in searches]
    best_impostors = np.array([normalize_score(search.max(), cohort) for search, cohort in zip(searches, cohorts)])
    assert (best_impostors > np.log(500 / 0.01)).mean() < 0.02
    assert np.median([normalize_score(shift + 16, cohort) for cohort in cohorts]) > np.log(500 / 0.002)


def test_minimum_scale_lowers_scores_without_changing_order():
    cohort = CohortScores((compute_expected_scores(500) + 6) * 0.55 - 6, 500)
    scores, penalties = np.random.default_rng(0).uniform(0, 4, (2, 50))
    normalized = [normalize_score(score, cohort, pose_penalty=penalty) for score, penalty in zip(scores, penalties)]
    unbounded = (scores + penalties + 6) / 0.55 - 6 - penalties
    assert np.argsort(normalized).tolist() == np.argsort(unbounded).tolist()
    assert max(normalized) < max(unbounded)


def test_small_cohort_can_lower_score_but_not_raise_it():
    weak, strong = (CohortScores(compute_expected_scores(20) + shift, 20) for shift in (-2, 4))
    assert normalize_score(12, strong) < 7
    for cohort in (weak, CohortScores([30, 25], 2)):
        assert normalize_score(12, cohort) == 12
        assert normalize_score(12, cohort, reference=weak) == 12
        assert normalize_score(12, cohort, reference=strong) < 7
