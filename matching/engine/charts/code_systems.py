"""Parsing of a record in any supported coding system."""

from enum import StrEnum

from matching.engine.charts import ncic, winid
from matching.engine.charts.findings import Finding, convert_lost_to_retained_roots
from matching.engine.charts.notation import Notation


class CodeSystem(StrEnum):
    """A coding system with its notation. The value of a WinID member is that of its Notation."""

    WINID_UNIVERSAL = "Universal"
    WINID_FDI = "FDI"
    NCIC = "NCIC"

    @property
    def label(self) -> str:
        return self.value if self is CodeSystem.NCIC else f"WinID, {self.value} numbers"


def parse_codes(text: str, system: CodeSystem, *, antemortem: bool) -> dict[int, Finding]:
    """Return the findings of the record `text` by FDI number, or raise ChartError."""
    if system is CodeSystem.NCIC:
        return ncic.parse_record(text, antemortem=antemortem)
    findings = winid.parse_record(text, Notation(system.value))
    return convert_lost_to_retained_roots(findings) if antemortem else findings
