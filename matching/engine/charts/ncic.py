"""NCIC dental codes: teeth 01 to 32, each with its surfaces, then C for a crown and R for a root filling."""

from functools import partial

from matching.engine.charts.findings import NO_INFORMATION, SURFACES, Finding, Findings, Mark, Status
from matching.engine.charts.notation import PERMANENT, ChartError, Notation
from matching.engine.charts.records import ExportedRecord, export_record, normalize_record, parse_entries

_MARK_BY_CODE = {"C": Mark.CROWN, "R": Mark.ROOT_FILLING}
_SOUND = Finding(Status.SOUND)
_ALL_SOUND = dict.fromkeys(PERMANENT, _SOUND)


def parse_record(text: str, *, antemortem: bool) -> dict[int, Finding]:
    """Return the findings of an NCIC record by FDI number, or raise ChartError.

    If `antemortem` is true, V is parsed as no information: a missing person's record uses V for that too.
    """
    normalized = normalize_record(text)
    if normalized == "ALL":
        return dict(_ALL_SOUND)
    if normalized == "UNK":
        return {}
    standalone_codes = {
        "V": NO_INFORMATION if antemortem else _SOUND,
        "X": Finding(Status.EXTRACTED),
        "/": NO_INFORMATION,
        "/R": Finding(Status.PRESENT, marks=frozenset({Mark.ROOT_FILLING})),
    }

    def parse_code(tooth: int, code: str) -> tuple[int, Finding]:
        code = code.replace(" ", "")
        return tooth, standalone_codes.get(code) or _parse_restoration(set(code))

    return parse_entries(text, Notation.UNIVERSAL, parse_code)


def format_record(findings: Findings, *, antemortem: bool) -> ExportedRecord:
    """Return the confirmed `findings` as an NCIC record."""
    return export_record(
        findings, partial(_format_chart, antemortem=antemortem), partial(parse_record, antemortem=antemortem)
    )


def _format_chart(chart: Findings, *, antemortem: bool) -> str:
    permanent_findings = {tooth: chart.get(tooth, NO_INFORMATION) for tooth in PERMANENT}
    if all(finding == NO_INFORMATION for finding in permanent_findings.values()):
        return "UNK"
    if permanent_findings == _ALL_SOUND:
        return "ALL"
    default_code = "V" if antemortem else "/"
    codes = [_format_code(finding) or default_code for finding in permanent_findings.values()]
    return " ".join(f"{number:02}{code}" for number, code in enumerate(codes, 1))


def _parse_restoration(letters: set[str]) -> Finding:
    if standalone_letters := letters & {"V", "X"}:
        raise ChartError(f"{min(standalone_letters)} stands alone.")
    if "/" in letters:
        raise ChartError("/ combines only with R.")
    if invalid_letters := letters - {*SURFACES, *_MARK_BY_CODE}:
        raise ChartError(f"{min(invalid_letters)} is not an NCIC code.")
    surfaces = frozenset(letters - set(_MARK_BY_CODE))
    marks = frozenset(mark for code, mark in _MARK_BY_CODE.items() if code in letters)
    return Finding(Status.RESTORED, surfaces, marks)


def _format_code(finding: Finding) -> str:
    """Return the NCIC code of `finding`, or an empty string if NCIC cannot represent it."""
    mark_codes = "".join(code for code, mark in _MARK_BY_CODE.items() if mark in finding.marks)
    match finding.status:
        case Status.EXTRACTED:
            return "X"
        case Status.RESTORED:
            return finding.surface_letters + mark_codes
        case Status.SOUND | Status.UNERUPTED:
            return mark_codes or "V"
        case _:
            return f"/{mark_codes}" if mark_codes else ""
