"""Verification of the custody log and stored files, and repair of derived files."""

from collections.abc import Iterator
from contextlib import suppress

from django.db.models import Exists, OuterRef

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressTracker, skip_progress_tracking
from matching.models import Event, Exhibit, Radiograph
from matching.services.comparison import snapshots
from matching.services.core import custody_log
from matching.services.maintenance import erasure
from matching.services.storage import blob_references, pixel_data, voxel_data
from matching.services.storage.blob_store import CorruptBlobError


def find_integrity_errors(track: ProgressTracker = skip_progress_tracking) -> Iterator[str]:
    """Yield a message for each inconsistency. Messages contain ids and no names. `track` wraps each long loop."""
    yield from custody_log.verify_chain()
    yield from _find_unlogged_exhibits()
    for reference in (
        blob_references.ORIGINALS,
        blob_references.PIXELS,
        blob_references.VOXELS,
        blob_references.FEATURES,
    ):
        model_name = reference.get_rows().model._meta.verbose_name
        for digest in _find_corrupt_digests(reference, track):
            row_uuids = ", ".join(str(row.uuid) for row in reference.get_referencing_rows(digest))
            if row_uuids:  # empty if the rows were erased during the check
                yield f"{reference.store.get_path(digest)} is missing or altered ({model_name} {row_uuids})."
    yield from snapshots.find_integrity_errors()
    yield from erasure.find_integrity_errors()


def repair_derived_files(track: ProgressTracker = skip_progress_tracking) -> None:
    """Recompute every missing or corrupt voxel, pixel and feature file now, instead of on its next read."""
    from matching.services.search.gallery_loader import analyse_synchronously  # the engine takes seconds to import

    for digest in _find_corrupt_digests(blob_references.VOXELS, track):
        for scan in blob_references.VOXELS.get_referencing_rows(digest):
            with suppress(CorruptBlobError):
                voxel_data.repair_voxels(scan)
    for digest in _find_corrupt_digests(blob_references.PIXELS, track):
        for radiograph in blob_references.PIXELS.get_referencing_rows(digest):
            with suppress(CorruptBlobError):  # the original is corrupt too, which find_integrity_errors reports
                pixel_data.repair_pixels(radiograph)
    for digest in _find_corrupt_digests(blob_references.FEATURES, track):
        for radiograph in Radiograph.objects.filter(analysis__features=digest):
            analyse_synchronously(radiograph)


def _find_corrupt_digests(reference: blob_references.BlobReference, track: ProgressTracker) -> list[str]:
    """Return the digests of `reference` whose file is missing or has different content."""
    digests = reference.list_digests()
    results = parallel_map(reference.store.is_intact, digests)
    tracked_results = track(results, desc=f"Checking {reference.store.name}", total=len(digests))
    return [digest for is_intact, digest in zip(tracked_results, digests) if not is_intact]


def _find_unlogged_exhibits() -> Iterator[str]:
    """Yield a message for each exhibit whose digest is not in the custody log: its row and file were both replaced."""
    matching_events = Event.objects.filter(target=OuterRef("uuid"), digest=OuterRef("sha256"))
    for uuid in Exhibit.objects.exclude(Exists(matching_events)).values_list("uuid", flat=True):
        yield f"The custody log has no record of exhibit {uuid} with its present hash."
