"""Detection and deletion of stored files that no database row refers to."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import PurePosixPath

from django.core.files.storage import default_storage
from django.utils import timezone

from dentweb.storage import PARTIAL_PREFIX
from matching.models import Event
from matching.services.core.errors import ServiceError
from matching.services.storage import blob_references, blob_store, staging

MIN_AGE = timedelta(days=1)  # a newer file may belong to an uncommitted transaction


@dataclass
class OrphanFiles:
    """Paths of unreferenced files. Not all are safe to delete, because the database may be older than the files."""

    disposable: list[str] = field(default_factory=list)  # recomputable, partial, or journalled as never committed
    unknown: list[str] = field(default_factory=list)  # may belong to another copy of the database
    expired_markers: list[staging.Marker] = field(default_factory=list)


def find_orphan_files() -> OrphanFiles:
    """Return the unreferenced files that are older than MIN_AGE."""
    if not Event.objects.exists():
        raise ServiceError("This database is empty, so every file would look unused. Is it the right one?")
    markers = set(staging.list_markers())
    orphans = OrphanFiles(expired_markers=[marker for marker in markers if _is_expired(marker.path)])
    uncommitted_paths = {marker.file_path for marker in orphans.expired_markers}
    paths_in_use = {marker.file_path for marker in markers.difference(orphans.expired_markers)}
    paths_in_use.update(blob_references.iter_referenced_paths())
    for directory in (*blob_references.REFERENCES_BY_STORE, "imports"):
        for path in _iter_paths(directory):
            if path in paths_in_use or not _is_expired(path):
                continue
            is_partial = PurePosixPath(path).name.startswith(PARTIAL_PREFIX)
            if is_partial or directory == blob_store.FEATURES.name or path in uncommitted_paths:
                orphans.disposable.append(path)
            else:
                orphans.unknown.append(path)
    return orphans


def delete_orphan_files(orphans: OrphanFiles, *, include_unknown: bool) -> None:
    """Delete the disposable files, and the unknown ones if `include_unknown`, unless a row now refers to them."""
    for path in orphans.disposable + (orphans.unknown if include_unknown else []):
        blob_references.delete_unreferenced(path)
    staging.release_markers(orphans.expired_markers)


def _is_expired(path: str) -> bool:
    try:
        return default_storage.get_modified_time(path) < timezone.now() - MIN_AGE
    except FileNotFoundError:  # deleted since it was listed
        return False


def _iter_paths(directory: str) -> Iterator[str]:
    with suppress(FileNotFoundError):  # the directory is created by the first write
        subdirectories, names = default_storage.listdir(directory)
        yield from (f"{directory}/{name}" for name in names)
        for subdirectory in subdirectories:
            yield from _iter_paths(f"{directory}/{subdirectory}")
