"""Directories and zip archives as flat lists of file entries. A zip is never extracted to disk."""

import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO

import inflate64

from matching.readers.images import limits
from matching.readers.images.formats import HEAD_BYTES
from matching.readers.images.parsed_file import UnreadableFileError

ENCRYPTED_MESSAGE = "It is locked with a password. Unpack the archive and add its files."
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError, OverflowError)
_CENTRAL_DIRECTORY_BYTES_PER_FILE = 300  # well above the typical size of a record
_ZIP_FLAG_ENCRYPTED = 0x1
_ZIP_FLAG_UTF8 = 0x800
_ZIP_SYSTEM_UNIX = 3
_ZIP_DEFLATE64 = 9  # the method that Windows Explorer uses for large archives
_DEFLATE64_CHUNK_BYTES = 4096  # which inflate to at most 140 MB


@dataclass(frozen=True)
class FileEntry:
    """A file on disk, in memory or in an archive, which is opened on demand."""

    name: str
    size: int  # bytes
    open: Callable[[], IO[bytes]]
    seekable: bool = True  # False for an archive member, where each seek decompresses from the start

    def read_head(self) -> bytes:
        """Return the first HEAD_BYTES bytes."""
        return self.read_prefix(HEAD_BYTES)

    def read(self) -> bytes:
        """Return the whole file, or raise UnreadableFileError."""
        limits.check_limit(self.size, limits.MAX_FILE_BYTES, "bytes")
        return self.read_prefix(self.size + 1)  # bounded, because an archive may declare a false size

    def open_seekable(self) -> IO[bytes]:
        """Return a stream with cheap seeks. An archive member is loaded into memory."""
        return self.open() if self.seekable else BytesIO(self.read())

    def read_prefix(self, byte_count: int) -> bytes:
        """Return up to `byte_count` bytes from the start, or raise UnreadableFileError."""
        with self.open_checked() as stream:
            return stream.read(byte_count)

    @contextmanager
    def open_checked(self) -> Iterator[IO[bytes]]:
        """Open the file, and convert any read or decompression error in the block to UnreadableFileError."""
        try:
            with self.open() as stream:
                yield stream
        except UnreadableFileError:
            raise
        except _ZIP_ERRORS as error:
            cause = getattr(error, "strerror", None) or "damaged or cut short"
            raise UnreadableFileError(f"It could not be read ({cause}).") from None


@dataclass
class ArchiveQuota:
    """Running totals of the members and uncompressed bytes of an archive and its nested archives."""

    file_count: int = 0
    byte_count: int = 0

    def consume(self, *, file_count: int = 0, byte_count: int = 0) -> None:
        """Add to the totals, and raise FileTooLargeError if either exceeds its limit."""
        self.file_count += file_count
        self.byte_count += byte_count
        limits.check_limit(self.file_count, limits.MAX_ARCHIVE_FILES, "files")
        limits.check_limit(self.byte_count, limits.MAX_ARCHIVE_BYTES, "bytes when unpacked")


class _CentralDirectoryGuard:
    """A proxy for a zip's stream that rejects any read larger than `max_read_bytes`, unless that is None.

    ZipFile's constructor loads the whole central directory in one read, before its members can be counted.
    """

    def __init__(self, stream: IO[bytes], max_read_bytes: int) -> None:
        self._stream = stream
        self.max_read_bytes: int | None = max_read_bytes
        self.seek = stream.seek
        self.seekable = stream.seekable
        self.tell = stream.tell

    def read(self, size: int = -1, /) -> bytes:
        if self.max_read_bytes is not None:
            limits.check_limit(size, self.max_read_bytes, "bytes of file names")
        return self._stream.read(size)


def sanitize_filename(name: str) -> str:
    """Return `name` in NFC (macOS uses NFD), without the control characters and surrogates that databases reject."""
    return unicodedata.normalize("NFC", re.sub(r"[\0-\x1f\ud800-\udfff]", "\ufffd", name))


def get_natural_sort_key(name: str) -> list[tuple[int, str]]:
    """Return a case-insensitive key that sorts "frame2" before "frame10"."""
    key = []
    for digits, suffix in re.findall(r"(\d*)(\D*)", name.lower()):
        significant_digits = digits.lstrip("0")
        key.append((len(significant_digits), significant_digits + suffix))
    return key


