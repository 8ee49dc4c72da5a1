"""Filtering of subjects by sex and age. A subject is removed only if the values on both sides are known."""

from datetime import date, timedelta

from django.db.models import F, Q
from django.db.models.lookups import LessThan
from django.utils import timezone

from matching.models import Case, Sex, Subject
from matching.models.people import PersonQuerySet

YEAR = timedelta(days=365.25)
LEAP_YEAR_TOLERANCE = timedelta(days=2)  # YEAR is an average, so a birthday can fall on either side of it


def filter_by_demographics(subjects: PersonQuerySet[Subject], case: Case) -> PersonQuerySet[Subject]:
    """Return those of `subjects` whose sex and age are compatible with `case`.

    Death occurred between `subject.last_seen` and `case.found_on`, so any age in that interval is compatible.
    """
    if case.sex:
        subjects = subjects.filter(sex__in=[case.sex, Sex.UNKNOWN])
    if case.age_min is not None:
        found_on = case.found_on or timezone.localdate()
        min_age = case.age_min * YEAR - LEAP_YEAR_TOLERANCE
        latest_birth_date = date.fromordinal(max(found_on.toordinal() - min_age.days, 1))
        subjects = subjects.filter(Q(birth_date=None) | Q(birth_date__lte=latest_birth_date))
    if case.age_max is not None:
        max_age = (case.age_max + 1) * YEAR + LEAP_YEAR_TOLERANCE
        is_below_max_age = LessThan(F("last_seen") - F("birth_date"), max_age)
        subjects = subjects.filter(Q(birth_date=None) | Q(last_seen=None) | Q(is_below_max_age))
    return subjects
