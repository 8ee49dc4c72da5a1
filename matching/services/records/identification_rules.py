"""Enforces a one-to-one mapping between identified subjects and bodies, where a body is a group of linked cases."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from matching.models import Case, CaseOutcome, Comparison, Conclusion, Fragment, Subject
from matching.models.conclusions import IDENTIFYING_CONCLUSIONS
from matching.services.core.errors import ServiceError

# An authority may accept a probable identity, which by itself identifies nobody.
ACCEPTABLE_CONCLUSIONS = (*IDENTIFYING_CONCLUSIONS, Conclusion.PROBABLE)

_IDENTIFICATIONS = Comparison.objects.filter(identifies=True)


def lock_records(*, case_ids: Collection[int] = (), subject_ids: Collection[int] = ()) -> None:
    """Lock the rows until the transaction ends. This is a no-op on SQLite, which serializes all writers."""
    list(Subject.objects.filter(pk__in=subject_ids).order_by("pk").select_for_update().values_list("pk"))
    list(Case.objects.filter(pk__in=case_ids).order_by("pk").select_for_update().values_list("pk"))


def get_linked_case_ids(case: Case) -> set[int]:
    """Return the ids of `case` and of the fragments linked to it."""
    body_ids = Fragment.objects.filter(case=case).values("body")
    return {case.pk, *Fragment.objects.filter(body__in=body_ids).values_list("case", flat=True)}


def get_identified_subject_ids(case_ids: Collection[int]) -> set[int]:
    """Return the ids of the subjects identified in `case_ids`, by a signed comparison or by an outcome.

    A merged subject resolves to its primary.
    """
    identifications = _IDENTIFICATIONS.filter(case__in=case_ids)
    outcomes = CaseOutcome.objects.filter(case__in=case_ids).exclude(subject=None)
    return {
        *identifications.values_list(Coalesce("subject__merged_into", "subject"), flat=True),
        *outcomes.values_list("subject", flat=True),
    }


def get_excluded_subject_ids(case_ids: Collection[int]) -> defaultdict[int, set[int]]:
    """Return the ids of the subjects with a signed exclusion, by case id. A merged subject resolves to its primary."""
    exclusions = Comparison.objects.filter(case__in=case_ids, excludes=True)
    subject_ids_by_case = defaultdict(set)
    for case_id, subject_id in exclusions.values_list("case", Coalesce("subject__merged_into", "subject")):
        subject_ids_by_case[case_id].add(subject_id)
    return subject_ids_by_case


def require_identifiable(case: Case, subject: Subject) -> None:
    """Raise ServiceError if identifying `case` as `subject` would contradict another signed conclusion.

    The messages name no record, because the other case may be in an incident that the examiner cannot access.
    """
    lock_records(case_ids=get_linked_case_ids(case), subject_ids=[subject.pk])
    linked_case_ids = get_linked_case_ids(case)
    outcomes = CaseOutcome.objects.filter(case__in=linked_case_ids)
    if outcomes.filter(~Q(subject=subject)).exists():
        raise ServiceError("The recorded outcome of these remains does not name this AM record. Edit it first.")
    other_subject_ids = get_identified_subject_ids(linked_case_ids) - {subject.pk}
    if other_subject_ids or _IDENTIFICATIONS.filter(case=case).exclude(subject=subject).exists():
        raise ServiceError("These remains are already identified under another AM record. Amend that comparison first.")
    exclusions = _get_subject_comparisons(subject).filter(excludes=True, case__in=linked_case_ids)
    if exclusions.exclude(case=case, subject=subject).exists():
        raise ServiceError("This person is excluded in another signed comparison of these remains. Amend that first.")
    _require_no_other_body(subject, linked_case_ids)


def require_consistent_outcome(outcome: CaseOutcome) -> None:
    """Raise ServiceError if the saved `outcome` contradicts a signed conclusion or another outcome."""
    linked_case_ids = get_linked_case_ids(outcome.case)
    if _count_identities(linked_case_ids) > 1:
        raise ServiceError("These remains are already identified as someone else, or under another record.")
    if contradiction := describe_contradiction(outcome):
        raise ServiceError(contradiction)
    if outcome.subject:
        _require_no_other_body(outcome.subject, linked_case_ids)


def describe_contradiction(outcome: CaseOutcome) -> str:
    """Return why the signed conclusions do not allow `outcome`, or "" if they do."""
    comparisons = _get_subject_comparisons(outcome.subject) if outcome.subject else Comparison.objects.none()
    if comparisons.filter(case__in=get_linked_case_ids(outcome.case), excludes=True).exists():
        return "A signed comparison excludes this person for these remains."
    is_supported = comparisons.filter(case=outcome.case, conclusion__in=ACCEPTABLE_CONCLUSIONS).exists()
    if outcome.method == CaseOutcome.Method.DENTAL and not is_supported:
        return "A dental identification needs a signed conclusion that identity is positive, established or probable."
    return ""


def require_excludable(case: Case, subject: Subject) -> None:
    """Raise ServiceError if another comparison identifies `case`, or a fragment linked to it, as `subject`."""
    primary = subject.merged_into or subject
    lock_records(case_ids=get_linked_case_ids(case), subject_ids=[primary.pk])
    identifications = _get_subject_comparisons(primary).filter(identifies=True, case__in=get_linked_case_ids(case))
    if identifications.exclude(case=case, subject=subject).exists():
        raise ServiceError(
            "These remains are identified as this person in another signed comparison. "
            "Amend that first, or unlink the fragments if they are not one body."
        )


def require_one_body(case_ids: Collection[int]) -> None:
    """Raise ServiceError if the signed conclusions of `case_ids` cannot all hold for one body."""
    identified_ids = get_identified_subject_ids(case_ids)
    if _count_identities(case_ids) > 1:
        raise ServiceError("These cases are identified as different people, so they cannot be one body.")
    if any(identified_ids & excluded_ids for excluded_ids in get_excluded_subject_ids(case_ids).values()):
        raise ServiceError(
            "One of these cases is identified as a person who is excluded for another, so they cannot be one body. "
            "Amend one of those comparisons first."
        )


def refresh_status(case: Case) -> None:
    """Derive `case.status` and `case.identified_as` from its outcome, unless contradicted, and its comparisons.

    A closed case with no review or identification remains closed. IN_REVIEW takes precedence over an identification,
    so that the status discloses no earlier conclusion to the reviewer.
    """
    outcome = CaseOutcome.objects.filter(case=case).first()
    if outcome and describe_contradiction(outcome):
        outcome = None
    identifications = _IDENTIFICATIONS.filter(case=case)
    signed_subject_id = identifications.values_list(Coalesce("subject__merged_into", "subject"), flat=True).first()
    Case.objects.filter(pk=case.pk).update(identified_as=outcome.subject_id if outcome else signed_subject_id)
    if case.comparisons.filter(state__in=Comparison.UNDER_REVIEW).exists():
        status = Case.Status.IN_REVIEW
    elif outcome:
        status = outcome.status
    elif signed_subject_id:
        status = Case.Status.IDENTIFIED
    else:
        status = Case.Status.OPEN
    preserved_statuses = [status, Case.Status.CLOSED] if status == Case.Status.OPEN else [status]
    outdated_row = Case.objects.filter(pk=case.pk).exclude(status__in=preserved_statuses)
    outdated_row.update(status=status, version=F("version") + 1)
    case.refresh_from_db(fields=["status", "identified_as", "version"])


def merge_casework(*, primary: Subject, duplicate: Subject) -> None:
    """Move the charts, outcomes and comparisons of `duplicate` to `primary`. Call it in the merge's transaction.

    Snapshots still name the record that was signed. If a case was compared with both subjects, the comparison
    with `duplicate` is not moved, and an identification in it counts for `primary`.
    """
    lock_records(subject_ids=[primary.pk, duplicate.pk])
    comparisons = _get_subject_comparisons(primary) | _get_subject_comparisons(duplicate)
    lock_records(case_ids=list(comparisons.values_list("case", flat=True)))  # serializes with link_cases
    if comparisons.filter(state__in=Comparison.UNDER_REVIEW).exists():
        raise ServiceError("One of these subjects is in a comparison under review. Merge them once that has ended.")
    identified_case_ids = _get_identified_case_ids(primary) | _get_identified_case_ids(duplicate)
    linked_case_ids: set[int] = set()
    if identified_case_ids:
        linked_case_ids = get_linked_case_ids(Case.objects.get(pk=min(identified_case_ids)))
    if not identified_case_ids <= linked_case_ids:
        raise ServiceError("These subjects are identified in different cases. Link those as fragments, or amend one.")
    if comparisons.filter(excludes=True, case__in=linked_case_ids).exists():
        raise ServiceError(
            "One body is identified as one of these subjects and excluded as the other. Amend one first."
        )

    duplicate.charts.update(subject=primary)
    duplicate.outcomes.update(subject=primary)
    duplicate.identified_cases.update(identified_as=primary)
    duplicate.comparisons.exclude(case__in=primary.comparisons.values("case")).update(subject=primary)


def _get_subject_comparisons(subject: Subject) -> QuerySet[Comparison]:
    """Return the comparisons with `subject` and with the records merged into it."""
    return Comparison.objects.filter(Q(subject=subject) | Q(subject__merged_into=subject))


def _get_identified_case_ids(subject: Subject) -> set[int]:
    identifications = _get_subject_comparisons(subject).filter(identifies=True)
    return {*identifications.values_list("case", flat=True), *subject.outcomes.values_list("case", flat=True)}


def _count_identities(case_ids: Collection[int]) -> int:
    """Return the number of distinct subjects, and of names without a subject, that `case_ids` are identified as."""
    names = CaseOutcome.objects.filter(case__in=case_ids, subject=None).values_list("name", flat=True)
    return len(get_identified_subject_ids(case_ids)) + len({name.casefold() for name in names})


def _require_no_other_body(subject: Subject, linked_case_ids: set[int]) -> None:
    if _get_identified_case_ids(subject) - linked_case_ids:
        raise ServiceError(
            "This person is already identified in another case. If both are parts of one body, link them as "
            "fragments first; if not, that identification must be amended."
        )
