"""Listing of an import source: a directory or zip that contains a directory or zip per person."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from matching.readers.images.containers import ArchiveQuota, FileEntry, list_directory_entries, list_zip_entries
from matching.readers.images.parsed_file import UnreadableFileError
from matching.services.core.errors import ServiceError


@contextmanager
def open_source(source: Path | IO[bytes] | None) -> Iterator[list[FileEntry]]:
    """Yield the file entries of `source`: a directory, a zip path, a zip stream, or None for no files."""
    if source is None:
        yield []
    elif not isinstance(source, Path):
        try:
            entries = list_zip_entries(source, ArchiveQuota())
        except UnreadableFileError as error:
            raise ServiceError(
                f"The delivery must be a folder or a zip that holds one for each person. {error}"
            ) from None
        yield entries
    elif source.is_dir():
        yield list_directory_entries(source)
    else:
        with source.open("rb") as stream, open_source(stream) as entries:
            yield entries


def write_archive(entries: list[FileEntry], stream: IO[bytes]) -> None:
    """Write `entries` to a zip. An unreadable entry is written empty, so that the import still reports it."""
    with zipfile.ZipFile(stream, "w") as archive:
        for entry in entries:
            try:
                content = entry.read()
            except UnreadableFileError:
                content = b""
            archive.writestr(entry.name, content)
