"""A temporary zip that gives random access to the members of a container that can be read only in sequence."""

import zipfile
from pathlib import PurePosixPath
from typing import IO

from matching.readers.images.containers import ArchiveQuota, sanitize_filename

_CHUNK_BYTES = 1 << 20


class MemberSpool:
    """Writes members one after another to an uncompressed zip in `stream`, and charges them to `quota`."""

    def __init__(self, stream: IO[bytes], quota: ArchiveQuota) -> None:
        self.origin = ""  # the sender and date, if the container is an e-mail
        self._archive = zipfile.ZipFile(stream, "w")
        self._quota = quota
        self._member: IO[bytes] | None = None

    def start_member(self, name: str) -> None:
        """End the current member and start the next. A `name` that is already in use gets a numbered suffix."""
        self._close_member()
        self._quota.consume(file_count=1)
        name = sanitize_filename(name) or "unnamed"
        if name in self._archive.NameToInfo:
            path = PurePosixPath(name)
            name = f"{path.parent / path.stem} ({len(self._archive.filelist) + 1}){path.suffix}"
        self._member = self._archive.open(name, "w", force_zip64=True)

    def write(self, chunk: bytes | bytearray) -> int:
        """Append `chunk` to the current member."""
        assert self._member
        self._quota.consume(byte_count=len(chunk))
        return self._member.write(chunk)

    def add_stream(self, name: str, source: IO[bytes]) -> None:
        self.start_member(name)
        while chunk := source.read(_CHUNK_BYTES):
            self.write(chunk)

    def add_bytes(self, name: str, content: bytes) -> None:
        self.start_member(name)
        self.write(content)

    def close(self) -> None:
        self._close_member()
        self._archive.close()

    def _close_member(self) -> None:
        if self._member:
            self._member.close()
