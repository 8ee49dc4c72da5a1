"""A dated treatment history, and the state of each tooth that results from it and from examinations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from matching.engine.charts.findings import (
    ALLOWED_MARKS,
    MATERIALS,
    NO_INFORMATION,
    RESTORATIONS,
    Filling,
    Finding,
    Findings,
    Mark,
    Status,
    deserialize_finding,
    merge_latest_findings,
    serialize_finding,
)
from matching.engine.charts.mouth import Mouth, merge_mouths

_REPAIRED_MARKS = frozenset({Mark.CARIES, Mark.FRACTURE, Mark.SEALANT, Mark.RETAINED_ROOT})  # by a restoration


@dataclass(frozen=True)
class HistoryEntry:
    """One line of a treatment history."""

    date: str  # ISO 8601, with or without the day and month, so string order is chronological
    teeth: tuple[int, ...] = ()  # FDI numbers
    treatment: Finding = NO_INFORMATION  # what was done to or seen on each of `teeth`, not its whole state
    note: str = ""


@dataclass(frozen=True)
class DentalRecord:
    """One chart: either an examination with `findings`, or a treatment `history`."""

    date: str = ""  # ISO 8601; empty if undated
    findings: Findings = field(default_factory=dict)
    mouth: Mouth = field(default_factory=Mouth)
    history: Sequence[HistoryEntry] = ()


def compute_latest_findings(records: Iterable[DentalRecord]) -> dict[int, Finding]:
    """Return the last known state of each tooth, from the examinations and treatments of `records` in date order.

    Records of equal date keep their order, and a treatment follows an examination of its date.
    """
    records = list(records)
    examinations = [record for record in records if not record.history]
    entries = [entry for record in records for entry in record.history]
    events: list[DentalRecord | HistoryEntry] = [*examinations, *entries]
    findings: dict[int, Finding] = {}
    for event in sorted(events, key=lambda event: event.date):
        if isinstance(event, DentalRecord):
            findings = merge_latest_findings([findings, event.findings])
        else:
            findings |= _apply_entry(findings, event)
    return findings


def compute_latest_mouth(records: Iterable[DentalRecord]) -> Mouth:
    """Return the merged mouths of `records`, which must be in chronological order."""
    return merge_mouths(record.mouth for record in records)


def iter_contradictions(history: Iterable[HistoryEntry]) -> Iterator[tuple[HistoryEntry, int, Finding]]:
    """Yield (entry, tooth, earlier finding) wherever an entry would undo an extraction or a restoration."""
    findings: dict[int, Finding] = {}
    for entry in sorted(history, key=lambda entry: entry.date):
        updated_findings = _apply_entry(findings, entry)
        for tooth, finding in updated_findings.items():
            previous = findings.get(tooth, NO_INFORMATION)
            has_returned = previous.status is Status.EXTRACTED and finding.status is not Status.EXTRACTED
            is_undone = previous.status is Status.RESTORED and finding.status in {Status.SOUND, Status.UNERUPTED}
            if has_returned or is_undone:
                yield entry, tooth, previous
        findings |= updated_findings


def apply_treatment(previous: Finding, treatment: Finding) -> Finding:
    """Return the state of a tooth that was `previous` before `treatment`."""
    if not previous.confirmed:
        previous = NO_INFORMATION
    if treatment.status in {Status.SOUND, Status.UNERUPTED}:
        return treatment
    is_crown_or_denture = Mark.DENTURE in treatment.marks or (Mark.CROWN in treatment.marks and not treatment.surfaces)
    if Mark.IMPLANT in previous.marks and is_crown_or_denture and Mark.PONTIC not in treatment.marks:
        marks = (treatment.marks & ALLOWED_MARKS[Status.EXTRACTED]) | {Mark.IMPLANT}
        return Finding(Status.EXTRACTED, marks=marks, make=treatment.make or previous.make)
    if treatment.status is Status.EXTRACTED:
        return replace(treatment, marks=treatment.marks | (previous.marks & {Mark.CONGENITALLY_ABSENT}))
    if previous.status is Status.EXTRACTED:
        return treatment
    if treatment.status is Status.RESTORED:
        return _apply_restoration(previous, treatment)
    if previous.status in {Status.SOUND, Status.RESTORED} and Mark.RETAINED_ROOT not in treatment.marks:
        return replace(previous, marks=previous.marks | treatment.marks)
    return replace(treatment, marks=treatment.marks | (previous.marks & ALLOWED_MARKS[Status.PRESENT]))


def serialize_history(history: Iterable[HistoryEntry]) -> list[dict[str, Any]]:
    """Return `history` in the stored JSON format."""
    return [
        {
            "date": entry.date,
            "teeth": list(entry.teeth),
            "treatment": serialize_finding(entry.treatment),
            "note": entry.note,
        }
        for entry in history
    ]


def deserialize_history(data: Iterable[dict[str, Any]]) -> list[HistoryEntry]:
    """Invert `serialize_history`."""
    return [
        HistoryEntry(entry["date"], tuple(entry["teeth"]), deserialize_finding(entry["treatment"]), entry["note"])
        for entry in data
    ]


def _apply_entry(findings: Findings, entry: HistoryEntry) -> dict[int, Finding]:
    """Return the new findings of the teeth that `entry` changes."""
    if entry.treatment.status is Status.UNKNOWN:
        return {}
    return {tooth: apply_treatment(findings.get(tooth, NO_INFORMATION), entry.treatment) for tooth in entry.teeth}


def _apply_restoration(previous: Finding, treatment: Finding) -> Finding:
    """A crown replaces all earlier restorations, and a filling those whose surfaces it covers."""
    retained_marks = (previous.marks & ALLOWED_MARKS[Status.RESTORED]) - _REPAIRED_MARKS
    if Mark.CROWN in treatment.marks:
        return replace(treatment, marks=treatment.marks | (retained_marks - RESTORATIONS))
    if not treatment.surfaces:
        return Finding(Status.RESTORED, previous.surfaces, retained_marks | treatment.marks, fillings=previous.fillings)
    previous_fillings = previous.list_fillings()
    fillings = [filling for filling in previous_fillings if not filling.surfaces <= treatment.surfaces]
    fillings.append(Filling(treatment.surfaces, treatment.marks & MATERIALS))
    retained_marks = retained_marks.difference(*(filling.materials for filling in previous_fillings))
    return Finding.from_fillings(fillings, retained_marks | treatment.marks)
