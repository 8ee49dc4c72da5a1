"""A write-ahead journal for stored files whose database row is not committed yet.

A file is stored before its row, so a failure in between leaves an orphan that no query can attribute to a person.
Each such write is therefore preceded by an empty marker file, whose name holds the owner's key and the file's path.
Markers are in the file storage because writer threads use no database, and because they must survive a rollback.
"""

import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from uuid import UUID

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from matching.models import Event, EventAction
from matching.services.storage import blob_references, blob_store

MARKER_DIRECTORY = "staging"


@dataclass(frozen=True)
class Marker:
    """A journal entry: the operation `operation_id` is storing `file_path` for `owner_key`."""

    owner_key: str  # the UUID of a subject, case or incident, or the 128-bit fingerprint of a new reference
    operation_id: str
    file_path: str

    @classmethod
    def parse_name(cls, name: str) -> Self:
        owner_key, operation_id, encoded_path = name.split(".", maxsplit=2)
        return cls(owner_key, operation_id, encoded_path.replace("~", "/"))

    @property
    def path(self) -> str:
        return f"{MARKER_DIRECTORY}/{self.owner_key}.{self.operation_id}.{self.file_path.replace('/', '~')}"


class StagedWrites:
    """The files that one operation stores for one owner."""

    def __init__(self, owner_key: UUID | str) -> None:
        self._owner_key = str(owner_key)
        self._operation_id = secrets.token_hex(8)
        self._markers: set[Marker] = set()

    def add_path(self, file_path: str) -> None:
        """Write the marker for `file_path`. Call it before storing the file."""
        marker = Marker(self._owner_key, self._operation_id, file_path)
        self._markers.add(marker)
        default_storage.save(marker.path, ContentFile(b""))

    @contextmanager
    def record_writes(self) -> Iterator[None]:
        """Call `add_path` for each `BlobStore.put` that the current thread makes in the block."""
        token = blob_store.before_write.set(self.add_path)
        try:
            yield
        finally:
            blob_store.before_write.reset(token)

    def release_on_commit(self) -> None:
        """Release the markers once no transaction is open. After a rollback they remain, for erasure and `prune`."""
        markers, self._markers = self._markers, set()
        if markers:
            transaction.on_commit(lambda: release_markers(markers), robust=True)


@contextmanager
def stage_writes(owner_key: UUID | str) -> Iterator[StagedWrites]:
    """Journal the files stored in the block, and on any exit delete those that no row refers to."""
    writes = StagedWrites(owner_key)
    try:
        with writes.record_writes():
            yield writes
    finally:
        writes.release_on_commit()


def list_markers() -> list[Marker]:
    names = blob_store.list_file_names(MARKER_DIRECTORY)
    return [Marker.parse_name(name) for name in names if not name.startswith(".")]


def release_markers(markers: Collection[Marker]) -> None:
    """Delete `markers`, and their files unless a row or another marker refers to them."""
    file_paths = {marker.file_path for marker in markers}
    referenced_paths = set(filter(blob_references.is_referenced, file_paths))
    try:
        other_markers = set(list_markers()).difference(markers)
    except blob_store.ListingDeniedError:  # another operation may need an orphan, so it stays in the journal
        for marker in markers:
            if marker.file_path in referenced_paths:
                default_storage.delete(marker.path)
        return
    orphan_paths = file_paths - referenced_paths
    shared_paths = orphan_paths & {marker.file_path for marker in other_markers}
    for file_path in orphan_paths - shared_paths:
        blob_references.delete_unreferenced(file_path)
    # A marker left by an earlier, killed attempt must not make a committed file look like an orphan.
    superseded_markers = [marker for marker in other_markers if marker.file_path in referenced_paths]
    for marker in (*markers, *superseded_markers):
        default_storage.delete(marker.path)
    if shared_paths:  # two operations that fail together would otherwise each leave the file to the other
        for file_path in shared_paths - {marker.file_path for marker in list_markers()}:
            blob_references.delete_unreferenced(file_path)


def release_owners(owner_keys: Collection[str]) -> None:
    """Release every marker of `owner_keys`, including those of operations that are still running."""
    release_markers([marker for marker in list_markers() if marker.owner_key in owner_keys])


def release_erased_owners() -> None:
    """Release the markers of erased subjects, which a process may have written after the erasure and then died."""
    owner_ids = {UUID(marker.owner_key) for marker in list_markers()}
    erased_ids = Event.objects.filter(action=EventAction.ERASED, target__in=owner_ids).values_list("target", flat=True)
    if erased_keys := set(map(str, erased_ids)):
        release_owners(erased_keys)
