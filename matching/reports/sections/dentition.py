"""The odontograms and the tooth tables of a report."""

from collections import Counter

from matching.engine.charts.comparison import Outcome
from matching.engine.charts.findings import NO_INFORMATION, Status
from matching.engine.charts.history import compute_latest_findings, compute_latest_mouth
from matching.engine.charts.mouth_comparison import compare_mouths
from matching.engine.charts.notation import TEETH, Notation, describe_teeth, format_tooth, get_tooth_name
from matching.reports import odontogram_drawing
from matching.reports.chart_entries import list_detail_facts, list_history_facts, parse_chart_entries
from matching.reports.contents import ChartEntry, ToothRow
from matching.reports.document import Document
from matching.reports.overlay import Side

_DISCREPANCY_OUTCOMES = {Outcome.EXPLAINABLE, Outcome.UNEXPLAINABLE}
_UNREMARKABLE_FINDINGS = {Status.SOUND, Status.PRESENT}  # with no further detail


def write_charts(document: Document, charts: list[ChartEntry], notation: Notation) -> None:
    """Write the odontogram of each charted side, what its codes cannot say, and the treatment history."""
    if not charts:
        return
    odontogram_height = odontogram_drawing.compute_odontogram_height(document)
    side_count = len({chart["side"] for chart in charts})  # both odontograms go on one page
    document.write_heading(
        f"Dental charts, in {notation} notation", min_height=side_count * (odontogram_height + 8) + 15
    )
    for side, title in ((Side.PM, "Postmortem (PM)"), (Side.AM, "Antemortem (AM), as last recorded")):
        records = parse_chart_entries(charts, side.upper())
        if not records:
            continue
        findings = compute_latest_findings(records)
        mouth = compute_latest_mouth(records)
        document.reserve_height(odontogram_height + 10)
        document.write_paragraph(title, size=10, space_after=1)
        odontogram_drawing.draw_odontogram(document, findings, mouth, notation, side)
        document.ln(2)
        if detail_facts := list_detail_facts(findings, mouth, notation, antemortem=side is Side.AM):
            document.write_table(detail_facts, (3, 14), size=8)
        if history_facts := list_history_facts(records, notation):
            document.write_table(history_facts, (3, 14), headings=("Date", "Treatment history"), size=8)
    document.write_note(odontogram_drawing.KEY)


def write_mouth_table(document: Document, charts: list[ChartEntry]) -> None:
    """Write the comparison of dentures and of features of the whole mouth."""
    am_mouth, pm_mouth = (compute_latest_mouth(parse_chart_entries(charts, side)) for side in ("AM", "PM"))
    rows = [row for row in compare_mouths(am_mouth, pm_mouth) if row.outcome is not Outcome.NOT_COMPARABLE]
    if rows:
        document.write_heading("The mouth")
        document.write_table(
            [(row.name, row.pm, row.am, row.outcome, row.reason) for row in rows],
            (2.8, 3.5, 3.5, 2.6, 5.1),
            headings=("Finding", "PM", "AM", "Outcome", "Explanation"),
            size=8,
        )


def write_comparison_table(document: Document, rows: list[ToothRow], notation: Notation) -> None:
    """Write a row for each informative tooth, and list the other charted teeth by number."""
    charted_rows = [row for row in rows if {row["am"], row["pm"]} != {str(NO_INFORMATION)} or row["overrulings"]]
    if not charted_rows:
        return
    document.write_heading("Tooth by tooth", min_height=45)
    outcome_counts = Counter(row["outcome"] for row in rows)
    summary = ", ".join(f"{outcome_counts[outcome]} {outcome}" for outcome in Outcome)
    document.write_paragraph(f"By the charts alone: {summary}.")
    informative_rows = list(filter(_is_informative, charted_rows))
    if informative_rows:
        document.write_table(
            [_format_comparison_row(row, notation) for row in informative_rows],
            (1.7, 3.8, 3.8, 2.6, 5.6),
            headings=(notation, "PM", "AM", "Outcome", "Explanation"),
            shaded_rows=[index for index, row in enumerate(informative_rows) if _needs_explanation(row)],
            size=8,
        )
    other_rows = [row for row in charted_rows if not _is_informative(row)]
    concordant_teeth = [row["tooth"] for row in other_rows if row["outcome"] == Outcome.CONCORDANT]
    uncompared_teeth = [row["tooth"] for row in other_rows if row["outcome"] != Outcome.CONCORDANT]
    _write_tooth_list(document, "Present in both records, with nothing charted", concordant_teeth, notation)
    _write_tooth_list(document, "Charted, but not comparable", uncompared_teeth, notation)


def write_findings_table(document: Document, charts: list[ChartEntry], notation: Notation) -> None:
    """Write a row for each PM tooth with a finding, and list the other charted teeth by number."""
    findings = compute_latest_findings(parse_chart_entries(charts, "PM"))
    descriptions = {tooth: str(findings[tooth]) for tooth in TEETH if tooth in findings}
    if not descriptions:
        return
    document.write_heading("Tooth by tooth", min_height=40)
    rows = [
        (format_tooth(tooth, notation), get_tooth_name(tooth), description)
        for tooth, description in descriptions.items()
        if description not in _UNREMARKABLE_FINDINGS
    ]
    if rows:
        document.write_table(rows, (1.7, 5.5, 10), headings=(notation, "Tooth", "Finding"), size=8)
    for status in sorted(_UNREMARKABLE_FINDINGS):
        teeth = [tooth for tooth, description in descriptions.items() if description == status]
        _write_tooth_list(document, status.capitalize(), teeth, notation)


def _write_tooth_list(document: Document, label: str, teeth: list[int], notation: Notation) -> None:
    if teeth:
        document.write_note(f"{label}: {describe_teeth(teeth, notation)}.", space_after=1)


def _needs_explanation(row: ToothRow) -> bool:
    return row["outcome"] in _DISCREPANCY_OUTCOMES or bool(row["overrulings"])


def _is_informative(row: ToothRow) -> bool:
    has_shared_finding = row["outcome"] == Outcome.CONCORDANT and not {row["am"], row["pm"]} <= _UNREMARKABLE_FINDINGS
    return has_shared_finding or _needs_explanation(row)


def _format_comparison_row(row: ToothRow, notation: Notation) -> tuple[str, ...]:
    changed_outcomes = dict.fromkeys(f"changed to: {override['outcome']}" for override in row["overrulings"])
    explanations = [row["reason"]] if _needs_explanation(row) else []
    for override in row["overrulings"]:
        explanations.append(f"{override['by']} changed the finding to {override['outcome']}: {override['reason']}")
    outcome = "\n".join([row["outcome"], *changed_outcomes])
    return format_tooth(row["tooth"], notation), row["pm"], row["am"], outcome, "\n".join(explanations)
