"""Validation and redaction of free text that remains after an erasure, so that it contains no erased name."""

from django.db.models import QuerySet

from matching.common.name_matching import find_name_part
from matching.models import Incident, Revision, Subject
from matching.models.intake import NamedPatient
from matching.services.core.errors import ServiceError

REDACTED_JOB_ERROR = "Its error message was removed when a person was erased."
NAME_REVISION_LABELS = ("family name", "given names")  # stored in Revision.what


def require_anonymous(text: str, subjects: QuerySet[Subject]) -> None:
    """Raise ServiceError if `text` contains any part of a current, former or DICOM name of `subjects`."""
    if name_part := find_name_part(text, _list_names(subjects)):
        raise ServiceError(
            f"What you write here is kept, so leave the person's name out of it. It contains “{name_part}”."
        )


def redact_job_errors(incident: Incident, subjects: QuerySet[Subject]) -> None:
    """Replace each job error in `incident` that mentions a name or reference of `subjects`."""
    names = _list_names(subjects)
    references = [reference.casefold() for reference in subjects.values_list("reference", flat=True)]
    for error in incident.jobs.exclude(error="").values_list("error", flat=True).distinct():
        if find_name_part(error, names) or any(reference in error.casefold() for reference in references):
            incident.jobs.filter(error=error).update(error=REDACTED_JOB_ERROR)


def _list_names(subjects: QuerySet[Subject]) -> list[str]:
    patients = NamedPatient.objects.filter(exhibit__subject__in=subjects)
    revisions = Revision.objects.filter(subject__in=subjects, what__in=NAME_REVISION_LABELS)
    names = [
        *subjects.values_list("family_name", "given_names"),
        *patients.values_list("family_name", "given_names").distinct(),
        *revisions.values_list("before"),
    ]
    return [" ".join(parts) for parts in names]
