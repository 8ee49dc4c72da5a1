"""Derives radiographs from a CT scan, on its arrival and whenever an examiner moves its arch.

A replaced radiograph becomes auxiliary instead of being retired, so that the points marked on it stay visible.
"""

from collections.abc import Sequence
from datetime import date
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Image
from matching.engine.types.projection import Beam
from matching.engine.types.volume import JawModel, Scan
from matching.models import Case, Correction, CtScan, Exhibit, Job, JobKind, Queue, Radiograph, Subject
from matching.services.analysis import analyzer, arrivals
from matching.services.core import jobs, optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.storage import pixel_data, staging, voxel_data

_INHERITED_FIELDS = ("taken_on", "turns", "mirrored", "negative", "side_confirmed")


@transaction.atomic
def request_processing(scan: CtScan, *, by: User | None = None, queue: Queue = Queue.DEFAULT) -> None:
    """Enqueue the reading and projection of `scan`, superseding any pending one."""
    scan.job = jobs.enqueue_job(JobKind.PROCESS_SCAN, incident=scan.incident, by=by, queue=queue, scan_id=scan.pk)
    scan.save(update_fields=["job"])


def register_scan(exhibit: Exhibit, taken_on: date | None, *, is_queried: bool, by: User | None, queue: Queue) -> None:
    """Create the CtScan of `exhibit`. If `is_queried`, it is not processed until its patient is confirmed."""
    scan = CtScan.objects.create(exhibit=exhibit, taken_on=taken_on)
    if not is_queried:
        request_processing(scan, by=by, queue=queue)


def run_scan_job(run: jobs.JobRun, *, scan_id: int) -> None:
    """Handle a PROCESS_SCAN job."""
    current_row = CtScan.objects.filter(pk=scan_id, job=run.job)  # empty once erased or superseded
    scan = current_row.first()
    if scan is None:
        return
    with staging.stage_writes(scan.owner.uuid):
        if not scan.voxels:
            run.report_progress(0, "Reading the slices and finding the jaws")
            head_fields = voxel_data.extract_head(scan.exhibit)
            if scan.jaw_model:  # an examiner's arch, from a merged copy of the file
                head_fields["jaw_model"] = scan.jaw_model
            with run.commit_step():
                if not current_row.update(**head_fields):
                    return
                scan.refresh_from_db()
        if not scan.voxels or not scan.jaw_model:
            return
        run.report_progress(0.8, "Projecting radiographs")
        views = _store_standard_views(scan)
        with run.commit_result():
            owner = scan.owner
            type(owner).objects.select_for_update().filter(pk=owner.pk).exists()  # serializes the jobs of one study
            if current_row.exists():
                _replace_views(scan, views, run)


@transaction.atomic
def move_arch(
    scan: CtScan, control_points: Sequence[Any], *, by: User, version: int, discard_corrections: bool = False
) -> None:
    """Store `control_points`, which has the (left, posterior) points of each arch, and project the scan again."""
    if not scan.jaw_model:
        raise ServiceError("No jaws were found in this scan, so it has no arch to move.")
    jaw_model = JawModel.from_json(scan.jaw_model)
    if len(control_points) != len(jaw_model.arches):
        raise ServiceError(f"Expected the points of {len(jaw_model.arches)} arches, got {len(control_points)}.")
    try:
        for arch_index, points in enumerate(control_points):
            jaw_model = jaw_model.replace_control_points(arch_index, points)
    except ValueError as error:
        raise ServiceError(str(error)) from None
    if count_corrected_views(scan) and not discard_corrections:
        raise ServiceError("Corrected outlines cannot follow a moved arch. Tick the box to discard them.")
    optimistic_locking.save_changes(scan, by=by, version=version, jaw_model=jaw_model.to_json(), adjusted_by=by)
    request_processing(scan, by=by)


def count_corrected_views(scan: CtScan) -> int:
    return Correction.objects.filter(radiograph__in=_get_standard_views(scan)).count()


def find_searched_series(scan: CtScan) -> CtScan | None:
    """Return the active scan of the same owner and study that has jaws and the thinnest slices."""
    return _get_study_scans(scan).filter(exhibit__retired_at=None).order_by("slice_spacing_mm", "pk").first()


