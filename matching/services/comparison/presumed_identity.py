"""Opens the one-to-one comparison of remains with a presumed name: the case, the subject and their files at once."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from matching.common.text_folding import fold_text
from matching.models import Case, Comparison, Role, Subject
from matching.readers.images.containers import FileEntry
from matching.services.comparison import tooth_table
from matching.services.core import access
from matching.services.intake import uploads
from matching.services.intake.uploads import UploadOptions, UploadResult
from matching.services.records import cases, subject_lookup, subjects

MAX_NAMESAKES = 5
MAX_REFERENCE_STEM_LENGTH = 90  # leaves room in Subject.reference for a prefix and a number


def list_namesakes(subject: Subject) -> list[Subject]:
    """Return the records in the scope of the unsaved `subject` that may be of the same person."""
    candidates = subject_lookup.filter_by_name(access.get_subjects_in_scope(subject.incident), subject.family_name)
    if subject.birth_date:
        candidates = candidates.filter(Q(birth_date=None) | Q(birth_date=subject.birth_date))
    namesakes = [candidate for candidate in candidates.order_by("pk") if _has_same_name(candidate, subject)]
    return namesakes[:MAX_NAMESAKES]


@transaction.atomic
def open_comparison(
    case: Case, subject: Subject, *, by: User, case_fields: Mapping[str, Any], subject_fields: Mapping[str, Any]
) -> Comparison:
    """Return the comparison of `case` and `subject`. One that is unsaved is first created from its fields."""
    incident = case.incident
    if case.pk is None:
        reference = case_fields["reference"] or _find_case_reference(incident.cases.all())
        case = cases.create_case(incident, by=by, **{**case_fields, "reference": reference, "assignee": by})
    if subject.pk is None:
        reference = _find_subject_reference(incident.subjects.all(), case)
        subject = subjects.create_subject(incident, by=by, reference=reference, **subject_fields)
    return tooth_table.open_comparison(case, subject, by=by)


def add_files(
    comparison: Comparison, pm_files: Sequence[FileEntry], am_files: Sequence[FileEntry], *, by: User, supplier: str
) -> list[UploadResult]:
    """Store the files of each side. `supplier` sent the AM ones. Call this outside a transaction."""
    case, subject = comparison.case, comparison.subject
    results = []
    for owner, files, options in (
        (case, pm_files, UploadOptions(by, case.examined_at, case.examined_on)),
        (subject, am_files, UploadOptions(by, supplier)),
    ):
        if files:
            access.require_role(by, owner, Role.EXAMINER)
            results += uploads.add_files(owner, files, options)
    return results


def _has_same_name(first: Subject, second: Subject) -> bool:
    """Return whether the family names are equal, and the given names share a word or either record has none."""
    first_words = set(fold_text(first.given_names).split())
    second_words = set(fold_text(second.given_names).split())
    has_same_given_name = bool(first_words & second_words) or not (first_words and second_words)
    return has_same_given_name and fold_text(first.family_name) == fold_text(second.family_name)


def _find_case_reference(existing_cases: QuerySet[Case]) -> str:
    """Return the next unused reference of this year, such as "2027-004"."""
    prefix = f"{timezone.localdate().year}-"
    used = set(existing_cases.filter(reference__startswith=prefix).values_list("reference", flat=True))
    references = (f"{prefix}{number:03}" for number in count(len(used) + 1))
    return next(reference for reference in references if reference not in used)


def _find_subject_reference(existing_subjects: QuerySet[Subject], case: Case) -> str:
    """Return "AM-" and the reference of `case`, with a number if that is in use."""
    stem = f"AM-{case.reference[:MAX_REFERENCE_STEM_LENGTH]}"
    references = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(text for text in references if not existing_subjects.filter(reference__iexact=text).exists())
