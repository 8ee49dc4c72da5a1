"""Maps blobs to the rows that reference them. A blob may be shared, and is deleted with its last reference."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet

from matching.models import Analysis, CtScan, ExaminationReport, Exhibit, Import, Radiograph, Snapshot
from matching.services.core.errors import ConflictError
from matching.services.storage import blob_store


@dataclass(frozen=True)
class BlobReference:
    """A database `column` whose values are digests in `store`."""

    store: blob_store.BlobStore
    column: str
    get_rows: Callable[[], QuerySet[Any]]  # returns the rows whose blobs must be retained

    def list_digests(self, rows: QuerySet[Any] | None = None) -> list[str]:
        """Return the sorted, distinct digests in `rows`, which defaults to all referencing rows."""
        rows = self.get_rows() if rows is None else rows
        return list(rows.order_by(self.column).values_list(self.column, flat=True).distinct())

    def get_referencing_rows(self, digest: str) -> QuerySet[Any]:
        return self.get_rows().filter(**{self.column: digest})

    def delete_unreferenced(self, digests: Iterable[str]) -> None:
        """Delete each blob in `digests` that no row references."""
        for digest in digests:
            if not self.get_referencing_rows(digest).exists():
                self.store.delete(digest)


ORIGINALS = BlobReference(blob_store.ORIGINALS, "sha256", Exhibit.objects.all)
PIXELS = BlobReference(blob_store.PIXELS, "pixels", Radiograph.objects.all)
VOXELS = BlobReference(blob_store.VOXELS, "voxels", lambda: CtScan.objects.exclude(voxels=""))
# Only a current analysis needs its feature file: a superseded one is rendered from its database row.
FEATURES = BlobReference(blob_store.FEATURES, "features", lambda: Analysis.objects.filter(current_of__isnull=False))
REPORTS = BlobReference(blob_store.REPORTS, "report", Snapshot.objects.all)
EXAMINATIONS = BlobReference(blob_store.EXAMINATIONS, "report", ExaminationReport.objects.all)
REFERENCES_BY_STORE = {
    reference.store.name: reference for reference in (ORIGINALS, PIXELS, VOXELS, FEATURES, REPORTS, EXAMINATIONS)
}


def iter_referenced_paths() -> Iterator[str]:
    """Yield the storage path of every referenced file: blobs, and the uploads of unfinished imports."""
    for reference in REFERENCES_BY_STORE.values():
        yield from map(reference.store.get_path, reference.list_digests())
    for upload_paths in Import.objects.values_list("archive", "manifest"):
        yield from filter(None, upload_paths)


def get_expected_digest(path: str) -> str | None:
    """Return the SHA-256 in the blob path `path`, or None if `path` is not in a blob store."""
    return path.rpartition("/")[2] if path.partition("/")[0] in REFERENCES_BY_STORE else None


def is_referenced(path: str) -> bool:
    """Return whether any row refers to the stored file at `path`."""
    if digest := get_expected_digest(path):
        return REFERENCES_BY_STORE[path.partition("/")[0]].get_referencing_rows(digest).exists()
    return Import.objects.filter(Q(archive=path) | Q(manifest=path)).exists()


@transaction.atomic
def delete_unreferenced(path: str) -> None:
    """Delete the stored file at `path` unless a row references it."""
    if not is_referenced(path):
        default_storage.delete(path)


def require_stored(original_digest: str, pixel_digests: Iterable[str]) -> None:
    """Raise ConflictError if one of the blobs is missing.

    Call it after logging an upload, because a concurrent erasure may have deleted identical content.
    """
    paths = [blob_store.ORIGINALS.get_path(original_digest), *map(blob_store.PIXELS.get_path, pixel_digests)]
    if not all(map(default_storage.exists, paths)):
        raise ConflictError("Another record's copy of this file was erased while it was being read. Send it again.")
