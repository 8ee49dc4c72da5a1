"""Exports the outcome of each file of a bulk import as table rows."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from matching.models import EventAction, Import, Subject
from matching.services.core import custody_log
from matching.services.intake.bulk.import_runner import REPORT_HEADINGS


def export_report(batch: Import, *, by: User) -> list[Sequence[object]]:
    """Return REPORT_HEADINGS and one row for each file of `batch`, and log the export."""
    custody_log.record_event(by, EventAction.REPORT_EXPORTED, batch)
    owner_field = "subject" if batch.side == Subject.side else "case"
    file_rows = batch.files.values_list(f"{owner_field}__reference", "name", "outcome", "note")
    return [REPORT_HEADINGS, *file_rows]
