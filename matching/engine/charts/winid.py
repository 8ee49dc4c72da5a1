"""WinID dental codes: primary codes, a dash, and up to five secondary codes, as in `3 MOD-S`."""

from functools import partial

from matching.engine.charts.findings import (
    ERUPTED,
    NO_INFORMATION,
    RESTORATIONS,
    SURFACES,
    Finding,
    Findings,
    Mark,
    Status,
)
from matching.engine.charts.notation import PERMANENT, ChartError, Notation, format_tooth, get_predecessor, is_primary
from matching.engine.charts.records import ExportedRecord, export_record, parse_entries

STATUSES = {"V": Status.SOUND, "U": Status.UNERUPTED, "X": Status.EXTRACTED, "J": Status.LOST, "/": Status.UNKNOWN}
# In descending order of importance, because an export is truncated to MAX_SECONDARY_CODES.
MARKS = {
    "C": Mark.CROWN,
    "P": Mark.PONTIC,
    "T": Mark.DENTURE,
    "R": Mark.ROOT_FILLING,
    "A": Mark.ANOMALY,
    "S": Mark.AMALGAM,
    "E": Mark.RESIN,
    "G": Mark.GOLD,
    "H": Mark.PORCELAIN,
    "N": Mark.NON_PRECIOUS,
    "Z": Mark.TEMPORARY,
}
DECIDUOUS_CODE = "B"
MAX_SECONDARY_CODES = 5
_CODE_BY_STATUS = {status: code for code, status in STATUSES.items()}


def parse_record(text: str, notation: Notation) -> dict[int, Finding]:
    """Return the findings of a WinID record by FDI number, or raise ChartError."""
    return parse_entries(text, notation, _parse_code, allow_letters=notation is Notation.UNIVERSAL)


def format_record(findings: Findings, notation: Notation) -> ExportedRecord:
    """Return the confirmed `findings` as a WinID record, with one line for each permanent tooth."""
    return export_record(findings, partial(_format_chart, notation=notation), partial(parse_record, notation=notation))


def _format_chart(chart: Findings, notation: Notation) -> str:
    return "\n".join(f"{format_tooth(tooth, notation)} {_format_code(chart, tooth)}" for tooth in PERMANENT)


def _parse_code(tooth: int, code: str) -> tuple[int, Finding]:
    """Return (tooth, finding) for `code`. DECIDUOUS_CODE changes `tooth` to its primary predecessor."""
    primary_codes, _, secondary_codes = code.replace(" ", "").partition("-")
    if invalid_codes := set(secondary_codes) - {*MARKS, DECIDUOUS_CODE}:
        raise ChartError(f"{min(invalid_codes)} is not a secondary WinID code.")
    secondary_count = len(set(secondary_codes))
    if secondary_count > MAX_SECONDARY_CODES:
        raise ChartError(f"WinID allows five secondary codes, not {secondary_count}.")
    marks = frozenset(MARKS[letter] for letter in secondary_codes if letter != DECIDUOUS_CODE)
    if DECIDUOUS_CODE in secondary_codes and not is_primary(tooth):
        predecessor = get_predecessor(tooth)
        if predecessor is None:
            raise ChartError("a permanent molar has no primary predecessor, so B cannot apply.")
        tooth = predecessor

    if primary_codes == "/" and secondary_codes:
        status = Status.RESTORED if marks & RESTORATIONS else Status.PRESENT
        return tooth, Finding(status, marks=marks)
    if primary_codes in STATUSES:
        return tooth, Finding(STATUSES[primary_codes], marks=marks)
    surfaces = frozenset(primary_codes.replace("I", "O"))
    if invalid_surfaces := set(surfaces) - set(SURFACES):
        if status_codes := invalid_surfaces & set(STATUSES):
            raise ChartError(f"{min(status_codes)} stands alone before the dash.")
        raise ChartError(f"{min(invalid_surfaces)} is not a primary WinID code; secondary codes follow a dash.")
    return tooth, Finding(Status.RESTORED, surfaces, marks)


def _format_code(findings: Findings, tooth: int) -> str:
    """Return the code for the position of the permanent `tooth`.

    WinID has only 32 positions, so a primary tooth is exported only if its successor has not erupted.
    """
    finding = findings.get(tooth, NO_INFORMATION)
    predecessor = get_predecessor(tooth)
    predecessor_finding = findings.get(predecessor, NO_INFORMATION) if predecessor else NO_INFORMATION
    is_only_predecessor_charted = finding == NO_INFORMATION and predecessor_finding != NO_INFORMATION
    secondary_codes = ""
    if finding.status not in ERUPTED and (predecessor_finding.status in ERUPTED or is_only_predecessor_charted):
        finding = predecessor_finding
        secondary_codes = DECIDUOUS_CODE
    secondary_codes += "".join(code for code, mark in MARKS.items() if mark in finding.marks)
    is_anterior = tooth % 10 <= 3
    surface_codes = finding.surface_letters.replace("O", "I") if is_anterior else finding.surface_letters
    status = Status.LOST if Mark.RETAINED_ROOT in finding.marks else finding.status  # J is also "crown absent"
    primary_codes = surface_codes or _CODE_BY_STATUS.get(status, "/")
    return f"{primary_codes}-{secondary_codes[:MAX_SECONDARY_CODES]}".rstrip("-")
