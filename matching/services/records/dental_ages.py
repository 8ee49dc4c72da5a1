"""Stores the developmental stages of a case's teeth, and words the age that they give."""

from typing import Any

from django.contrib.auth.models import User

from matching.engine.charts import dental_age
from matching.models import Case
from matching.services.core.errors import ServiceError
from matching.services.records import cases


def describe_dental_age(case: Case) -> str:
    """Return the estimate of `case` as a paragraph with its interval and source, or "" if it has none."""
    return dental_age.describe_age(case.dental_age["stages"], case.dental_age["sex"]) if case.dental_age else ""


def save_stages(
    case: Case, stages: dental_age.Stages, sex: str, *, by: User, version: int, sets_age_range: bool
) -> None:
    """Store `stages`, and if `sets_age_range` the age range that they give. Empty `stages` remove the estimate.

    Otherwise a range that the previous stages gave is cleared, and one that an examiner entered is kept.
    """
    estimates = dental_age.estimate_ages(stages, sex)
    if stages and not estimates:
        raise ServiceError(
            "These stages give no estimate. A closed apex says nothing, and the table lacks the first molar at C.i "
            "and the female third molar after R.25."
        )
    changes: dict[str, Any] = {"dental_age": {"sex": sex, "stages": dict(stages)} if stages else {}}
    if estimates and sets_age_range:
        changes["age_min"], changes["age_max"] = dental_age.compute_age_range(estimates)
    elif _has_estimated_age_range(case):
        changes |= {"age_min": None, "age_max": None}
    cases.edit_case(case, by=by, version=version, **changes)


def _has_estimated_age_range(case: Case) -> bool:
    if not case.dental_age:
        return False
    estimates = dental_age.estimate_ages(case.dental_age["stages"], case.dental_age["sex"])
    return dental_age.compute_age_range(estimates) == (case.age_min, case.age_max)
