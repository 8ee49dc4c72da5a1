"""7z archives."""

from io import BufferedReader, RawIOBase
from typing import IO, cast

import py7zr
from py7zr.io import NullIO, WriterFactory

from matching.readers.images.archives.spool import MemberSpool
from matching.readers.images.containers import ENCRYPTED_MESSAGE
from matching.readers.images.parsed_file import UnreadableFileError


class _SpoolWriter(NullIO, WriterFactory):
    """Receives the members from py7zr, which extracts them one after another if its source is a stream."""

    def __init__(self, spool: MemberSpool) -> None:
        self._spool = spool

    def create(self, filename: str) -> "_SpoolWriter":
        self._spool.start_member(filename)
        return self

    def write(self, data: bytes | bytearray) -> int:
        return self._spool.write(data)


def copy_members(stream: IO[bytes], name: str, spool: MemberSpool) -> None:
    try:
        with py7zr.SevenZipFile(BufferedReader(cast(RawIOBase, stream))) as archive:
            archive.extractall(factory=_SpoolWriter(spool))
    except py7zr.PasswordRequired:
        raise UnreadableFileError(ENCRYPTED_MESSAGE) from None