def create_bytes_entry(name: str, data: bytes) -> FileEntry:
    return FileEntry(sanitize_filename(name), len(data), partial(BytesIO, data))


def create_file_entry(path: Path, name: str) -> FileEntry:
    size = path.stat().st_size if path.is_file() else 0
    return FileEntry(sanitize_filename(name), size, partial(_open_file, path))


def list_directory_entries(directory: Path) -> list[FileEntry]:
    """Return an entry for every file under `directory`, named by its relative path.

    A symlinked or inaccessible subdirectory gets an entry that fails to open, so that it is reported and not skipped.
    """
    paths: list[Path] = []
    walk_errors: list[OSError] = []
    for parent, directory_names, file_names in os.walk(directory, onerror=walk_errors.append):
        paths += [Path(parent, name) for name in file_names]
        paths += [Path(parent, name) for name in directory_names if Path(parent, name).is_symlink()]
    paths += [Path(error.filename) for error in walk_errors]
    return [create_file_entry(path, path.relative_to(directory).as_posix()) for path in paths]


def list_zip_entries(stream: IO[bytes], quota: ArchiveQuota) -> list[FileEntry]:
    """Return an entry for each file in a zip, and charge them to `quota`. They are readable while `stream` is open."""
    archive = _open_archive(stream)
    members = [member for member in archive.infolist() if not member.filename.endswith(("/", "\\"))]
    quota.consume(file_count=len(members), byte_count=sum(member.file_size for member in members))
    return [
        FileEntry(_decode_member_name(member), member.file_size, partial(_open_member, archive, member), seekable=False)
        for member in members
    ]


def create_deterministic_zip(files: list[tuple[str, bytes]]) -> bytes:
    """Return an uncompressed zip of (name, data) pairs. Its hash depends only on `files`, not on time or platform."""
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files:
            archive.writestr(create_zip_info(name), data)
    return buffer.getvalue()


def create_zip_info(name: str) -> zipfile.ZipInfo:
    """Return the header of an uncompressed member, with a fixed time and platform."""
    member = zipfile.ZipInfo(name)
    member.create_system = _ZIP_SYSTEM_UNIX
    return member


def _open_file(path: Path) -> IO[bytes]:
    if path.exists() and not path.is_file():
        raise UnreadableFileError("It is not an ordinary file, or is a folder that is linked or may not be entered.")
    return path.open("rb")


def _open_archive(stream: IO[bytes]) -> zipfile.ZipFile:
    guard = _CentralDirectoryGuard(stream, limits.MAX_ARCHIVE_FILES * _CENTRAL_DIRECTORY_BYTES_PER_FILE)
    try:
        archive = zipfile.ZipFile(guard)
    except UnreadableFileError:
        raise
    except _ZIP_ERRORS:
        raise UnreadableFileError("The zip archive is damaged or cut short.") from None
    guard.max_read_bytes = None  # reads of members are limited by FileEntry.read
    return archive


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _ZIP_FLAG_ENCRYPTED:
        raise UnreadableFileError(ENCRYPTED_MESSAGE)
    if member.compress_type == _ZIP_DEFLATE64:
        return _inflate64_member(archive, member)
    # zipfile does not bound the decompressed size of one read for bzip2 or LZMA.
    if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise UnreadableFileError("It is compressed in an unusual way. Unzip the archive and add its files.")
    return archive.open(member)


def _inflate64_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """Return the content of a Deflate64 `member`, which zipfile cannot decompress, as an in-memory stream."""
    limits.check_limit(member.file_size, limits.MAX_FILE_BYTES, "bytes")
    raw_member = copy(member)
    raw_member.compress_type = zipfile.ZIP_STORED
    raw_member.file_size = member.compress_size
    del raw_member.CRC  # it is that of the decompressed content, and is checked below
    inflater = inflate64.Inflater()
    content = bytearray()
    with archive.open(raw_member) as stream:
        while len(content) <= member.file_size and (chunk := stream.read(_DEFLATE64_CHUNK_BYTES)):
            content += inflater.inflate(chunk)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile
    return BytesIO(content)


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    """Return the member's sanitised relative path, without "." or ".." components."""
    name = member.filename
    if not member.flag_bits & _ZIP_FLAG_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()  # macOS writes UTF-8 without setting the flag
    components = [component for component in re.split(r"[/\\]", name) if component not in {"", ".", ".."}]
    return sanitize_filename("/".join(components)) or "unnamed"
