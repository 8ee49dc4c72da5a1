"""Models for bulk imports started in the admin, and their per-file outcomes."""

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from matching.models.base import Record
from matching.models.incidents import Incident
from matching.models.jobs import Job
from matching.models.people import Case, Subject

OWNER_MODEL_BY_SIDE: dict[str, type[Subject] | type[Case]] = {Subject.side: Subject, Case.side: Case}
SIDE_CHOICES = [(Subject.side, "AM subjects"), (Case.side, "PM cases")]


class Import(Record):
    """An uploaded archive, its optional manifest, and the options for parsing them."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="imports")
    side = models.CharField("records", max_length=2, choices=SIDE_CHOICES, default=Subject.side)
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    supplier = models.CharField("supplied by", max_length=200, blank=True)
    file_each = models.BooleanField("each file is one person, named by their reference", default=False)
    outer_directory_count = models.PositiveSmallIntegerField(null=True, blank=True)  # None detects it
    date_order = models.CharField(max_length=20, blank=True)
    encoding = models.CharField(max_length=20, default="utf-8-sig")
    # Both files contain the personal data of many people, so they are deleted when the import finishes.
    archive = models.FileField(max_length=200, blank=True)
    manifest = models.FileField(max_length=200, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    finished_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "bulk import"

    def __str__(self) -> str:
        return f"Import of {self.get_side_display()} into {self.incident}"

    def get_absolute_url(self) -> str:
        return reverse("admin:matching_import_detail", args=[self.uuid])


class ImportedFile(models.Model):
    """The outcome of importing one file of `batch`."""

    batch = models.ForeignKey(Import, models.CASCADE, related_name="files")
    subject = models.ForeignKey(Subject, models.CASCADE, null=True, related_name="+")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+")
    name = models.TextField()
    outcome = models.CharField(max_length=20)
    note = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.name}: {self.outcome}"

    @property
    def owner(self) -> Subject | Case | None:
        return self.subject or self.case
