"""The letter that opens a report: from the letterhead to the signatures."""

from collections.abc import Sequence

from matching.reports.contents import NOT_RECORDED, CommonContents, Facts, ReportContents, Signer
from matching.reports.document import ACCENT_COLOUR, WARNING_COLOUR, Document

FACT_COLUMN_WIDTHS = (1, 3.2)
_SIGNATURE_HEIGHT_MM = 17


def write_opening(document: Document, contents: CommonContents, heading: str) -> None:
    """Write the letterhead, `heading`, the request, and any warning about the whole report."""
    office = contents["office"]
    if office["name"]:
        document.write_paragraph(office["name"], size=15, colour=ACCENT_COLOUR, space_after=0)
    if office["address"]:
        document.write_note(office["address"], space_after=0)
    if office["name"] or office["address"]:
        document.ln(2)
        document.write_rule()
        document.ln(3)
    document.write_paragraph(heading, size=18)
    if contents["synthetic"]:
        warning = "Rests on synthetic records. Not a report on any real person."
        document.write_paragraph(warning, size=11, colour=WARNING_COLOUR)
    if contents["amends"]:
        document.write_paragraph(contents["amends"], colour=WARNING_COLOUR)
    document.write_table([("Date of report", contents["date"]), *contents["request"]], FACT_COLUMN_WIDTHS, size=9)


def write_opinion(document: Document, contents: ReportContents) -> None:
    document.write_heading("Opinion")
    document.write_paragraph(contents["opinion"], size=12.5)
    document.write_paragraph(f"{contents['conclusion']} ({contents['scale']} scale). {contents['meaning']}")
    document.write_paragraph(contents["review_status"])
    document.write_note("Certifying identity is for the coroner or medical examiner.", space_after=0)


def write_facts(document: Document, heading: str, facts: Facts) -> None:
    """Write the recorded ones among `facts`."""
    document.write_heading(heading)
    document.write_table([fact for fact in facts if fact[1] != NOT_RECORDED], FACT_COLUMN_WIDTHS, size=9)


def write_records(document: Document, contents: CommonContents) -> None:
    document.write_heading("Records examined")
    document.write_table(contents["record_summary"], FACT_COLUMN_WIDTHS, size=9)


def write_reasoning(document: Document, contents: ReportContents) -> None:
    document.write_heading("Grounds for the opinion")
    for signer in contents["signers"]:
        if len(contents["signers"]) > 1:
            document.reserve_height(14)
            document.write_note(f"{signer['role']}: {signer['name']}", space_after=0.5)
        document.write_paragraph(signer["reasoning"], space_after=3)


def write_findings(document: Document, findings: str) -> None:
    document.write_heading("Findings")
    document.write_paragraph(findings)
    document.write_note("This report records the examination. It gives no opinion on identity.", space_after=0)


def write_declaration(document: Document, declaration: str, signers: Sequence[Signer]) -> None:
    document.write_heading("Declaration", min_height=26 + _SIGNATURE_HEIGHT_MM * len(signers))
    document.write_paragraph(declaration, space_after=3)
    for signer in signers:
        _write_signature(document, signer)


def _write_signature(document: Document, signer: Signer) -> None:
    document.reserve_height(_SIGNATURE_HEIGHT_MM)
    document.write_paragraph(signer["name"], size=11.5, space_after=0)
    if signer["qualifications"]:
        document.write_paragraph(signer["qualifications"], space_after=0)
    signature = f"Signed electronically, {signer['at']}" if signer["at"] else "Not signed"
    document.write_note(f"{signer['role']}. {signature}.", space_after=3)
