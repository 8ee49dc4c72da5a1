"""A local storage backend with atomic, durable writes."""

import glob
import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.core.files import File
from django.core.files.storage import FileSystemStorage

PARTIAL_PREFIX = ".partial-"


class DurableStorage(FileSystemStorage):
    """Writes a temporary file, syncs it and renames it. An existing file is overwritten, as on S3."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def delete(self, name: str) -> None:
        """Also delete any partial copy of `name` that a killed process left."""
        target = Path(self.path(name))
        for partial_file in target.parent.glob(f"{PARTIAL_PREFIX}{glob.escape(target.name)}-*"):
            partial_file.unlink(missing_ok=True)
        super().delete(name)

    def _save(self, name: str, content: File[bytes]) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        prefix = f"{PARTIAL_PREFIX}{target.name}-"
        with NamedTemporaryFile(dir=target.parent, prefix=prefix, delete=False) as partial_file:
            try:
                partial_file.writelines(content.chunks())
                partial_file.flush()
                os.fsync(partial_file.fileno())
            except BaseException:
                Path(partial_file.name).unlink(missing_ok=True)
                raise
        Path(partial_file.name).replace(target)
        if os.name == "posix":  # the rename is durable only after the directory is synced
            directory_descriptor = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(directory_descriptor)
            finally:
                os.close(directory_descriptor)
        return name
