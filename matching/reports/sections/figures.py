"""The figures of a report: pairs of a PM and an AM image, then single images."""

from collections.abc import Iterable
from itertools import islice

from PIL.Image import Image as PilImage

from matching.reports.contents import ImageEntry, ImagePairEntry
from matching.reports.document import CAPTION_HEIGHT_MM, Document
from matching.reports.figure_images import FigureImages

_MAX_ROW_ASPECT_RATIO = 3.4  # the sum over two images, above which each gets a row of its own
_MAX_TRIPLE_ASPECT_RATIO = 3.0  # the sum over a pair and its overlay, up to which all three share a row
_MAX_IMAGE_HEIGHT_MM = 95
_MAX_PAIR_HEIGHT_MM = 85
_OVERLAY_HEIGHT_MM = 36
_DESCRIPTION_HEIGHT_MM = 22
_TITLE_HEIGHT_MM = 7
_OVERLAY_LEGEND = "In an overlay, grey agrees; orange is denser on PM and blue on AM. Orange lines are the PM outlines."
_POINTS_LEGEND = "Each point of concordance is the finding of the signer named with it."

ImageRow = list[tuple[PilImage, str]]  # images and their captions


def write_pairs(document: Document, pairs: list[ImagePairEntry], figures: Iterable[FigureImages]) -> None:
    for number, (pair, figure) in enumerate(zip(pairs, figures, strict=True), 1):
        rows, side_overlay = _arrange_pair(figure)
        row_heights = [document.measure_image_row(row, _MAX_PAIR_HEIGHT_MM) + CAPTION_HEIGHT_MM for row in rows]
        description_height = _OVERLAY_HEIGHT_MM if side_overlay else _DESCRIPTION_HEIGHT_MM
        figure_height = _TITLE_HEIGHT_MM + sum(row_heights) + description_height
        if number == 1:
            document.write_heading("Images compared", min_height=figure_height + 26)
            has_points = any(listed_pair["points"] for listed_pair in pairs)
            document.write_note(f"{_OVERLAY_LEGEND} {_POINTS_LEGEND}" if has_points else _OVERLAY_LEGEND)
        document.reserve_height(figure_height)
        document.write_paragraph(f"Figure {number}. {pair['title']}", size=10.5, space_after=1)
        for row in rows:
            document.write_image_row(row, max_height=_MAX_PAIR_HEIGHT_MM)
        _write_pair_description(document, pair, side_overlay)


def write_images(
    document: Document, entries: list[ImageEntry], images: Iterable[PilImage], *, first_number: int
) -> None:
    """Write the images two to a row, numbered from `first_number`."""
    numbered_images = enumerate(zip(entries, images, strict=True), first_number)
    is_first_row = True
    while batch := list(islice(numbered_images, 2)):
        for row in _arrange_rows([(image, f"Figure {number}") for number, (_, image) in batch]):
            if is_first_row:
                row_height = document.measure_image_row(row, _MAX_IMAGE_HEIGHT_MM)
                document.write_heading(_get_images_heading(entries), min_height=row_height + 34)
                is_first_row = False
            document.write_image_row(row, max_height=_MAX_IMAGE_HEIGHT_MM, reserve_below=10)
        captions = [f"Figure {number}. {entry['side']}: {entry['caption']}" for number, (entry, _) in batch]
        document.write_paragraph("\n".join(captions), size=8.5, space_after=4)


def _get_images_heading(entries: list[ImageEntry]) -> str:
    kinds = {"photographs" if entry["is_photograph"] else "radiographs" for entry in entries}
    return " and ".join(sorted(kinds, reverse=True)).capitalize()


def _arrange_pair(figure: FigureImages) -> tuple[list[ImageRow], PilImage | None]:
    """Return the rows of `figure`, and its overlay if that is left to go beside the description."""
    images = [(figure.pm, "PM, as received"), (figure.am, "AM")]
    if figure.overlay:
        triple = [*images, (figure.overlay, "Overlaid")]
        if _sum_aspect_ratios(triple) <= _MAX_TRIPLE_ASPECT_RATIO:
            return [triple], None
    return _arrange_rows(images), figure.overlay


def _arrange_rows(images: ImageRow) -> list[ImageRow]:
    """Return `images` in one row, or in a row each if they would be too small in one."""
    return [[image] for image in images] if _sum_aspect_ratios(images) > _MAX_ROW_ASPECT_RATIO else [images]


def _sum_aspect_ratios(images: ImageRow) -> float:
    return sum(image.width / image.height for image, _ in images)


def _write_pair_description(document: Document, pair: ImagePairEntry, overlay: PilImage | None) -> None:
    description = "\n".join([f"PM: {pair['pm']}", f"AM: {pair['am']}", *pair["remarks"]])
    if overlay:
        document.write_image_with_text(overlay, description, alt_text="Overlay", max_height=_OVERLAY_HEIGHT_MM)
    else:
        document.write_paragraph(description, size=8.5)
    for point in pair["points"]:
        note = point["note"] or "No note."
        text = f"Point of concordance {point['label']}: {note} ({point['by']})"
        document.write_paragraph(text, size=8.5, space_after=0.5)
    document.ln(2)
