"""Reading of one page of a written record, for display."""

from dataclasses import dataclass

from matching.engine.types.geometry import Array
from matching.readers.images import isolation
from matching.readers.images.formats import FileFormat, detect_format
from matching.readers.images.parsed_file import UnreadableFileError
from matching.readers.images.protocol import Operation

CHARACTERS_PER_PAGE = 20_000
_UTF16_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class DocumentPage:
    """One page, as `text` for a plain text file and otherwise as `pixels`."""

    page_count: int
    pixels: Array | None = None  # in the format of an item of DecodedFile.pages
    text: str = ""


def read_document_page(data: bytes, page_index: int) -> DocumentPage:
    """Return the page at the 0-based `page_index` of a PDF, scan or text file, or raise UnreadableFileError."""
    file_format = detect_format(data)
    if file_format is FileFormat.PDF:
        decoded_file = isolation.decode_in_subprocess(data, Operation.PAGE, page_index)
        return DocumentPage(decoded_file.metadata.page_count or 1, decoded_file.pages[0])
    if file_format in {FileFormat.RASTER, FileFormat.TIFF}:
        pages = isolation.decode_in_subprocess(data).pages
        _require_page(page_index, len(pages))
        return DocumentPage(len(pages), pages[page_index])
    if file_format is FileFormat.DOCUMENT:
        text = data.decode("utf-16" if data.startswith(_UTF16_BYTE_ORDER_MARKS) else "utf-8-sig", errors="replace")
        offsets = range(0, len(text), CHARACTERS_PER_PAGE)
        _require_page(page_index, len(offsets))
        offset = offsets[page_index]
        return DocumentPage(len(offsets), text=text[offset : offset + CHARACTERS_PER_PAGE])
    raise UnreadableFileError("Only a PDF, a scan or plain text can be shown here.")


def _require_page(page_index: int, page_count: int) -> None:
    if not 0 <= page_index < page_count:
        raise UnreadableFileError(f"It has no page {page_index + 1}.")
