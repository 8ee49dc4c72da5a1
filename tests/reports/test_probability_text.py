"""Tests of false positive probability formatting."""

import pytest

from matching.reports.probability_text import format_probability

FLOOR = 1 / 368


@pytest.mark.parametrize(
    ("probability", "threshold", "expected"),
    [
        (0.7, 0.002, "1 in 2 or more (no better than chance)"),
        (0.035, 0.002, "about 1 in 20"),
        (0.01, 0.002, "about 1 in 100, short of the threshold of 1 in 500"),
        (0.0027, 0.002, "about 1 in 300 (extrapolated), short of the threshold of 1 in 500"),
        (0.002001, 0.002, "about 1 in 400 (extrapolated), short of the threshold of 1 in 500"),
        (0.002, 0.002, "1 in 500 or less (extrapolated)"),
        (0.0001, 0.002, "1 in 500 or less (extrapolated)"),
        (1e-9, 0.002, "far less than 1 in 500 (extrapolated)"),
        (0.0, 0.002, "far less than 1 in 500 (extrapolated)"),
        (1 / 70.5, 0.014, "about 1 in 70, short of the threshold of 1 in 71"),
        (0.05, 0.1, "about 1 in 20"),
        (0.001, 0.1, "1 in 300 or less"),
        (0.001, None, "1 in 300 or less"),
        (1e-9, None, "far less than 1 in 300 (extrapolated)"),
    ],
)
def test_probability_has_expected_text(probability, threshold, expected):
    assert format_probability(probability, FLOOR, threshold) == expected


def test_texts_above_and_below_extrapolated_threshold_are_disjoint():
    probabilities = [10 ** (-exponent / 50) for exponent in range(600)]
    passing_texts = {
        format_probability(probability, FLOOR, 0.002) for probability in probabilities if probability <= 0.002
    }
    failing_texts = {
        format_probability(probability, FLOOR, 0.002) for probability in probabilities if probability > 0.002
    }
    assert passing_texts.isdisjoint(failing_texts)
    assert all("extrapolated" in text for text in passing_texts)
