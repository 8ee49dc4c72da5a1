"""Merge of two subjects' copies of one CT scan."""

from typing import Any

from django.contrib.auth.models import User

from matching.models import CtScan, Exhibit
from matching.services.analysis import scan_processing
from matching.services.core import optimistic_locking


def describe_arch_losses(primary: Exhibit, duplicate: Exhibit) -> list[str]:
    """Return a message if examiners moved the arch of both copies differently."""
    adjusted_scans = CtScan.objects.filter(exhibit__in=[primary, duplicate]).exclude(adjusted_by=None)
    jaw_models = list(adjusted_scans.values_list("jaw_model", flat=True))
    if len(jaw_models) == 2 and jaw_models[0] != jaw_models[1]:
        return [f"{primary}: the arch was moved on both copies, and the kept record's is used."]
    return []


def merge_scans(primary: Exhibit, duplicate: Exhibit, *, by: User) -> None:
    """Give the scan of `primary` the moved arch and the date that only `duplicate` has, and project it again."""
    scan = CtScan.objects.filter(exhibit=primary).exclude(job=None).first()
    source = CtScan.objects.filter(exhibit=duplicate).first()
    if scan is None or source is None:
        return
    changes: dict[str, Any] = {"taken_on": scan.taken_on or source.taken_on}
    if source.adjusted_by and not scan.adjusted_by:
        changes |= {"jaw_model": source.jaw_model, "adjusted_by": source.adjusted_by}
    optimistic_locking.save_changes(scan, by=by, version=scan.version, **changes)
    scan_processing.request_processing(scan, by=by)
