"""Reads the charts of a snapshot, of any version, and words what an odontogram cannot show."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from matching.engine.charts.findings import NO_INFORMATION, Findings, deserialize_findings
from matching.engine.charts.history import DentalRecord, deserialize_history
from matching.engine.charts.history_text import format_treatment
from matching.engine.charts.mouth import Mouth, deserialize_mouth
from matching.engine.charts.notation import TEETH, Notation, describe_teeth
from matching.reports.contents import ChartEntry, Facts
from matching.reports.odontogram import has_uncoded_detail


def parse_chart_entries(entries: Iterable[ChartEntry], side: str) -> list[DentalRecord]:
    """Return the records of `side`, which is "AM" or "PM"."""
    return [
        DentalRecord(
            _convert_to_iso_date(entry["date"]),
            deserialize_findings(entry["findings"]),
            deserialize_mouth(entry.get("mouth", {})),
            deserialize_history(entry.get("history", [])),
        )
        for entry in entries
        if entry["side"] == side
    ]


def describe_tooth(tooth: int, findings: Findings, mouth: Mouth, *, antemortem: bool) -> str:
    """Return the finding of the FDI number `tooth`, followed by its note."""
    description = findings.get(tooth, NO_INFORMATION).describe(antemortem=antemortem)
    note = mouth.tooth_notes.get(tooth)
    return f"{description}; note: {note}" if note else description


def list_detail_facts(findings: Findings, mouth: Mouth, notation: Notation, *, antemortem: bool) -> Facts:
    """Return (label, text) for each tooth whose code has an asterisk, then for the parts of `mouth`."""
    tooth_facts = [
        (describe_teeth([tooth], notation), describe_tooth(tooth, findings, mouth, antemortem=antemortem))
        for tooth in TEETH
        if tooth in mouth.tooth_notes or has_uncoded_detail(findings.get(tooth, NO_INFORMATION))
    ]
    return [*tooth_facts, *mouth.list_facts()]


def list_history_facts(records: Sequence[DentalRecord], notation: Notation) -> Facts:
    """Return (date, text) for each entry in the treatment histories of `records`, in date order."""
    entries = sorted((entry for record in records for entry in record.history), key=lambda entry: entry.date)
    facts = []
    for entry in entries:
        text = "; ".join(filter(None, [format_treatment(entry.treatment), entry.note]))
        facts.append((entry.date, f"{describe_teeth(entry.teeth, notation)}: {text}" if entry.teeth else text))
    return facts


def _convert_to_iso_date(text: str) -> str:
    """Return the ISO 8601 form of a snapshot's date, such as "4 Mar 2019", or "" if `text` is not a date."""
    try:
        return datetime.strptime(text, "%d %b %Y").date().isoformat()
    except ValueError:
        return ""
