"""The age of a child from Moorrees stages."""

import math

import pytest

from matching.engine.charts.dental_age import compute_age_range, describe_age, estimate_ages

STAGES = {"Canine": "R.25", "P3": "R.25", "P4": "R.i", "M1": "A.5", "M2": "R.25"}


def test_reference_example_is_reproduced():
    (estimate,) = estimate_ages(STAGES, "M")
    assert estimate.mode == pytest.approx(9.04, abs=0.005)
    assert (estimate.low, estimate.high) == pytest.approx((7.6, 10.9), abs=0.05)
    assert compute_age_range([estimate]) == (7, 10)
    assert "9.0 years (95% interval 7.6 to 10.9) for a male" in describe_age(STAGES, "M")


def test_one_tooth_has_only_the_variance_of_its_stage():
    (estimate,) = estimate_ages({"M2": "R.5"}, "F")
    assert estimate.high == pytest.approx(math.exp(2.3776 + 1.96 * 0.1048), rel=1e-4)


@pytest.mark.parametrize(("tooth", "stage"), [("M1", "A.c"), ("M1", "C.i"), ("M3", "R.5")])
def test_stage_without_information_is_not_used(tooth, stage):
    assert estimate_ages({tooth: stage}, "F") == []
    assert estimate_ages({"M2": "R.5", tooth: stage}, "F") == estimate_ages({"M2": "R.5"}, "F")
    assert f"({stage}, not used)" in describe_age({"M2": "R.5", tooth: stage}, "F")


def test_unknown_sex_spans_both_estimates():
    stages = {"Canine": "R.5"}
    female, male = estimate_ages(stages, "")
    assert compute_age_range([female, male]) == (math.floor(female.low), math.floor(male.high)) == (7, 13)
    assert estimate_ages({"M3": "R.5"}, "") == []


def test_interval_that_reaches_adulthood_sets_no_oldest_age():
    assert compute_age_range(estimate_ages({"M3": "A.5"}, "M")) == (14, None)
