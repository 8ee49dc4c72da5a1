"""Background refitting of the LBP model when the enrolled angiograms change."""

from django.db.models import Q

from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.types.enums import Modality
from matching.models import Incident, Job, JobKind, Queue, Radiograph, StoredLbpModel
from matching.services.core import access, jobs
from matching.services.search.gallery_loader import Enrolment
from matching.services.search.lbp_model import hash_enrolment


def refit_if_stale() -> None:
    """Enqueue a refit for each incident whose enrolled angiograms differ from those of its stored model."""
    angiograms = Radiograph.objects.filter(analysis__modality=Modality.ANGIOGRAPHY).exclude(exhibit__subject=None)
    stored_digests = dict(StoredLbpModel.objects.values_list("incident", "enrolment_sha256"))
    incident_ids = set(angiograms.values_list("exhibit__subject__incident", flat=True).order_by().distinct())
    incident_ids.update(stored_digests)
    if not incident_ids:
        return
    for incident in Incident.objects.filter(Q(pk__in=incident_ids) | Q(searches_standing=True)):
        subjects = _load_enrolment(incident).subjects[Modality.ANGIOGRAPHY]
        if not subjects:
            StoredLbpModel.objects.filter(incident=incident).delete()
            continue
        digest = hash_enrolment(subjects)
        if digest != stored_digests.get(incident.pk):
            _enqueue_refit(incident, digest)


def refit_model(run: jobs.JobRun, *, enrolment_sha256: str) -> None:
    """Fit to the current enrolment. `enrolment_sha256` identifies the one at enqueue time, for `refit_if_stale`."""
    enrolment = _load_enrolment(run.job.incident)
    subjects = enrolment.subjects[Modality.ANGIOGRAPHY]
    if model := LbpModel.fit_to_runs(subjects, enrolment.load_template):
        with run.commit_result():
            fields = {"enrolment_sha256": hash_enrolment(subjects), "model": model.to_bytes()}
            StoredLbpModel.objects.update_or_create(incident=run.job.incident, defaults=fields)


def _enqueue_refit(incident: Incident, digest: str) -> None:
    """Enqueue a refit unless one is pending, or one has failed on the same `digest` and awaits a manual retry."""
    has_failed = Q(state=Job.State.FAILED, arguments__enrolment_sha256=digest)
    if not incident.jobs.filter(has_failed | Q(state__in=Job.PENDING_STATES), kind=JobKind.REFIT_LBP_MODEL):
        jobs.enqueue_job(JobKind.REFIT_LBP_MODEL, incident=incident, queue=Queue.BULK, enrolment_sha256=digest)


def _load_enrolment(incident: Incident) -> Enrolment:
    angiograms = Radiograph.objects.filter(analysis__modality=Modality.ANGIOGRAPHY)
    subjects = access.get_subjects_in_scope(incident).filter(pk__in=angiograms.values("exhibit__subject"))
    return Enrolment.from_owners(subjects)
