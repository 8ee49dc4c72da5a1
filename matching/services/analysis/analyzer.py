"""Runs feature extraction whenever a radiograph's orientation, its correction or the feature version changes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q

from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Frames
from matching.engine.types.orientation import Orientation
from matching.models import Analysis, Correction, EventAction, Job, JobKind, Queue, Radiograph
from matching.models.exhibits import RadiographQuerySet
from matching.services.analysis import arrivals
from matching.services.core import custody_log, jobs, optimistic_locking
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.storage import blob_store, pixel_data, staging

# The engine takes seconds to import and most requests do not need it, so the functions here import it lazily.
if TYPE_CHECKING:
    from matching.engine.types.template import FeatureTemplate

TransactionFactory = Callable[[], AbstractContextManager[None]]


@transaction.atomic
def request_analysis(radiograph: Radiograph, *, by: User | None = None, queue: Queue = Queue.DEFAULT) -> None:
    """Enqueue an analysis of `radiograph`, superseding any pending one. A stored Correction is applied again."""
    if radiograph.is_photograph:
        return
    radiograph.job = jobs.enqueue_job(
        JobKind.ANALYSE_RADIOGRAPH,
        incident=radiograph.incident,
        by=by,
        queue=queue,
        radiograph_id=radiograph.pk,
    )
    radiograph.save(update_fields=["job"])


@transaction.atomic
def reorient_radiograph(radiograph: Radiograph, orientation: Orientation, *, by: User, version: int) -> None:
    """Set `orientation`, relative to the file as received, and request a new analysis. A flip renumbers the teeth."""
    optimistic_locking.save_changes(
        radiograph,
        by=by,
        version=version,
        action=EventAction.REORIENTED,
        analysis=None,
        problem="",
        turns=orientation.turns,
        mirrored=orientation.mirrored,
        negative=orientation.negative,
    )
    request_analysis(radiograph, by=by)


def store_correction(based_on: Analysis, dentition: Dentition, *, by: User) -> Analysis:
    """Store `dentition` as the radiograph's Correction, and return a new analysis computed from it synchronously.

    Raise ConflictError if `based_on`, the analysis that the examiner edited, is no longer current.
    """
    radiograph = based_on.radiograph
    correction = Correction(radiograph=radiograph, author=by, outlines=dentition.to_json())
    correction.orientation = radiograph.orientation
    with staging.stage_writes(radiograph.owner.uuid):
        analysis = _build_analysis(radiograph, correction)
        with transaction.atomic():
            analysis.save()
            if not Radiograph.objects.filter(pk=radiograph.pk, analysis=based_on).update(analysis=analysis):
                raise ConflictError(
                    "This radiograph was changed or analysed again while you were correcting it. Reload it."
                )
            Correction.objects.filter(radiograph=radiograph).delete()
            correction.save()
            custody_log.record_event(by, EventAction.CORRECTED, radiograph, digest=analysis.features)
            arrivals.record_radiograph_change(radiograph.owner)
    radiograph.analysis = analysis
    return analysis


def run_analysis_job(run: jobs.JobRun, *, radiograph_id: int) -> None:
    """Handle an ANALYSE_RADIOGRAPH job."""
    radiograph = Radiograph.objects.filter(pk=radiograph_id, job=run.job).first()
    if radiograph:  # None if it was erased, or if a later job superseded this one
        analyse_radiograph(radiograph, run.commit_result)


def analyse_radiograph(radiograph: Radiograph, open_transaction: TransactionFactory) -> None:
    """Analyse `radiograph` synchronously, and save the result inside `open_transaction()`.

    The result is discarded if the radiograph was modified or analysed concurrently.
    """
    with staging.stage_writes(radiograph.owner.uuid):
        _analyse_and_commit(radiograph, open_transaction)


def _analyse_and_commit(radiograph: Radiograph, open_transaction: TransactionFactory) -> None:
    correction = Correction.objects.filter(radiograph=radiograph).first()
    analysis = None
    problem = ""
    try:
        analysis = _build_analysis(radiograph, correction)
    except blob_store.CorruptBlobError:
        raise
    except ServiceError as error:
        problem = str(error)
    unmodified_row = Radiograph.objects.filter(
        pk=radiograph.pk,
        analysis=radiograph.analysis_id,
        job=radiograph.job_id,
        modality=radiograph.modality,
        turns=radiograph.turns,
        mirrored=radiograph.mirrored,
        negative=radiograph.negative,
    )
    with open_transaction():
        if unmodified_row.update(problem=problem):  # the UPDATE also locks the row
            if analysis:
                analysis.save()
                arrivals.record_radiograph_change(radiograph.owner)
            unmodified_row.update(analysis=analysis)


def _apply_correction(correction: Correction, orientation: Orientation, frames: Frames) -> Dentition:
    """Return the outlines of `correction` on `frames`, which are in `orientation`."""
    from matching.engine.extraction.dental.relabeling import reorient_correction

    change = correction.orientation.get_inverse().compose_with(orientation)
    return reorient_correction(correction.dentition, change, frames[len(frames) // 2])


def _build_analysis(radiograph: Radiograph, correction: Correction | None) -> Analysis:
    """Extract and store the features, and return an unsaved Analysis. Raise ServiceError for an unsearchable image."""
    from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
    from matching.engine.extraction.volumes.features import extract_projection_features
    from matching.engine.types.projection import Beam

    declared_modality = Modality(radiograph.modality) if radiograph.modality else None
    frames = pixel_data.load_frames(radiograph)
    dentition = _apply_correction(correction, radiograph.orientation, frames) if correction else None
    try:
        if radiograph.projection:
            template = extract_projection_features(frames[0], Beam.from_json(radiograph.projection["beam"]), dentition)
        else:
            template = extract_features(frames, declared_modality, dentition=dentition)
    except UnsearchableImageError as error:
        raise ServiceError(str(error)) from None
    analysis = store_template(radiograph, template)
    analysis.corrected_by_id = correction.author_id if correction else None
    return analysis


def store_template(radiograph: Radiograph, template: "FeatureTemplate") -> Analysis:
    """Store `template`, the features of `radiograph` in its current orientation, and return an unsaved Analysis."""
    from matching.engine.extraction.serialization import serialize_template
    from matching.engine.types.versions import FEATURE_VERSION

    centrelines = {
        frame_index: [centreline.astype(float).round(1).tolist() for centreline in frame_centrelines]
        for frame_index, frame_centrelines in template.vessels.items()
    }
    analysis = Analysis(
        radiograph=radiograph,
        engine_version=FEATURE_VERSION,
        modality=template.modality,
        view=template.view_estimate.view,
        width=template.size[0],
        height=template.size[1],
        features=blob_store.FEATURES.put(serialize_template(template)),
        outlines=template.dentition.to_json(),
        centrelines=centrelines,
        coronary_view=template.coronary_view and template.coronary_view.to_json(),
    )
    analysis.orientation = radiograph.orientation
    return analysis


def load_template(features_digest: str) -> "FeatureTemplate":
    """Return the template stored under `features_digest`, a value of `Analysis.features`. It is not cached."""
    from matching.engine.extraction.serialization import deserialize_template

    return deserialize_template(blob_store.FEATURES.read(features_digest))


def request_outdated_analyses() -> int:
    """Enqueue every radiograph that was analysed with another FEATURE_VERSION, and return their count."""
    return request_missing_analyses(Radiograph.objects.exclude(analysis=None))


def filter_unanalysed(radiographs: RadiographQuerySet) -> RadiographQuerySet:
    """Return those of `radiographs` that are active and searchable but have no analysis of the current version."""
    from matching.engine.types.versions import FEATURE_VERSION

    return radiographs.active().filter(problem="").exclude(analysis__engine_version=FEATURE_VERSION)


def request_missing_analyses(radiographs: RadiographQuerySet) -> int:
    """Queue the unanalysed `radiographs` that have no pending or failed job, and return their count."""
    idle_radiographs = filter_unanalysed(radiographs).filter(Q(job=None) | Q(job__state=Job.State.DONE))
    request_count = 0
    for radiograph_id in list(idle_radiographs.values_list("pk", flat=True)):
        radiograph = idle_radiographs.filter(pk=radiograph_id).first()
        if radiograph:  # None if another worker has enqueued it since the ids were read
            request_analysis(radiograph, queue=Queue.BULK)
            request_count += 1
    return request_count
