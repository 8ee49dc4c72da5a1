"""Tar archives, and files compressed with gzip, bzip2 or xz."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from matching.readers.images.archives.spool import MemberSpool
from matching.readers.images.formats import HEAD_BYTES, FileFormat, detect_format

_OPENER_BY_FIRST_BYTE: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f": gzip.open,
    b"B": bz2.open,
    b"\xfd": lzma.open,
}


def copy_tar_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    """Copy the regular files. Links and devices have no content of their own."""
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isreg() and (source := archive.extractfile(member)):
                spool.add_stream(member.name, source)


def copy_compressed_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    """Copy the members of a compressed tar, or else the one compressed file, named without the last suffix."""
    open_decompressed = _OPENER_BY_FIRST_BYTE[stream.read(1)]
    stream.seek(0)
    with open_decompressed(stream) as content:
        content_format = detect_format(content.read(HEAD_BYTES))
        content.seek(0)
        if content_format is FileFormat.TAR:
            copy_tar_members(content, name, spool)
        else:
            spool.add_stream(PurePosixPath(name).stem, content)
