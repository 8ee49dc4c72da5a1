"""Exports the details of AM subjects as table rows."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When

from matching.models import EventAction, Incident, Subject
from matching.services.core import blinding, custody_log

EXPORTED_FIELDS = ["reference", "family_name", "given_names", "sex", "birth_date", "last_seen", "source", "notes"]


def export_subjects(subjects: QuerySet[Subject], *, by: User) -> list[Sequence[object]]:
    """Return a heading row and one row for each of `subjects`, and log the export in each of their incidents.

    The notes of a subject that `by` is reviewing blind are replaced with a placeholder.
    """
    with transaction.atomic():
        for incident in Incident.objects.filter(pk__in=subjects.values("incident")):
            custody_log.record_event(by, EventAction.SUBJECTS_EXPORTED, incident)
    headings = [name.replace("_", " ").capitalize() for name in EXPORTED_FIELDS]
    is_under_review = Q(pk__in=blinding.get_reviewed_subjects(by))
    notes = Case(When(is_under_review, then=Value("Withheld during review")), default="notes", output_field=TextField())
    columns = [notes if name == "notes" else F(name) for name in EXPORTED_FIELDS]
    return [headings, *subjects.values_list(*columns)]
