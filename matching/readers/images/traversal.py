"""Lazy traversal of files, directories and archives, which keeps one parsed file or series in memory at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from posixpath import dirname, join

from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Array
from matching.readers.images import isolation, limits, scans, series
from matching.readers.images.archives.members import open_members
from matching.readers.images.containers import (
    ArchiveQuota,
    FileEntry,
    create_bytes_entry,
    create_file_entry,
    get_natural_sort_key,
    list_directory_entries,
)
from matching.readers.images.file_reader import create_failed_file, read_file
from matching.readers.images.formats import (
    COMPOUND_DOCUMENT_FORMATS,
    CONTAINER_FORMATS,
    DECODABLE_FORMATS,
    FileFormat,
    detect_format,
)
from matching.readers.images.ignored_files import get_ignore_reason
from matching.readers.images.parsed_file import (
    FileKind,
    FileMetadata,
    FileTooLargeError,
    ParsedFile,
    UnreadableFileError,
)
from matching.readers.images.protocol import Operation


def read_path(path: Path, modality: Modality | None = None) -> Iterator[ParsedFile]:
    """Parse a file, a zip or one person's directory. An unreadable file yields a result with a note, and never raises.

    A subdirectory or zip of angiogram frames is merged into one cine run for each DICOM series. Frames directly in
    `path` are merged only if they share a series. If `modality` is None, the view classifier decides whether images are
    angiogram frames.
    """
    entries = list_directory_entries(path) if path.is_dir() else [create_file_entry(path, path.name)]
    return read_entries(entries, modality)


def read_bytes(name: str, data: bytes, modality: Modality | None = None) -> Iterator[ParsedFile]:
    """Parse an in-memory file or zip, as `read_path` does."""
    return read_entries([create_bytes_entry(name, data)], modality)


def read_entries(entries: Iterable[FileEntry], modality: Modality | None = None) -> Iterator[ParsedFile]:
    """Parse `entries`, as `read_path` does for the files in a directory."""
    return _read_tree(entries, modality, depth=0, quota=None)


def read_pages(data: bytes) -> tuple[Array, ...]:
    """Return the uncropped pages of `ParsedFile.data`, or raise UnreadableFileError.

    `crop_film` reproduces any of the file's films from these pages.
    """
    file_format = detect_format(data)
    if file_format is FileFormat.ZIP:
        return (series.read_merged_frames(data),)
    if file_format not in DECODABLE_FORMATS:
        return ()
    decoded_file = isolation.decode_in_subprocess(data)
    if decoded_file.kind is FileKind.VOLUME:
        decoded_file = isolation.decode_in_subprocess(data, Operation.PICTURE)
    return decoded_file.pages


def is_archive(entry: FileEntry) -> bool:
    """Return whether `entry` is a readable container, such as a zip or an e-mail, that is not ignored."""
    try:
        file_format = detect_format(entry.read_head())
    except UnreadableFileError:
        return False  # the error is reported when the entry is parsed
    return file_format in CONTAINER_FORMATS and not get_ignore_reason(entry.name, file_format)


def _read_tree(
    entries: Iterable[FileEntry], modality: Modality | None, depth: int, quota: ArchiveQuota | None
) -> Iterator[ParsedFile]:
    """Parse `entries`, which are inside `depth` nested archives. `quota` is None if `depth` is 0."""
    images_by_directory: defaultdict[str, list[FileEntry]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: get_natural_sort_key(entry.name)):
        try:
            file_format = detect_format(entry.read_head())
            if ignore_reason := get_ignore_reason(entry.name, file_format):
                yield ParsedFile(entry.name, FileKind.IGNORED, note=ignore_reason)
            elif file_format is FileFormat.VOLUME:
                yield scans.create_scan_member(entry, FileMetadata())
            elif file_format in CONTAINER_FORMATS:
                yield from _read_archive(entry, file_format, modality, depth + 1, quota or ArchiveQuota())
            elif file_format in DECODABLE_FORMATS:
                images_by_directory[dirname(entry.name)].append(entry)
            else:
                yield _read_entry(entry)
        except UnreadableFileError as error:
            yield create_failed_file(entry.name, error)
    scan_members = []
    for directory, image_entries in images_by_directory.items():
        for parsed_file in _read_images(directory, image_entries, modality):
            if parsed_file.kind is FileKind.VOLUME:
                scan_members.append(parsed_file)
            else:
                yield parsed_file
    yield from scans.group_scans(scan_members)


def _read_archive(
    entry: FileEntry, file_format: FileFormat, modality: Modality | None, depth: int, quota: ArchiveQuota
) -> Iterator[ParsedFile]:
    """Parse the files inside `entry`. A document that has none is parsed as one file."""
    limits.check_limit(depth, limits.MAX_ARCHIVE_DEPTH, "levels of archives")
    with open_members(entry, file_format, quota) as members:
        member_entries = [replace(member, name=join(entry.name, member.name)) for member in members.entries]
        if member_entries:
            for parsed_file in _read_tree(member_entries, modality, depth, quota):
                yield replace(parsed_file, origin=members.origin or parsed_file.origin)
        elif file_format in COMPOUND_DOCUMENT_FORMATS:
            yield _read_entry(entry)
        else:
            raise UnreadableFileError("The archive is empty.")


def _read_images(directory: str, entries: list[FileEntry], modality: Modality | None) -> Iterator[ParsedFile]:
    """Parse the images in one directory, and merge them if they form a series. The top level is `directory` ""."""
    middle_entry = entries[len(entries) // 2]  # in a cine run, the contrast agent has reached the arteries by then
    sample = _read_entry(middle_entry)
    if sample.kind is FileKind.VOLUME and len(entries) > 1:
        return _read_slices(directory, entries)
    parsed_files = (sample if entry is middle_entry else _read_entry(entry) for entry in entries)
    can_merge = len(entries) > 1 and (directory or sample.metadata.series_uid)
    if can_merge and series.is_series_member(sample, modality):
        return series.merge_series(directory, sample, parsed_files)
    return parsed_files


def _read_slices(directory: str, entries: list[FileEntry]) -> Iterator[ParsedFile]:
    """Parse the images in a directory of slices, reading only the header of each slice."""
    try:
        slices, other_entries = scans.split_slices(entries)
    except FileTooLargeError as error:
        yield create_failed_file(join(directory, scans.SCAN_ARCHIVE_NAME), error)
        return
    yield from slices
    yield from map(_read_entry, other_entries)


def _read_entry(entry: FileEntry) -> ParsedFile:
    try:
        parsed_file = read_file(entry.name, entry.read())
        if parsed_file.kind is FileKind.VOLUME:
            return scans.create_scan_member(entry, parsed_file.metadata)
        return parsed_file
    except UnreadableFileError as error:
        return create_failed_file(entry.name, error)
