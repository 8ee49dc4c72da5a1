"""The background job model, with its queues and kinds."""

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from matching.models.base import Record
from matching.models.incidents import Incident


class Queue(models.TextChoices):
    """The job queues, in descending priority."""

    SEARCH = "search"  # interactive searches
    DEFAULT = "default"  # interactive uploads
    BULK = "bulk"  # non-interactive batch jobs


class JobKind(models.TextChoices):
    """The values, and the keys of each kind's `Job.arguments`, are stored: changing one needs a data migration."""

    ANALYSE_RADIOGRAPH = "analyse_radiograph", "Analysing a radiograph"
    IMPORT_BATCH = "import_batch", "Importing"
    SEARCH_CASE = "search_case", "The search"
    RECONCILE_CASES = "reconcile_cases", "Searching the incident's cases"
    RECONCILE_CHARTS = "reconcile_charts", "Searching the incident's charts"
    FIND_OVERLAPS = "find_overlaps", "Looking for cases that overlap"
    FIND_DUPLICATES = "find_duplicates", "Looking for duplicate subjects"
    PROCESS_ARRIVALS = "process_arrivals", "Searching with new records"
    REFIT_LBP_MODEL = "refit_lbp_model", "Refitting the angiography LBP model"
    PURGE_ERASURE = "purge_erasure", "Erasing"
    REPAIR_PLANAR_TIFFS = "repair_planar_tiffs", "Checking stored TIFF images"
    EXTRACT_PHOTOGRAPHS = "extract_photographs", "Preparing stored photographs"
    PROCESS_SCAN = "process_scan", "Reading the CT"
    REGISTER_SCANS = "register_scans", "Preparing stored CT scans"


class Job(Record):
    """One unit of background work, with its lease and progress. See `services.core.jobs`."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    PENDING_STATES = (State.QUEUED, State.RUNNING)

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="jobs")
    requested_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=40, choices=JobKind)
    arguments = models.JSONField(default=dict, help_text="The handler's keyword arguments: identifiers only.")
    queue = models.CharField(max_length=10, choices=Queue)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    attempt = models.PositiveIntegerField(default=0, help_text="Incremented by each claim; the lease's fencing token.")
    failures = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now, help_text="Earliest start if queued; lease expiry if running.")
    progress = models.FloatField(default=0)
    stage = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(name="job_next", fields=["state", "queue", "due_at"])]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        return self.get_kind_display()

    @property
    def is_pending(self) -> bool:
        return self.state in self.PENDING_STATES

    @property
    def has_failed(self) -> bool:
        return self.state == self.State.FAILED
