"""Exports of originals, chart codes and signed reports. The caller authorizes the record."""

from typing import IO

from django.contrib.auth.models import User

from matching.engine.charts import ncic, winid
from matching.engine.charts.notation import Notation
from matching.engine.charts.records import ExportedRecord
from matching.models import Case, EventAction, ExaminationReport, Exhibit, Radiograph, Snapshot, Subject
from matching.services.core import blinding, custody_log
from matching.services.records import charts
from matching.services.storage import blob_store


def export_original(exhibit: Exhibit, *, by: User) -> IO[bytes]:
    """Open the file of `exhibit` as it was received. The caller closes it."""
    stream = blob_store.ORIGINALS.open(exhibit.sha256)
    custody_log.record_event(by, EventAction.EXPORTED, exhibit, digest=exhibit.sha256)
    return stream


def log_figure_export(radiograph: Radiograph, case: Case | None, *, by: User) -> None:
    """Log that a figure of `radiograph` is saved. An AM radiograph's event is also filed under `case`, if given."""
    custody_log.record_event(by, EventAction.EXPORTED, radiograph, case=radiograph.exhibit.case or case)


def export_chart_codes(owner: Case | Subject, *, by: User) -> dict[str, ExportedRecord]:
    """Return the latest findings of `owner` in each coding system, keyed by the system's display name."""
    findings = charts.get_latest_findings(owner)
    records = {f"WinID, {notation} numbers": winid.format_record(findings, notation) for notation in reversed(Notation)}
    records["NCIC"] = ncic.format_record(findings, antemortem=isinstance(owner, Subject))
    custody_log.record_event(by, EventAction.CHART_EXPORTED, owner)
    return records


def export_report(snapshot: Snapshot | ExaminationReport, *, by: User) -> bytes:
    """Return the signed PDF report of `snapshot`."""
    blinding.require_unblinded(by, snapshot.case)
    store = blob_store.REPORTS if isinstance(snapshot, Snapshot) else blob_store.EXAMINATIONS
    content = store.read(snapshot.report)
    custody_log.record_event(by, EventAction.EXPORTED, snapshot, digest=snapshot.report)
    return content


def export_snapshot(snapshot: Snapshot | ExaminationReport, *, by: User) -> bytes:
    """Return the JSON of `snapshot`: exactly the bytes whose SHA-256 is printed in the report's appendix."""
    blinding.require_unblinded(by, snapshot.case)
    custody_log.record_event(by, EventAction.EXPORTED, snapshot, digest=snapshot.sha256)
    return snapshot.text.encode()
