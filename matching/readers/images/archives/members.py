"""The members of any container format, as file entries."""

import errno
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from posixpath import basename, dirname
from tempfile import TemporaryFile
from typing import IO

from matching.readers.images.archives.spool import MemberSpool
from matching.readers.images.containers import ArchiveQuota, FileEntry, list_zip_entries
from matching.readers.images.formats import FileFormat
from matching.readers.images.parsed_file import UnreadableFileError

# Resolved on demand, because these libraries are slow to import and most uploads need none of them.
_COPY_FUNCTION_BY_FORMAT = {
    FileFormat.TAR: "tar:copy_tar_members",
    FileFormat.COMPRESSED: "tar:copy_compressed_members",
    FileFormat.SEVEN_ZIP: "seven_zip:copy_members",
    FileFormat.DISC_IMAGE: "disc_image:copy_members",
    FileFormat.EMAIL: "mail:copy_mime_members",
    FileFormat.OLE: "mail:copy_outlook_members",
}
_PICTURE_DIRECTORIES = {"media", "Pictures"}  # in Office Open XML and in OpenDocument
_DRAWING_SUFFIXES = (".emf", ".wmf", ".svg", ".wdp")


@dataclass(frozen=True)
class Members:
    entries: list[FileEntry]
    origin: str = ""  # the sender and date, if the container is an e-mail


@contextmanager
def open_members(entry: FileEntry, file_format: FileFormat, quota: ArchiveQuota) -> Iterator[Members]:
    """Yield the files inside the container `entry`, and charge them to `quota`. Raise UnreadableFileError."""
    with entry.open_seekable() as stream:
        if file_format is FileFormat.ZIP:
            yield Members(list_zip_entries(stream, quota))
        elif file_format is FileFormat.OFFICE:
            yield Members(list(filter(_is_embedded_picture, list_zip_entries(stream, quota))))
        else:
            with TemporaryFile() as spool_stream:  # it has no name, so a crash leaves no patient data behind
                with closing(MemberSpool(spool_stream, quota)) as spool:
                    _copy_members(stream, entry.name, file_format, spool)
                yield Members(list_zip_entries(spool_stream, ArchiveQuota()), spool.origin)


def _copy_members(stream: IO[bytes], name: str, file_format: FileFormat, spool: MemberSpool) -> None:
    function_name = f"{__package__}.{_COPY_FUNCTION_BY_FORMAT[file_format]}"
    copy_members: Callable[[IO[bytes], str, MemberSpool], None] = resolve_name(function_name)
    try:
        copy_members(stream, name, spool)
    except UnreadableFileError:
        raise
    except Exception as error:  # the libraries raise almost every exception type on corrupt input
        if isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}:
            raise
        raise UnreadableFileError("It is damaged or cut short, so the files inside it were not read.") from None


def _is_embedded_picture(entry: FileEntry) -> bool:
    return basename(dirname(entry.name)) in _PICTURE_DIRECTORIES and not entry.name.lower().endswith(_DRAWING_SUFFIXES)
