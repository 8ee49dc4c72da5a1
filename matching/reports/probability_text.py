"""Formatting of false positive probabilities, shared by the pages, the reports and `identify`."""

import math

NEAR_THRESHOLD_FACTOR = 10  # up to this multiple of the threshold, the text also states the threshold
FAR_BELOW_FACTOR = 100
ROUNDING_TOLERANCE = 1e-9  # 1 / 0.002 must not be truncated to 499
_MIN_PROBABILITY = 1e-12  # prevents division by zero


def format_probability(probability: float, floor: float | None = None, threshold: float | None = None) -> str:
    """Return `probability` as "1 in N" with one significant figure, rounded towards weaker evidence.

    `floor` is the smallest probability that the calibration measured, and `threshold` the largest that is credible.
    Every statement below `floor` is marked as extrapolated, and no estimate is printed below both.
    """
    if probability >= 0.5:
        return "1 in 2 or more (no better than chance)"
    if floor is not None and probability < floor and (threshold is None or probability <= threshold):
        return _format_upper_bound(probability, floor, threshold)
    text = f"about {_format_odds(probability)}"
    if floor is not None and probability < floor:
        text += " (extrapolated)"
    if threshold is not None and threshold < probability <= threshold * NEAR_THRESHOLD_FACTOR:
        text += f", short of the threshold of {format_threshold(threshold)}"
    return text


def format_threshold(threshold: float) -> str:
    """Return "1 in N" with every digit of N, so that a probability just above `threshold` reads differently."""
    return f"1 in {_compute_denominator(threshold):,}"


def _format_odds(probability: float) -> str:
    """Return "1 in N", with N rounded down to one significant figure."""
    denominator = _compute_denominator(probability)
    step = 10 ** math.floor(math.log10(denominator))
    return f"1 in {denominator // step * step:,}"


def _format_upper_bound(probability: float, floor: float, threshold: float | None) -> str:
    """Describe `probability` relative to the smaller of `floor` and `threshold`."""
    if threshold is not None and threshold < floor:
        bound = threshold
        odds = format_threshold(threshold)
    else:
        bound = floor
        odds = _format_odds(floor)
    if probability * FAR_BELOW_FACTOR <= bound:
        return f"far less than {odds} (extrapolated)"
    return f"{odds} or less (extrapolated)" if bound < floor else f"{odds} or less"


def _compute_denominator(probability: float) -> int:
    return math.floor((1 + ROUNDING_TOLERANCE) / max(probability, _MIN_PROBABILITY))
