"""Content-addressed file storage, keyed by SHA-256, on Django's storage API."""

import hashlib
import io
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from matching.services.core.errors import ServiceError

CHUNK_SIZE_BYTES = 1 << 20

# Called with the storage path before each BlobStore.put. The staging module sets it.
before_write: ContextVar[Callable[[str], None] | None] = ContextVar("before_write", default=None)


class CorruptBlobError(ServiceError):
    """A blob is missing, or its content does not match its digest."""


class ListingDeniedError(ServiceError):
    """The storage does not allow its files to be listed."""


def compute_digest(content: IO[bytes]) -> str:
    """Return the hexadecimal SHA-256 of the whole stream `content`."""
    digest = hashlib.sha256()
    for chunk in File(content).chunks(CHUNK_SIZE_BYTES):
        digest.update(chunk)
    return digest.hexdigest()


def list_file_names(directory: str) -> list[str]:
    """Return the names of the files directly in a storage `directory`, which need not exist."""
    try:
        return default_storage.listdir(directory)[1]
    except FileNotFoundError:
        return []
    except PermissionError:
        raise ListingDeniedError("This needs to list the stored files. On S3, grant s3:ListBucket.") from None


@dataclass(frozen=True)
class BlobStore:
    """The blobs under the storage directory `name`."""

    name: str

    def get_path(self, digest: str) -> str:
        return f"{self.name}/{digest[:2]}/{digest}"

    def put(self, content: bytes | IO[bytes]) -> str:
        """Store `content` and return its digest. Call it in `staging.stage_writes`, before saving the row."""
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        digest = compute_digest(stream)
        if callback := before_write.get():
            callback(self.get_path(digest))
        try:
            is_stored = self.is_intact(digest)  # storing the content again repairs a corrupt blob
        except PermissionError:  # S3's answer for a missing object if the bucket may not be listed
            is_stored = False
        if not is_stored:
            stream.seek(0)
            default_storage.save(self.get_path(digest), File(stream))
        return digest

    def open(self, digest: str) -> File[bytes]:
        """Open the blob without verifying it. Raise CorruptBlobError if it is missing."""
        try:
            return default_storage.open(self.get_path(digest))
        except FileNotFoundError:
            raise CorruptBlobError(f"The stored file {self.get_path(digest)} is missing.") from None

    def read(self, digest: str) -> bytes:
        """Return the blob's content. Raise CorruptBlobError if it is missing or does not match `digest`."""
        with self.open(digest) as file:
            content = file.read()
        if hashlib.sha256(content).hexdigest() != digest:
            raise CorruptBlobError(f"The stored file {self.get_path(digest)} no longer matches its hash.")
        return content

    def is_intact(self, digest: str) -> bool:
        """Return whether the blob exists and matches `digest`."""
        try:
            with self.open(digest) as file:
                return compute_digest(file) == digest
        except CorruptBlobError:
            return False

    def delete(self, digest: str) -> None:
        default_storage.delete(self.get_path(digest))


ORIGINALS = BlobStore("originals")  # exhibits, as received
PIXELS = BlobStore("pixels")  # radiographs, decoded
VOXELS = BlobStore("voxels")  # the jaws in CT scans, decoded
FEATURES = BlobStore("features")  # feature templates, serialized
REPORTS = BlobStore("reports")  # signed PDFs
EXAMINATIONS = BlobStore("examinations")  # signed PDFs of postmortem examinations
