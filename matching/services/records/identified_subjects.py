"""Queries for who is identified, and for the signed conclusions of listed cases.

An identification does not count while any fragment of its body is under review. So no result here depends on anything
that is hidden from a reviewer.
"""

from collections import defaultdict
from collections.abc import Collection

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from matching.models import Case, Comparison, Fragment
from matching.services.core import access, blinding


def select_identified_cases() -> QuerySet[Case]:
    """Return the active cases with an `identified_as` subject, except the bodies that are under review."""
    reviewed_fragments = Fragment.objects.filter(body=OuterRef("fragment__body"), case__status=Case.Status.IN_REVIEW)
    cases = Case.objects.filter(~Exists(reviewed_fragments), retired_at=None, identified_as__isnull=False)
    return cases.exclude(status=Case.Status.IN_REVIEW)


def is_identified_elsewhere(case_field: str) -> Exists:
    """Return the condition that the outer row's `subject` is identified as another body than its `case_field`."""
    # A case that is not linked to another is a body by itself.
    outer_body = Coalesce(OuterRef(f"{case_field}__fragment__body"), OuterRef(f"{case_field}__uuid"))
    cases = select_identified_cases().alias(body=Coalesce("fragment__body", "uuid"))
    return Exists(cases.filter(identified_as=OuterRef("subject")).exclude(body=outer_body))


def get_subject_ids_identified_elsewhere(linked_case_ids: Collection[int]) -> set[int]:
    """Return the ids of the subjects that are identified as another body than `linked_case_ids`."""
    own_subjects = Case.objects.filter(pk__in=linked_case_ids, identified_as__isnull=False).values("identified_as")
    other_cases = select_identified_cases().exclude(identified_as__in=own_subjects)
    return set(other_cases.values_list("identified_as", flat=True))


def find_identifying_cases(user: User, subject_ids: Collection[int]) -> dict[int | None, list[Case]]:
    """Map the id of each identified subject in `subject_ids` to those of its cases that `user` may see, if any."""
    is_visible = Exists(access.get_cases(user).filter(pk=OuterRef("pk")))
    cases = select_identified_cases().filter(identified_as__in=subject_ids).annotate(is_visible=is_visible)
    cases_by_subject: dict[int | None, list[Case]] = {}
    for case in cases.order_by("pk"):
        visible_cases = cases_by_subject.setdefault(case.identified_as_id, [])
        if case.is_visible:
            visible_cases.append(case)
    return cases_by_subject


def select_signed_comparisons(user: User) -> QuerySet[Comparison]:
    """Return the comparisons with a signed conclusion, except those of cases to which `user` is blinded."""
    comparisons = Comparison.objects.exclude(conclusion="").exclude(case__in=blinding.get_blinded_case_ids(user))
    return comparisons.filter(Exists(access.get_subjects(user).filter(pk=OuterRef("subject"))))


def group_signed_comparisons(user: User, cases: Collection[Case]) -> defaultdict[int, list[Comparison]]:
    """Return the `select_signed_comparisons` of `cases` by case id, with identifications first and exclusions last."""
    comparisons = select_signed_comparisons(user).filter(case__in=cases).select_related("case", "subject")
    comparisons_by_case = defaultdict(list)
    for comparison in comparisons.order_by("-identifies", "excludes", "-pk"):
        comparisons_by_case[comparison.case_id].append(comparison)
    return comparisons_by_case
