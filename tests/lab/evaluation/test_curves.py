import math

import pytest
from scipy.stats import binomtest

from matching.lab.evaluation.curves import Curve, Trial, compute_rank


def make_curve(trials, gallery=100):
    return Curve("Subject", [Trial(*trial) for trial in trials], gallery, depth=20, note="", top_fraction=0.07)


@pytest.mark.parametrize("hits", [0, 8, 11])
def test_one_trial_per_person_gives_wilson_interval(hits):
    rate = make_curve((str(index), 1 if index < hits else math.inf) for index in range(11)).compute_rate(1)
    assert (rate.hits, rate.fraction) == (hits, hits / 11)
    assert (rate.low, rate.high) == pytest.approx(binomtest(hits, 11).proportion_ci(method="wilson"), abs=1e-4)


@pytest.mark.parametrize("ranks", [[1, 1, 1, 9], [1, 1, 1, 1]])
def test_repeated_trials_do_not_narrow_interval(ranks):
    trials = list(zip("abcd", ranks))
    assert make_curve(trials * 30).compute_rate(1)[1:] == pytest.approx(make_curve(trials).compute_rate(1)[1:])


def test_lower_bound_does_not_decrease_at_full_recall():
    curve = make_curve([(str(index % 5), 1) for index in range(99)] + [("0", 3)])
    assert curve.compute_rate(3).low >= curve.compute_rate(2).low > 0.9


def test_tie_counts_as_miss_and_unlisted_rank_is_infinite():
    assert compute_rank([3.0, 5.0], [4.0, 1.0]) == 1
    assert compute_rank([5.0], [5.0, 6.0, 1.0]) == 3
    assert compute_rank([], [1.0]) == math.inf


def test_table_omits_trivial_and_unknown_ranks():
    def get_row_labels(gallery):
        return [row[0] for row in make_curve([("a", 1)], gallery).build_table().rows]

    assert get_row_labels(5) == ["Rank 1"]
    assert get_row_labels(100) == ["Rank 1", "Rank 5", "Rank 10", "Rank 20", "Top 7% (rank 7)"]
    assert get_row_labels(1000) == get_row_labels(100)[:4]
