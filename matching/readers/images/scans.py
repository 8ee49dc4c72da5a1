"""Grouping of the files of a CT or CBCT by study. Their pixels are not read here: `readers.volumes` streams them."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from posixpath import commonpath, dirname, join
from typing import IO

from matching.readers.images import isolation, limits
from matching.readers.images.containers import FileEntry, create_zip_info
from matching.readers.images.file_reader import create_failed_file, read_file
from matching.readers.images.formats import FileFormat, detect_format
from matching.readers.images.parsed_file import FileKind, FileMetadata, ParsedFile, ScanFile, UnreadableFileError
from matching.readers.images.protocol import Operation

SCAN_ARCHIVE_NAME = "slices.zip"
_CHUNK_BYTES = 1 << 20
_HEADER_BYTES = 1 << 16  # a file with a longer header is parsed whole


def create_scan_member(entry: FileEntry, metadata: FileMetadata) -> ParsedFile:
    """Return a file of kind VOLUME, which refers to `entry` instead of holding its bytes."""
    limits.check_limit(entry.size, limits.MAX_SCAN_BYTES, "bytes")
    return ParsedFile(
        entry.name, FileKind.VOLUME, metadata=metadata, scan_files=(ScanFile(entry, metadata.slice_header),)
    )


def split_slices(entries: Sequence[FileEntry]) -> tuple[list[ParsedFile], list[FileEntry]]:
    """Return the slices among `entries`, parsed from their headers alone, and the other entries.

    Raise FileTooLargeError, before reading any, if `entries` exceed MAX_SCAN_BYTES.
    """
    limits.check_limit(sum(entry.size for entry in entries), limits.MAX_SCAN_BYTES, "bytes")
    slices = []
    other_entries = []
    with isolation.DecoderSession() as session:
        for entry in entries:
            if metadata := _read_slice_metadata(entry, session):
                slices.append(create_scan_member(entry, metadata))
            else:
                other_entries.append(entry)
    return slices, other_entries


def group_scans(members: Iterable[ParsedFile]) -> Iterator[ParsedFile]:
    """Yield each reconstructed picture among `members` as a radiograph, and the rest merged by patient and study."""
    members_by_series = defaultdict(list)
    for member in members:
        header = member.metadata.slice_header
        assert header, f"Expected a slice header for {member.name}"
        study_key = (member.metadata.patient, header.study_uid or (dirname(member.name), member.metadata.taken_on))
        members_by_series[study_key, header.series_uid, header.width, header.height].append(member)
    members_by_study: dict[object, list[ParsedFile]] = defaultdict(list)
    for (study_key, *_), series_members in members_by_series.items():
        pictures = _read_pictures(series_members)
        if pictures:
            yield from pictures
        else:
            members_by_study[study_key] += series_members
    yield from map(_merge_members, members_by_study.values())


def write_scan(scan_files: Sequence[ScanFile], stream: IO[bytes]) -> None:
    """Write the one file of a scan to `stream`, or an uncompressed zip of several that depends only on them."""
    entries = [scan_file.entry for scan_file in scan_files]
    if len(entries) == 1:
        stream.writelines(_iter_chunks(entries[0]))
        return
    directory = commonpath([dirname(entry.name) for entry in entries])
    with zipfile.ZipFile(stream, "w") as archive:
        for entry in entries:
            archive.writestr(create_zip_info(entry.name.removeprefix(f"{directory}/")), entry.read())


def _read_slice_metadata(entry: FileEntry, session: isolation.DecoderSession) -> FileMetadata | None:
    """Return the metadata of `entry` if its header shows that it is a slice, else None."""
    with suppress(UnreadableFileError):  # the error is reported when the entry is parsed whole
        prefix = entry.read_prefix(_HEADER_BYTES)
        if detect_format(prefix) is FileFormat.DICOM:
            decoded_file = session.decode(prefix, Operation.SLICE_HEADER)
            if decoded_file.kind is FileKind.VOLUME:
                return decoded_file.metadata
    return None


def _iter_chunks(entry: FileEntry) -> Iterator[bytes]:
    """Yield the content of `entry`. As a generator, it cannot mistake the caller's write error for a read error."""
    with entry.open_checked() as source:
        while chunk := source.read(_CHUNK_BYTES):
            yield chunk


def _read_pictures(series_members: Sequence[ParsedFile]) -> list[ParsedFile]:
    """Return `series_members` as ordinary images if they are a few exported views of a volume, else an empty list."""
    if len(series_members) >= limits.MIN_SCAN_SLICES:
        return []
    for member in series_members:
        header = member.metadata.slice_header
        if not header or header.modality != "CT" or header.is_scout or len(header.positions) > 1:
            return []
        is_unplaced = len(series_members) == 1 and not header.has_patient_orientation
        if not header.is_reconstruction and not is_unplaced:
            return []
    return [_read_picture(member.scan_files[0].entry) for member in series_members]


def _read_picture(entry: FileEntry) -> ParsedFile:
    try:
        return read_file(entry.name, entry.read(), Operation.PICTURE)
    except UnreadableFileError as error:
        return create_failed_file(entry.name, error)


def _merge_members(members: Sequence[ParsedFile]) -> ParsedFile:
    if len(members) == 1:
        return members[0]
    directory = commonpath([dirname(member.name) for member in members])
    scan_files = tuple(member.scan_files[0] for member in members)
    return replace(members[len(members) // 2], name=join(directory, SCAN_ARCHIVE_NAME), scan_files=scan_files)
