"""From the neg_log_fmr values of a subject's matches to the subject's score and false positive probability."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaincc

from matching.engine.matchers.fused.parameters import FusionParameters


def sum_scores(scores: Sequence[float], parameters: FusionParameters) -> float:
    """Return the sum of softplus(score - background_score), so a radiograph with no counterpart subtracts nothing."""
    return float(np.logaddexp(0, np.subtract(scores, parameters.background_score)).sum())


def compute_false_positive_probability(
    scores: Sequence[float], parameters: FusionParameters, *, probe_count: int, subject_count: int, search_count: int
) -> float:
    """Return the probability that an impostor, in any of `search_count` searches, reaches these independent scores.

    Cohort normalisation accounts for the typical size of a record. One record may be far larger than the rest, so the
    result is never below the probability for a single impostor with `record_size_allowance` radiographs.
    """
    gallery_rate = max(subject_count, parameters.min_subject_count) * _combine_by_fisher(scores, probe_count)
    large_record_scores = [score - math.log(parameters.record_size_allowance) for score in scores]
    large_record_rate = _combine_by_fisher(large_record_scores, probe_count)
    return -math.expm1(-search_count * max(gallery_rate, large_record_rate))


def _combine_by_fisher(scores: Sequence[float], probe_count: int) -> float:
    """Return the p-value of the best k `scores`, corrected for the choice of k and of the k radiographs."""
    totals = np.cumsum(sorted((max(score, 0.0) for score in scores), reverse=True))
    p_values = [math.comb(probe_count, k) * float(gammaincc(k, total)) for k, total in enumerate(totals, 1)]
    return probe_count * min(p_values, default=1)
