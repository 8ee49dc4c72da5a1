"""Parsing of a single file into its films, or into a note that explains why it has none."""

from pathlib import PurePosixPath

import numpy as np

from matching.engine.extraction import view_classifier
from matching.engine.types.enums import View
from matching.readers.images import isolation
from matching.readers.images.formats import COMPOUND_DOCUMENT_FORMATS, DECODABLE_FORMATS, FileFormat, detect_format
from matching.readers.images.parsed_file import (
    DecodedFile,
    FileKind,
    FileTooLargeError,
    Film,
    ParsedFile,
    UnreadableFileError,
)
from matching.readers.images.protocol import Operation
from matching.readers.images.sheets import crop_film, find_films
from matching.readers.images.tones import set_levels

ADVICE_BY_KIND = {
    FileKind.DOCUMENT: "Written records are not searched. Chart what they say, and ask the dentist for the "
    "radiographs.",
    FileKind.PHOTOGRAPH: "No radiograph was found in this image. Ask the dentist for the radiographs as DICOM, "
    "or for the films themselves.",
    FileKind.SURFACE_SCAN: "This is a 3D surface scan of teeth or a cast, which is not searched. Ask the dentist "
    "for the radiographs.",
    FileKind.UNOPENED_ARCHIVE: "Dentweb cannot open this kind of archive. Unpack it and add its files.",
    FileKind.UNKNOWN: "Dentweb cannot read this format, which may be a sensor maker's own. Ask the dentist to export "
    "the radiographs from their imaging program as DICOM, TIFF or PNG, at full size.",
    FileKind.IGNORED: "The disc's index.",
}
_KIND_BY_FORMAT = {
    FileFormat.DOCUMENT: FileKind.DOCUMENT,
    FileFormat.SURFACE_SCAN: FileKind.SURFACE_SCAN,
    FileFormat.UNSUPPORTED_ARCHIVE: FileKind.UNOPENED_ARCHIVE,
    **dict.fromkeys(COMPOUND_DOCUMENT_FORMATS, FileKind.DOCUMENT),
}
_STL_HEADER_BYTES = 84  # which end with the triangle count
_STL_TRIANGLE_BYTES = 50
MIN_IMAGE_SIDE_PX = 48  # a smaller image is assumed to be an icon
_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff", ".heic", ".dcm", ".pdf", ".zip"}


def read_file(name: str, data: bytes, operation: Operation = Operation.FILE) -> ParsedFile:
    """Parse any file except an archive. A decoding error is reported in the result, not raised."""
    try:
        decoded_file = _decode_by_format(name, data, operation)
    except UnreadableFileError as error:
        return create_failed_file(name, error, data)
    kind = decoded_file.kind
    films = []
    if kind in {FileKind.IMAGE, FileKind.PHOTOGRAPH}:
        films = extract_films(decoded_file)
        if kind is FileKind.PHOTOGRAPH:  # a colour photograph counts only if a film was detected within it
            films = [film for film in films if film.corners]
        kind = FileKind.IMAGE if films else FileKind.PHOTOGRAPH
    return ParsedFile(name, kind, data, tuple(films), decoded_file.metadata, ADVICE_BY_KIND.get(kind, ""))


def create_failed_file(name: str, error: UnreadableFileError, data: bytes = b"") -> ParsedFile:
    """Return the ParsedFile that reports `error`. `data` is discarded if the file is too large."""
    if isinstance(error, FileTooLargeError):
        return ParsedFile(name, FileKind.TOO_LARGE, note=str(error))
    return ParsedFile(name, FileKind.DAMAGED, data, note=str(error))


def extract_films(decoded_file: DecodedFile) -> list[Film]:
    """Return the films detected on each page. A cine run, or a page with no detection, is one film."""
    if _is_cine_stack(decoded_file):
        return [Film(np.concatenate(decoded_file.pages))]
    films = []
    for page_index, page in enumerate(decoded_file.pages):
        frame_count, height, width = page.shape
        if min(height, width) < MIN_IMAGE_SIDE_PX:
            continue
        has_background = decoded_file.metadata.has_background
        film_corners = find_films(set_levels(page[0]), has_background=has_background) if frame_count == 1 else []
        if film_corners:
            films += [Film(crop_film(page, corners), page_index, corners) for corners in film_corners]
        else:
            films.append(Film(page, page_index))
    return films


def _decode_by_format(name: str, data: bytes, operation: Operation) -> DecodedFile:
    if not data:
        raise UnreadableFileError("The file is empty.")
    file_format = detect_format(data)
    if file_format in DECODABLE_FORMATS:
        return isolation.decode_in_subprocess(data, operation)
    suffix = PurePosixPath(name).suffix.lower()
    if suffix in _IMAGE_SUFFIXES:
        raise UnreadableFileError(f"It is named {suffix}, but does not begin like any image. It is probably damaged.")
    if _is_binary_stl(data):
        return DecodedFile(FileKind.SURFACE_SCAN)
    return DecodedFile(_KIND_BY_FORMAT.get(file_format, FileKind.UNKNOWN))


def _is_binary_stl(data: bytes) -> bool:
    """Return whether the length of `data` agrees with its triangle count, since the format has no signature."""
    triangle_count = int.from_bytes(data[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    return triangle_count > 0 and len(data) == _STL_HEADER_BYTES + triangle_count * _STL_TRIANGLE_BYTES


def _is_cine_stack(decoded_file: DecodedFile) -> bool:
    """Return whether the pages of `decoded_file` are the frames of one angiogram, as in a TIFF stack."""
    pages = decoded_file.pages
    page_formats = {(page.shape, page.dtype) for page in pages}
    if len(pages) < 2 or len(page_formats) > 1 or decoded_file.metadata.has_background:
        return False
    return view_classifier.estimate_view(Film(pages[len(pages) // 2]).middle_frame).view is View.ANGIOGRAM
