import numpy as np
import pytest

from matching.lab.training.calibration.trials import TrialMatch, TrialResult


def test_known_tail_is_recovered():
    scores = 2 + 0.5 * np.random.default_rng(0).exponential(size=(2000, 200))
    searches = [[TrialMatch(False, {"term": best}, 0)] for best in scores.max(1)]
    assert TrialResult("", "", 200, searches).fit_tail({"term": 1}) == pytest.approx((2, 0.5), rel=0.15)
