"""Decoding of uploaded files and storage of their bytes. It uses no database, so it can run in parallel threads."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import Any

from matching.engine.extraction import view_classifier
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate
from matching.models.intake import ExhibitKind
from matching.readers.images.containers import FileEntry
from matching.readers.images.file_reader import ADVICE_BY_KIND
from matching.readers.images.parsed_file import FileKind, FileMetadata, Film, ParsedFile, UnreadableFileError
from matching.readers.images.photographs import read_photograph
from matching.readers.images.scans import write_scan
from matching.readers.images.traversal import is_archive, read_entries
from matching.services.storage import blob_store, pixel_data

MAX_LISTED_FILES = 200  # skipped members that the note of an archive names


@dataclass(frozen=True)
class ExtractedFile:
    """A decoded file whose bytes are in the blob store, and which has no database row yet."""

    name: str
    kind: str  # a FileKind or an ExhibitKind
    note: str = ""
    sha256: str = ""  # empty if the file was not stored
    size: int = 0  # bytes
    metadata: FileMetadata = field(default_factory=FileMetadata)
    radiographs: tuple[dict[str, Any], ...] = ()  # field values for each Radiograph row, or for one photograph
    origin: str = ""  # the sender and date of the e-mail that contained the file
    in_archive: bool = False
    member_hashes: tuple[str, ...] = ()  # of an archive


def extract_files(
    entries: Iterable[FileEntry], modality: Modality | None, known_digests: Collection[str] = ()
) -> Iterator[ExtractedFile]:
    """Decode and store each of `entries`, expanding archives.

    `known_digests` are the SHA-256 digests of the owner's existing files, whose pixels are not stored again.
    """
    entries_to_decode = []
    for entry in entries:
        if is_archive(entry):
            yield from _extract_archive(entry, modality, known_digests)
        elif known_digests and compute_entry_digest(entry) in known_digests:  # a resumed import skips decoding
            yield ExtractedFile(entry.name, FileKind.UNKNOWN, sha256=blob_store.ORIGINALS.put(entry.read()))
        else:
            entries_to_decode.append(entry)
    for parsed_file in read_entries(entries_to_decode, modality):
        yield _store_file(parsed_file, known_digests)


def store_film(film: Film, part: str) -> dict[str, Any]:
    """Store the pixels of `film`, and return the field values of its Radiograph."""
    return {"part": part, "crop": {"page": film.page, "corners": film.corners}, **pixel_data.store_frames(film.pixels)}


def store_photograph(data: bytes) -> dict[str, Any] | None:
    """Store the file `data` as a photograph and return its field values, or None unless it is one still image."""
    planes = read_photograph(data)
    if planes is None:
        return None
    return {**pixel_data.store_frames(planes), "frame_count": 1, "is_photograph": True, "crop": None}


def format_part_name(page_number: int | None, film_number: int | None) -> str:
    """Return a label such as "page 2, film 1". The numbers are 1-based, and None omits one."""
    numbers = {"page": page_number, "film": film_number}
    return ", ".join(f"{label} {number}" for label, number in numbers.items() if number)


def compute_entry_digest(entry: FileEntry) -> str:
    """Return the SHA-256 hex digest of `entry`, or "" if it is unreadable, which decoding it reports."""
    try:
        return hashlib.sha256(entry.read()).hexdigest()
    except UnreadableFileError:
        return ""


def _extract_archive(
    entry: FileEntry, modality: Modality | None, known_digests: Collection[str]
) -> Iterator[ExtractedFile]:
    """Yield each member of the archive `entry`, then the archive itself, which is the original as received."""
    kind = str(ExhibitKind.ARCHIVE)
    note = "Its files are exhibits of their own."
    skipped_notes = []
    member_hashes = set()
    metadata = FileMetadata()
    for parsed_file in read_entries([entry], modality):
        is_whole_archive = parsed_file.name == entry.name
        if is_whole_archive and parsed_file.kind is FileKind.DAMAGED:
            kind = parsed_file.kind
            note = parsed_file.note
            continue
        if parsed_file.scan_files and kind != FileKind.VOLUME:  # the first study is read from the archive itself
            kind = FileKind.VOLUME
            note = "Any files in it besides the CT are exhibits of their own."
            metadata = parsed_file.metadata
            continue
        member = _store_file(parsed_file, known_digests)
        if is_whole_archive:
            yield member
            return
        yield replace(member, in_archive=True)
        member_hashes.add(member.sha256)
        if not member.sha256:
            member_name = parsed_file.name.removeprefix(f"{entry.name}/")
            skipped_notes.append(f"{member_name}: {member.note}")
    if skipped_notes:
        note = "\n".join([f"{note} Passed over ({len(skipped_notes)}):", *skipped_notes[:MAX_LISTED_FILES]])
    try:
        with entry.open_seekable() as stream:
            digest = blob_store.ORIGINALS.put(stream)
    except UnreadableFileError:  # corrupt inside an outer archive, so there are no bytes to store
        digest = ""
    yield ExtractedFile(
        entry.name, kind, note, digest, entry.size, metadata, member_hashes=tuple(sorted(member_hashes - {""}))
    )


def _store_file(parsed_file: ParsedFile, known_digests: Collection[str]) -> ExtractedFile:
    """Store the original bytes of `parsed_file` and the pixels of each radiograph in it."""
    if parsed_file.scan_files:
        return _store_scan(parsed_file)
    file = ExtractedFile(parsed_file.name, parsed_file.kind, parsed_file.note, origin=parsed_file.origin)
    if not parsed_file.data or parsed_file.kind is FileKind.IGNORED:
        return file
    digest = blob_store.ORIGINALS.put(parsed_file.data)
    file = replace(file, sha256=digest, size=len(parsed_file.data), metadata=parsed_file.metadata)
    if digest in known_digests or not (parsed_file.films or parsed_file.kind is FileKind.PHOTOGRAPH):
        return file
    estimates = [(film, view_classifier.estimate_view(film.middle_frame)) for film in parsed_file.films]
    estimates = [(film, estimate) for film, estimate in estimates if estimate.view is not View.OTHER]
    films = [film for film, _ in estimates]
    if not films:
        return _attach_photograph(file, parsed_file.data)

    is_multipage = any(film.page for film in parsed_file.films)
    film_counts_by_page = Counter(film.page for film in films)
    film_numbers_by_page = Counter[int]()
    radiographs = []
    for film, estimate in estimates:
        film_numbers_by_page[film.page] += 1
        page_number = film.page + 1 if is_multipage else None
        film_number = film_numbers_by_page[film.page] if film_counts_by_page[film.page] > 1 else None
        fields = store_film(film, format_part_name(page_number, film_number))
        radiographs.append(fields | {"orientation": _get_certain_orientation(estimate)})
    total_count = len(parsed_file.films)
    rejected_count = total_count - len(films)
    note = f"Not searched, as no radiograph was seen there: {rejected_count} of its {total_count} pages or pictures."
    return replace(file, radiographs=tuple(radiographs), note=note if rejected_count else "")


def _store_scan(parsed_file: ParsedFile) -> ExtractedFile:
    """Store the files of a CT study as one original, through a temporary file because they may not fit in memory."""
    with TemporaryFile() as stream:
        try:
            write_scan(parsed_file.scan_files, stream)
        except UnreadableFileError as error:
            return ExtractedFile(parsed_file.name, FileKind.DAMAGED, str(error))
        size = stream.tell()
        digest = blob_store.ORIGINALS.put(stream)
    return ExtractedFile(parsed_file.name, FileKind.VOLUME, sha256=digest, size=size, metadata=parsed_file.metadata)


def _attach_photograph(file: ExtractedFile, data: bytes) -> ExtractedFile:
    """Return `file`, an image without a radiograph, with its photograph or else with advice."""
    try:
        fields = store_photograph(data)
    except UnreadableFileError as error:
        return replace(file, kind=FileKind.DAMAGED, note=str(error))
    if fields is None:
        return replace(file, kind=FileKind.PHOTOGRAPH, note=ADVICE_BY_KIND[FileKind.PHOTOGRAPH])
    return replace(file, kind=FileKind.PHOTOGRAPH, note="", radiographs=(fields,))


def _get_certain_orientation(estimate: ViewEstimate) -> Orientation:
    """Return the upright orientation, without a film's half turn: one jaw upside down resembles the other jaw."""
    if estimate.view is View.FILM and estimate.upright.turns == 2:
        return replace(estimate.upright, turns=0)
    return estimate.upright
