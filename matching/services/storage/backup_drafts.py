"""Tracks the temporary file of each unfinished backup, so that an erasure can delete one left by a killed process."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from matching.services.core.errors import is_disk_full
from matching.services.storage import blob_store

POINTER_DIRECTORY = "backup-drafts"  # each file is named by a token, and contains the path of the draft


@contextmanager
def create_draft(destination: Path) -> Iterator[Path]:
    """Yield an empty private file beside `destination`, and delete it on exit unless it has been renamed."""
    token = secrets.token_hex(8)
    draft_path = destination.absolute().with_name(f".{destination.name}-{token}")
    pointer_path = f"{POINTER_DIRECTORY}/{token}"
    try:
        draft_path.touch(mode=0o600, exist_ok=False)
        _write_pointer(pointer_path, draft_path)
        yield draft_path
    finally:
        draft_path.unlink(missing_ok=True)
        default_storage.delete(pointer_path)


def delete_drafts() -> None:
    """Delete every draft on this machine. A backup that is still running notices, and starts again."""
    for token in blob_store.list_file_names(POINTER_DIRECTORY):
        pointer_path = f"{POINTER_DIRECTORY}/{token}"
        with suppress(FileNotFoundError):  # the backup has just finished, or its draft is on another machine
            with default_storage.open(pointer_path) as pointer:
                draft_path = Path(os.fsdecode(pointer.read()))
            if draft_path.name.endswith(f"-{token}"):
                draft_path.unlink()
                default_storage.delete(pointer_path)


def _write_pointer(pointer_path: str, draft_path: Path) -> None:
    try:
        default_storage.save(pointer_path, ContentFile(os.fsencode(draft_path)))
    except OSError as error:
        if not is_disk_full(error):  # a store whose disk is full must still be backed up
            raise
