"""Dental charts from a manifest column, whose heading names the coding system and the notation."""

import re
from datetime import date

from django.contrib.auth.models import User

from matching.engine.charts.code_systems import CodeSystem, parse_codes
from matching.engine.charts.findings import Findings
from matching.engine.charts.notation import ChartError
from matching.models import Case, Subject
from matching.readers.manifests.rows import Manifest, ManifestRow
from matching.services.records import charts

MANIFEST_SOURCE = "Import manifest"

PlannedCharts = dict[date | None, Findings]  # by date of examination


def find_code_system(manifest: Manifest) -> CodeSystem | None:
    """Return the one system that the heading of the chart column names, or None."""
    heading = manifest.headings.get("chart", "")
    systems = [system for system in CodeSystem if re.search(system.value, heading, re.IGNORECASE)]
    return systems[0] if len(systems) == 1 else None


def add_row(planned_charts: PlannedCharts, row: ManifestRow, manifest: Manifest, side: str) -> None:
    """Add the chart of `row`, if it has one, to `planned_charts`. Errors are recorded in `manifest`."""
    system = find_code_system(manifest)
    if system is None or "chart" not in row.values:
        return
    try:
        findings = parse_codes(row.values["chart"], system, antemortem=side == Subject.side)
    except ChartError as error:
        manifest.add_error(row.number, "chart", str(error).rstrip("."))
        return
    charted_on = row.values.get("charted_on")
    if not findings:
        return
    if side == Case.side and planned_charts and charted_on not in planned_charts:
        manifest.add_error(row.number, "chart", "a case has one chart, and an earlier row gives another")
    elif planned_charts.setdefault(charted_on, findings) != findings:
        manifest.add_error(row.number, "chart", "it differs from an earlier row with the same reference and date")


def save_charts(owner: Subject | Case, planned_charts: PlannedCharts, *, by: User, supplier: str) -> None:
    """Store `planned_charts` unless `owner` ever had a chart, so that a repeated import undoes no correction."""
    if not planned_charts or owner.charts.exists():
        return
    for charted_on, findings in planned_charts.items():
        chart = charts.build_blank_chart(owner)
        charts.save_chart(chart, findings, by=by, charted_on=charted_on, source=supplier or MANIFEST_SOURCE)
