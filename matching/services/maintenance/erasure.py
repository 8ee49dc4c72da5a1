"""Permanent erasure of a subject. One transaction deletes the rows, then a job deletes files and derived data."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

from django.contrib.auth.models import User
from django.core.cache import cache
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from matching.models import (
    Analysis,
    Candidate,
    Case,
    CaseOutcome,
    Chart,
    Comparison,
    CtScan,
    Erasure,
    Event,
    EventAction,
    ExaminationReport,
    Exhibit,
    Job,
    JobKind,
    Match,
    Queue,
    Radiograph,
    Role,
    Search,
    Snapshot,
    StoredLbpModel,
    Subject,
)
from matching.models.searches import SUBJECT_VERDICTS, WITHDRAWN
from matching.services.core import access, custody_log, jobs
from matching.services.core.blinding import get_blinded_case_ids
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake.bulk import import_redaction
from matching.services.maintenance import erasure_text
from matching.services.records import identification_rules
from matching.services.storage import backup_drafts, blob_references, staging
from matching.services.storage.tombstones import compute_fingerprints

SUBJECT_ERASED = "A leading candidate has since been erased, so this search says nothing any more. Search again."
MAX_CHECKPOINT_ATTEMPTS = 20
CHECKPOINT_TIMEOUT_MS = 500  # short, because a waiting checkpoint blocks writers
CHECKPOINT_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class ErasureScope:
    """The rows that are erased with a subject, including those of the records merged into it."""

    subjects: QuerySet[Subject]
    exhibits: QuerySet[Exhibit]
    charts: QuerySet[Chart]
    comparisons: QuerySet[Comparison]
    snapshots: QuerySet[Snapshot]
    outcomes: QuerySet[CaseOutcome]

    @classmethod
    def from_subject(cls, subject: Subject) -> Self:
        subjects = Subject.objects.filter(Q(pk=subject.pk) | Q(merged_into=subject))
        comparisons = Comparison.objects.filter(subject__in=subjects)
        return cls(
            subjects=subjects,
            exhibits=Exhibit.objects.filter(subject__in=subjects),
            charts=Chart.objects.filter(subject__in=subjects),
            comparisons=comparisons,
            snapshots=Snapshot.objects.filter(comparison__in=comparisons),
            outcomes=CaseOutcome.objects.filter(subject__in=subjects),
        )

    @property
    def radiographs(self) -> QuerySet[Radiograph]:
        return Radiograph.objects.filter(exhibit__in=self.exhibits)

    @property
    def cases(self) -> QuerySet[Case]:
        """The cases that lose a comparison or an outcome."""
        return Case.objects.filter(Q(pk__in=self.comparisons.values("case")) | Q(pk__in=self.outcomes.values("case")))

    def list_blob_digests(self) -> dict[str, list[str]]:
        """Return the digests of the files that these rows refer to, keyed by blob store name."""
        rows_by_reference: dict[blob_references.BlobReference, QuerySet[Any]] = {
            blob_references.ORIGINALS: self.exhibits,
            blob_references.PIXELS: self.radiographs,
            blob_references.VOXELS: CtScan.objects.filter(exhibit__in=self.exhibits).exclude(voxels=""),
            blob_references.FEATURES: Analysis.objects.filter(radiograph__in=self.radiographs),
            blob_references.REPORTS: self.snapshots,
        }
        return {reference.store.name: reference.list_digests(rows) for reference, rows in rows_by_reference.items()}


def require_erasable(subject: Subject, by: User) -> None:
    """Raise unless `by` may erase `subject` and every comparison that refers to it."""
    access.require_role(by, subject, Role.ADMINISTRATOR)
    if subject.merged_into:
        raise ServiceError(
            f"{subject} was merged into {subject.merged_into}. Erase that record, and this goes with it."
        )
    cases = ErasureScope.from_subject(subject).cases
    if cases.exclude(pk__in=access.get_cases(by, Role.ADMINISTRATOR)).exists():
        raise ServiceError(
            "Another incident has compared a case with this subject. An office administrator can erase them."
        )
    if cases.filter(pk__in=get_blinded_case_ids(by)).exists():
        raise ServiceError("You are reviewing a case that was compared with this subject. Conclude first.")


@transaction.atomic
def erase_subject(subject: Subject, *, by: User, version: int, authority: str, override: str = "") -> Erasure:
    """Delete the rows of `subject`, enqueue the deletion of its files, and return the record of the erasure.

    `authority` and `override` are stored permanently, so they must not identify the person.
    """
    if not Subject.objects.select_for_update().filter(pk=subject.pk, version=version):
        raise ConflictError("Someone else has changed or erased this subject meanwhile. Reload, and look again.")
    require_erasable(subject, by)
    scope = ErasureScope.from_subject(subject)
    _validate_justification(scope, authority, override)
    erasure = Erasure(
        incident=subject.incident,
        erased=subject.uuid,
        by=by,
        authority=authority.strip(),
        override=override.strip(),
        exhibits=scope.exhibits.count(),
        signed_reports=scope.snapshots.count(),
        pending_deletions=scope.list_blob_digests(),
        fingerprints=sorted({fingerprint for record in scope.subjects for fingerprint in compute_fingerprints(record)}),
    )
    for row in (*scope.snapshots, *scope.exhibits, *scope.subjects):
        custody_log.record_event(by, EventAction.ERASED, row)
    erasure_text.redact_job_errors(subject.incident, scope.subjects)
    _delete_rows(scope)
    # A fitted LBP model contains the LBP features of its training subjects.
    StoredLbpModel.objects.filter(Q(incident=subject.incident) | Q(incident__searches_standing=True)).delete()
    erasure.save()
    # The search worker has the index in memory, so it can remove keys without loading it first.
    erasure.job = jobs.enqueue_job(
        JobKind.PURGE_ERASURE, incident=erasure.incident, by=by, queue=Queue.SEARCH, erasure_id=erasure.pk
    )
    erasure.save(update_fields=["job"])
    action = EventAction.ERASURE_OVERRODE_SIGNATURES if erasure.signed_reports else EventAction.ERASURE_RECORDED
    custody_log.record_event(by, action, erasure, digest=erasure.sha256)
    transaction.on_commit(cache.clear)  # thumbnails
    return erasure


def _validate_justification(scope: ErasureScope, authority: str, override: str) -> None:
    if not authority.strip():
        raise ServiceError("Give the request or order under which this person is erased.")
    if scope.snapshots.exists() and not override.strip():
        raise ServiceError(
            "This subject is in a signed comparison. To erase that too, give the reason for the override."
        )
    erasure_text.require_anonymous(f"{authority} {override}", scope.subjects)


def _delete_rows(scope: ErasureScope) -> None:
    cases = list(scope.cases)
    scope.outcomes.delete()
    scope.comparisons.delete()
    for case in cases:
        identification_rules.refresh_status(case)
    candidates = Candidate.objects.filter(subject__in=scope.subjects)
    _withdraw_verdicts(candidates)
    candidates.delete()
    Job.objects.filter(radiographs__in=scope.radiographs, state=Job.State.FAILED).delete()
    Job.objects.filter(scans__exhibit__in=scope.exhibits, state=Job.State.FAILED).delete()
    scope.charts.delete()
    scope.exhibits.delete()
    scope.subjects.exclude(merged_into=None).delete()
    scope.subjects.delete()


def _withdraw_verdicts(erased_candidates: QuerySet[Candidate]) -> None:
    """Withdraw each verdict that depends on `erased_candidates`, so that it does not transfer to the next rank."""
    searches = Search.objects.filter(candidates__in=erased_candidates).distinct()
    for search in searches.only("verdict", "reason", "margin", "modalities"):
        candidates = list(erased_candidates.filter(search=search))
        is_withdrawn = any(candidate.rank == 1 or candidate.in_verdict for candidate in candidates)
        if is_withdrawn:
            search.verdict = WITHDRAWN
            search.reason = SUBJECT_ERASED
            search.margin = None
        matched_modalities = set(Match.objects.filter(candidate__in=candidates).values_list("modality", flat=True))
        for modality, outcome in search.modalities.items():
            # Older searches do not store the top candidate per modality, so any modality with a match may be affected.
            may_concern_erased_subject = modality in matched_modalities and (is_withdrawn or len(search.modalities) > 1)
            if outcome["verdict"] in SUBJECT_VERDICTS and may_concern_erased_subject:
                outcome["verdict"] = WITHDRAWN
        search.save(update_fields=["verdict", "reason", "margin", "modalities"])


def run_purge_job(run: jobs.JobRun, *, erasure_id: int) -> None:
    """Delete the files, index entries, staged uploads and backup drafts that erasure `erasure_id` left."""
    from matching.services.search import index_cache  # deferred: the engine takes seconds to import

    erasure = Erasure.objects.get(pk=erasure_id)
    index_cache.prune_indexes(include_saved=True)
    if erasure.pending_deletions:
        with run.commit_step():
            # Logging first takes the custody log's lock, which blocks an upload of the same bytes until commit.
            custody_log.record_event(None, EventAction.ERASURE_PURGED, erasure)
            for store_name, digests in erasure.pending_deletions.items():
                blob_references.REFERENCES_BY_STORE[store_name].delete_unreferenced(digests)
            Erasure.objects.filter(pk=erasure_id).update(pending_deletions={})
    staging.release_erased_owners()
    # The incident's key covers import sources that have no row, and so cannot be redacted.
    staging.release_owners({str(erasure.incident.uuid), *erasure.fingerprints})
    import_redaction.redact_stored_imports(erasure.incident)
    backup_drafts.delete_drafts()
    if connection.vendor == "sqlite":
        transaction.on_commit(_truncate_write_ahead_log)  # an open transaction would block the checkpoint


def _truncate_write_ahead_log() -> None:
    """Checkpoint and truncate SQLite's write-ahead log, retrying while a reader blocks that.

    SQLite zeroes deleted rows in the database file, but the log retains their old pages.
    """
    with closing(connection.copy()) as checkpoint_connection, checkpoint_connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout={CHECKPOINT_TIMEOUT_MS}")
        for _ in range(MAX_CHECKPOINT_ATTEMPTS):
            is_blocked = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            if not is_blocked:
                return
            time.sleep(CHECKPOINT_RETRY_SECONDS)
    raise ServiceError("A backup or other long read still holds their old rows. Retry when it has ended.")


def find_integrity_errors() -> Iterator[str]:
    """Yield a message for each exhibit or snapshot deleted without an erasure, and each missing or altered Erasure."""
    is_erased = Exists(Event.objects.filter(target=OuterRef("target"), action=EventAction.ERASED))
    creation_actions = {
        Exhibit: EventAction.UPLOADED,
        Snapshot: EventAction.SIGNED,
        ExaminationReport: EventAction.SIGNED,
    }
    for model, creation_action in creation_actions.items():
        has_row = Exists(model._base_manager.filter(uuid=OuterRef("target")))
        kind = custody_log.EVENT_KIND_BY_MODEL[model]
        orphan_events = Event.objects.filter(~has_row, ~is_erased, action=creation_action, kind=kind)
        for target in orphan_events.values_list("target", flat=True):
            yield f"The {model._meta.verbose_name} {target} is gone, and the custody log has no record of its erasure."
    erasure_actions = [EventAction.ERASURE_RECORDED, EventAction.ERASURE_OVERRODE_SIGNATURES]
    logged_digests = set(Event.objects.filter(action__in=erasure_actions).values_list("target", "digest"))
    actual_digests = {(erasure.uuid, erasure.sha256) for erasure in Erasure.objects.all()}
    for target in {target for target, _ in logged_digests ^ actual_digests}:
        yield f"The record of erasure {target} is missing or has been altered."