def select_series(scan: CtScan, *, by: User | None) -> None:
    """Keep derived radiographs for only one series of the study of `scan`: its series are one piece of evidence."""
    searched_scan = find_searched_series(scan)
    if searched_scan is None:
        return
    other_scans = _get_study_scans(scan).exclude(pk=searched_scan.pk)
    if Radiograph.objects.filter(exhibit__scan__in=other_scans, is_auxiliary=False).update(is_auxiliary=True):
        arrivals.record_radiograph_change(scan.owner)
    if not searched_scan.is_pending and not _get_standard_views(searched_scan).exists():
        request_processing(searched_scan, by=by)


def select_all_series(owner: Subject | Case, *, by: User) -> None:
    """Call `select_series` for each study of `owner`, after its exhibits were withdrawn, restored or merged."""
    for scan in CtScan.objects.filter(exhibit__in=owner.exhibits.active(), jaw_model__isnull=False):
        select_series(scan, by=by)


def filter_unprocessed(owners: QuerySet[Subject] | QuerySet[Case]) -> QuerySet[CtScan]:
    """Return the active scans of `owners` whose job is pending or has failed, so whose radiographs are missing."""
    owner_lookup = "exhibit__case__in" if owners.model is Case else "exhibit__subject__in"
    unfinished_states = [*Job.PENDING_STATES, Job.State.FAILED]
    return CtScan.objects.filter(**{owner_lookup: owners}, exhibit__retired_at=None, job__state__in=unfinished_states)


def store_view(scan: CtScan, image: Image, beam: Beam, *, key: str, label: str) -> dict[str, Any]:
    """Store a projection of `scan`, and return its Radiograph field values. `key` is empty for a re-projection."""
    return {
        **pixel_data.store_frames(image[None]),
        "part": label,
        "projection": {"key": key, "beam": beam.to_json(), "jaw_model": scan.jaw_model},
        "spacing_mm": 1 / beam.pixels_per_mm,
        "modality": Modality.DENTAL,
        "taken_on": scan.taken_on,
        "side_confirmed": scan.has_patient_orientation,
    }


def _get_study_scans(scan: CtScan) -> QuerySet[CtScan]:
    exhibits = scan.owner.exhibits.all()
    return CtScan.objects.filter(exhibit__in=exhibits, study_key=scan.study_key, jaw_model__isnull=False)


def _get_standard_views(scan: CtScan) -> QuerySet[Radiograph]:
    return scan.exhibit.radiographs.filter(is_auxiliary=False)


def _store_standard_views(scan: CtScan) -> list[dict[str, Any]]:
    from matching.engine.extraction.volumes.standard_views import project_standard_views  # slow to import

    assert scan.jaw_model, f"Expected scan {scan.uuid} to have jaws"
    projections = project_standard_views(Scan(voxel_data.load_volume(scan), JawModel.from_json(scan.jaw_model)))
    return [store_view(scan, view.image, view.beam, key=view.key, label=view.label) for view in projections]


def _replace_views(scan: CtScan, views: Sequence[dict[str, Any]], run: jobs.JobRun) -> None:
    """Make `views` the searched radiographs of `scan`, unless a thinner series of its study is searched."""
    by = run.job.requested_by
    previous_rows = _get_standard_views(scan).values("projection__key", *_INHERITED_FIELDS)
    inherited_by_key = {row.pop("projection__key"): row for row in previous_rows}
    _get_standard_views(scan).update(is_auxiliary=True)
    if find_searched_series(scan) == scan:
        for fields in views:
            key = fields["projection"]["key"]
            identical_rows = scan.exhibit.radiographs.filter(pixels=fields["pixels"], projection__key=key)
            identical_rows.update(is_auxiliary=False)
            radiograph = identical_rows.first()
            if radiograph is None:
                radiograph = scan.exhibit.radiographs.create(**(fields | inherited_by_key.get(key, {})))
            analyzer.request_analysis(radiograph, by=by, queue=Queue(run.job.queue))
    select_series(scan, by=by)
