"""Maintenance that each worker runs in a background thread, so that no external scheduler is needed."""

import logging
import time
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone
from django_tasks_db.models import DBTaskResult

from matching.engine.search import gallery
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.models import Analysis, Erasure, Event, EventAction, EventKind, Subject
from matching.services.analysis import analyzer
from matching.services.core import jobs
from matching.services.search import index_cache, lbp_refit
from matching.services.search.gallery_loader import Enrolment, load_cached_template
from matching.services.storage import blob_store, staging

logger = logging.getLogger(__name__)

RUNS_PER_LEASE = 6
TASK_RESULT_RETENTION = timedelta(minutes=10)


class PeriodicMaintenance:
    """The maintenance loop of one worker. A search worker also updates its index, so that searches start at once."""

    def __init__(self, *, is_search_worker: bool) -> None:
        self._is_search_worker = is_search_worker
        self._last_data_version: object = None
        self._last_erasure: Erasure | None = None
        self._warmed_modalities: set[Modality] = set()

    def run_forever(self) -> None:
        while True:
            try:
                self.run_once()
            except Exception:  # the database may be restarting
                logger.exception("Periodic maintenance failed, and will be retried")
                connection.close()
            time.sleep(settings.JOB_LEASE.total_seconds() / RUNS_PER_LEASE)

    def run_once(self) -> None:
        """Recover jobs, delete stale data and, if the gallery has changed, update the indexes."""
        jobs.recover_jobs()
        index_cache.delete_partial_saves()
        with suppress(blob_store.ListingDeniedError):  # the job of each erasure reports it
            staging.release_erased_owners()
        self._evict_erased_subjects()
        if self._is_search_worker and self._last_data_version is None:
            analyzer.request_outdated_analyses()
        data_version = _get_data_version()
        if data_version == self._last_data_version:
            return
        _delete_expired_rows()
        if self._is_search_worker:
            self._update_indexes()
            lbp_refit.refit_if_stale()
        index_cache.prune_indexes(include_saved=self._is_search_worker)
        self._last_data_version = data_version

    def _evict_erased_subjects(self) -> None:
        """After a new erasure, clear this process's template cache and prune this machine's saved indexes."""
        erasure = Erasure.objects.only("created_at").last()
        if not erasure or erasure == self._last_erasure:
            return
        load_cached_template.cache_clear()
        if not self._is_search_worker:
            index_cache.prune_indexes_saved_before(erasure.created_at)
        self._last_erasure = erasure

    def _update_indexes(self) -> None:
        for modality, modality_gallery in _build_galleries().items():
            if modality not in self._warmed_modalities:
                self._warmed_modalities.add(modality)
                gallery.warm_up_search(modality_gallery)


def _get_data_version() -> object:
    """Return a value that changes with the set of searchable radiographs: the last event and analysis ids."""
    events = Event.objects.exclude(action=EventAction.VIEWED).exclude(kind=EventKind.SEARCH)
    return events.values_list("number").last(), Analysis.objects.order_by("pk").values_list("pk").last()


def _delete_expired_rows() -> None:
    DBTaskResult.objects.filter(finished_at__lt=timezone.now() - TASK_RESULT_RETENTION).delete()
    Session.objects.filter(expire_date__lt=timezone.now()).delete()


def _build_galleries() -> dict[Modality, gallery.Gallery]:
    """Index all active subjects and return their galleries. If a feature file is corrupt, repair it and return {}."""
    enrolment = Enrolment.from_owners(Subject.objects.active())
    modalities = [modality for modality in Modality if enrolment.subjects[modality]]
    try:
        return {modality: enrolment.build_gallery(modality, Method.FUSED) for modality in modalities}
    except blob_store.CorruptBlobError:
        enrolment.repair_features()
        return {}
