"""An S3 storage backend. It needs the `s3` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from botocore.exceptions import ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

MAX_MEMORY_BYTES = 16 << 20  # a larger object is downloaded to a temporary file; the library's default is no limit


class SpoolingS3Storage(S3Storage):
    """Bounds the memory of a read, and reports a denied read or listing as PermissionError, as a file system does.

    Without the ListBucket permission, S3 also denies a read of an object that does not exist.
    """

    def get_default_settings(self) -> dict[str, Any]:
        return {**super().get_default_settings(), "max_memory_size": MAX_MEMORY_BYTES}

    def _open(self, name: str, mode: str = "rb") -> File[bytes]:
        with _convert_denial(name):
            return super()._open(name, mode)

    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        with _convert_denial(name):
            return super().listdir(name)


@contextmanager
def _convert_denial(name: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == HTTPStatus.FORBIDDEN:
            raise PermissionError(f"S3 denied access to {name}") from error
        raise
