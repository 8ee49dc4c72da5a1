import numpy as np
import pytest

from matching.engine.matchers.fused.parameters import FusionParameters
from matching.engine.matchers.fused.significance import compute_false_positive_probability


def compute_probability(scores, subject_count, search_count=1):
    return compute_false_positive_probability(
        scores, FusionParameters(), probe_count=len(scores), subject_count=subject_count, search_count=search_count
    )


def compute_false_positive_rate(scores, level):
    """Return the fraction of searches, shape (searches, subjects, probes), with a probability below `level`."""
    leaders = [search[np.argsort(-(search**2).sum(1))[:3]] for search in scores]
    return np.mean([min(compute_probability(row, scores.shape[1]) for row in search) < level for search in leaders])


@pytest.mark.parametrize("probe_count", [1, 4])
def test_probability_matches_simulated_false_positive_rate(probe_count):
    scores = np.random.default_rng(0).exponential(size=(1000, 150, probe_count))
    assert 0.01 < compute_false_positive_rate(scores, 0.05) < 0.075


def test_probability_covers_impostor_with_full_mouth_series():
    best_of_twenty = np.random.default_rng(0).exponential(size=(1000, 1, 8, 20)).max(-1)
    assert compute_false_positive_rate(best_of_twenty, 0.05) < 0.05


def test_small_incident_multiplies_probability_by_search_count():
    assert compute_probability([12], 5, search_count=10) == pytest.approx(10 * compute_probability([12], 5), 0.01)
