"""The appendix of a report: how it was reviewed, its method, and the provenance and hashes of its records."""

from matching.reports.contents import CommonContents, Material, ReportContents
from matching.reports.document import Document
from matching.reports.sections.letter import FACT_COLUMN_WIDTHS

_OPENED_LEGEND = "From the custody log. The light box shows an image at full resolution."


def start_appendix(document: Document) -> None:
    document.write_heading("Appendix", min_height=70)


def write_history(document: Document, contents: ReportContents) -> None:
    """Write how independent the review was, the earlier opinions, and the dropped amendments."""
    if contents["review"]:
        document.write_subheading("Independence of the review")
        document.write_paragraph(contents["review"], size=8.5)
    if contents["earlier_opinions"]:
        document.write_subheading("Earlier opinions on this comparison")
    for opinion in contents["earlier_opinions"]:
        summary = f"{opinion['role']}: {opinion['name']}. {opinion['conclusion']}; signed {opinion['at']}"
        document.write_note(summary, space_after=0.5)
        document.write_paragraph(opinion["reasoning"], size=8.5)
    if contents["dropped_amendments"]:
        document.write_subheading("Amendments begun and dropped")
    for amendment in contents["dropped_amendments"]:
        summary = f"Begun by {amendment['author']}; dropped by {amendment['dropped_by']}, {amendment['dropped_at']}"
        document.write_note(summary, space_after=0.5)
        document.write_paragraph(amendment["reason"], size=8.5)
    if contents["omitted_points"]:
        document.write_note(contents["omitted_points"])


def write_opened_images(document: Document, contents: ReportContents) -> None:
    if not contents["opened_images"]:
        return
    document.write_subheading("Images that each signer opened")
    document.write_note(_OPENED_LEGEND, space_after=1)
    signer_names = [signer["name"] for signer in contents["signers"]]
    rows = [(entry["side"], entry["name"], *entry["by_signer"]) for entry in contents["opened_images"]]
    widths = (1, 8, *[4] * len(signer_names))
    document.write_table(rows, widths, headings=("Side", "Image", *signer_names), size=8)


def write_method(document: Document, contents: ReportContents) -> None:
    """Write the searches that the opinion relies on, and the limits of the methods that it uses."""
    if contents["searches"]:
        document.write_subheading("What was searched")
    for facts in contents["searches"]:
        document.reserve_height(30)
        document.write_table(facts, FACT_COLUMN_WIDTHS, size=8)
    document.write_subheading("Method and its limits")
    for limitation in contents["limits"]:
        document.write_paragraph(limitation, size=8.5)


def write_provenance(document: Document, contents: CommonContents, snapshot_sha256: str | None) -> None:
    """Write each file with its source and hash, each chart with its source, and the hash of the report's snapshot."""
    document.write_subheading("Records and their hashes")
    file_rows = [_format_material_row(material) for material in contents["materials"]]
    if file_rows:
        document.write_table(file_rows, (1, 12, 4.5), headings=("Side", "File, as received", "Source"), size=7.5)
    chart_rows = [(chart["side"], chart["date"], chart["source"]) for chart in contents["charts"]]
    if chart_rows:
        document.write_table(chart_rows, (1, 3, 13.5), headings=("Side", "Chart of", "Source"), size=7.5)
    document.reserve_height(10)
    document.write_note(f"This report was made by {contents['program']}.", space_after=0)
    if snapshot_sha256:
        document.write_note(f"Snapshot SHA-256 {snapshot_sha256}")


def _format_material_row(material: Material) -> tuple[str, str, str]:
    description = "\n".join([material["name"], f"SHA-256 {material['sha256']}", "; ".join(material["radiographs"])])
    provenance = f"{material['source']}\nreceived {material['received']}"
    return material["side"], description.strip(), provenance
