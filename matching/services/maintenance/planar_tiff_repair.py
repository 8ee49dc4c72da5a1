"""A one-off upgrade job for planar 16-bit TIFFs, whose stored pixels may hold uninitialized decoder memory."""

import struct
from contextlib import suppress

import numpy as np
from django.core.cache import cache
from django.db.models import Q

from matching.models import Analysis, Candidate, Correction, EventAction, Queue, Radiograph, Search
from matching.models.searches import WITHDRAWN
from matching.readers.images.parsed_file import Film
from matching.services.analysis import analyzer
from matching.services.core import custody_log, jobs
from matching.services.search import index_cache
from matching.services.storage import blob_store, pixel_data, staging

WITHDRAWAL_REASON = (
    "This search used a TIFF image that had been read wrongly and has since been repaired. Search again."
)
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# The directory entry PlanarConfiguration (284), SHORT (3), count 1, value 2, in TIFF and BigTIFF of each byte order.
PLANAR_ENTRIES = [struct.pack(layout, 284, 3, 1, 2) for layout in ("<HHIH", ">HHIH", "<HHQH", ">HHQH")]


def repair_incident(run: jobs.JobRun) -> None:
    """Decode the incident's planar TIFFs again, and repair each radiograph whose stored pixels differ."""
    incident = run.job.incident
    radiographs = Radiograph.objects.filter(
        Q(exhibit__subject__incident=incident) | Q(exhibit__case__incident=incident)
    )
    rows = list(radiographs.values_list("pk", "exhibit__sha256"))
    for index, (radiograph_id, sha256) in enumerate(rows):
        run.report_progress(index / len(rows))
        # `verify` reports a corrupt original, and a missing row was erased during this job.
        with suppress(blob_store.CorruptBlobError, Radiograph.DoesNotExist):
            if _is_planar_tiff(sha256):
                _repair_radiograph(run, Radiograph.objects.get(pk=radiograph_id))
    index_cache.prune_indexes(include_saved=True)


def _is_planar_tiff(sha256: str) -> bool:
    """Search the original for the planar tag. Only the isolated decoder may parse it, and a false positive is safe."""
    with blob_store.ORIGINALS.open(sha256) as original:
        if original.read(4) not in TIFF_SIGNATURES:
            return False
        content = original.read()
    return any(entry in content for entry in PLANAR_ENTRIES)


def _repair_radiograph(run: jobs.JobRun, radiograph: Radiograph) -> None:
    """Replace incorrect pixels, delete the data derived from them, and enqueue a new analysis."""
    frames = pixel_data.decode_original(radiograph)
    if np.array_equal(radiograph.orientation.apply(Film(frames).frames), pixel_data.load_frames(radiograph)):
        return
    with staging.stage_writes(radiograph.owner.uuid) as writes:
        digest = str(pixel_data.store_frames(frames)["pixels"])
        with run.commit_step():
            Radiograph.objects.filter(pk=radiograph.pk).update(pixels=digest, problem="")
            custody_log.record_event(None, EventAction.PIXELS_REPAIRED, radiograph, digest=digest)
            # A journalled file is deleted on commit, unless another row still refers to it.
            writes.add_path(blob_store.PIXELS.get_path(radiograph.pixels))
            for features in radiograph.analyses.values_list("features", flat=True):
                writes.add_path(blob_store.FEATURES.get_path(features))
            _withdraw_searches(radiograph)
            Analysis.objects.filter(radiograph=radiograph).delete()
            deleted_count, _ = Correction.objects.filter(radiograph=radiograph).delete()
            if deleted_count:
                custody_log.record_event(None, EventAction.CORRECTION_DISCARDED, radiograph)
            analyzer.request_analysis(Radiograph.objects.get(pk=radiograph.pk), queue=Queue.BULK)
    cache.clear()  # thumbnails


def _withdraw_searches(radiograph: Radiograph) -> None:
    """Withdraw the verdict of each search that used `radiograph`, and delete the candidates that it matched."""
    candidates = Candidate.objects.filter(Q(matches__pm__radiograph=radiograph) | Q(matches__am__radiograph=radiograph))
    searches = Search.objects.filter(Q(candidates__in=candidates) | Q(pm_analyses__radiograph=radiograph))
    for search in searches.distinct():
        search.verdict = WITHDRAWN
        search.reason = WITHDRAWAL_REASON
        search.margin = None
        for outcome in search.modalities.values():
            outcome["verdict"] = WITHDRAWN
        search.save(update_fields=["verdict", "reason", "margin", "modalities"])
        search.candidates.update(in_verdict=False)
    candidates.delete()
