"""The two PDF reports, as sequences of sections."""

from collections.abc import Iterable

from PIL.Image import Image as PilImage

from matching.engine.charts.notation import Notation
from matching.reports.contents import CommonContents, ExaminationContents, ReportContents
from matching.reports.document import Document
from matching.reports.figure_images import FigureImages
from matching.reports.sections import appendix, dentition, figures, letter

PREVIEW_WATERMARK = "PREVIEW, NOT SIGNED"


def render_report_pdf(
    contents: ReportContents,
    pair_images: Iterable[FigureImages],
    single_images: Iterable[PilImage],
    *,
    snapshot_sha256: str | None,
) -> bytes:
    """Return a comparison's report, or its watermarked preview if `snapshot_sha256` is None.

    `pair_images` and `single_images` have one item for each of `contents["pairs"]` and `contents["images"]`.
    """
    notation = Notation(contents["notation"])
    document = _create_document(contents, is_preview=snapshot_sha256 is None)
    letter.write_opening(document, contents, "Forensic comparison report")
    letter.write_opinion(document, contents)
    letter.write_facts(document, "The remains (postmortem, PM)", contents["case"])
    letter.write_facts(document, "The person (antemortem, AM)", contents["subject"])
    letter.write_records(document, contents)
    letter.write_reasoning(document, contents)
    letter.write_declaration(document, contents["declaration"], contents["signers"])
    dentition.write_charts(document, contents["charts"], notation)
    dentition.write_comparison_table(document, contents["rows"], notation)
    dentition.write_mouth_table(document, contents["charts"])
    figures.write_pairs(document, contents["pairs"], pair_images)
    figures.write_images(document, contents["images"], single_images, first_number=len(contents["pairs"]) + 1)
    appendix.start_appendix(document)
    appendix.write_history(document, contents)
    appendix.write_opened_images(document, contents)
    appendix.write_method(document, contents)
    appendix.write_provenance(document, contents, snapshot_sha256)
    return bytes(document.output())


def render_examination_pdf(
    contents: ExaminationContents, images: Iterable[PilImage], *, snapshot_sha256: str | None
) -> bytes:
    """Return a postmortem examination's report, or its watermarked preview if `snapshot_sha256` is None."""
    notation = Notation(contents["notation"])
    document = _create_document(contents, is_preview=snapshot_sha256 is None)
    letter.write_opening(document, contents, "Postmortem dental examination report")
    letter.write_facts(document, "The remains", contents["case"])
    letter.write_records(document, contents)
    letter.write_findings(document, contents["findings"])
    letter.write_declaration(document, contents["declaration"], contents["signers"])
    dentition.write_charts(document, contents["charts"], notation)
    dentition.write_findings_table(document, contents["charts"], notation)
    figures.write_images(document, contents["images"], images, first_number=1)
    appendix.start_appendix(document)
    appendix.write_provenance(document, contents, snapshot_sha256)
    return bytes(document.output())


def _create_document(contents: CommonContents, *, is_preview: bool) -> Document:
    edition = "preview" if is_preview else f"version {contents['version']}"
    title = f"{contents['title']}, {edition}"
    document = Document(
        footer_text=title, paper=contents["office"]["paper"], watermark=PREVIEW_WATERMARK if is_preview else ""
    )
    document.set_title(title)
    document.set_creator(contents["program"])
    return document
