"""The signed report of a postmortem examination, which compares the remains with nobody."""

from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from matching.models.base import Record
from matching.models.incidents import Incident
from matching.models.people import Case


class ExaminationReport(Record):
    """One immutable version of the report on `case`. `text` is self-contained, so later edits do not affect it."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="examination_reports")
    number = models.PositiveIntegerField()
    examiner = models.ForeignKey(User, models.PROTECT, related_name="+")
    sha256 = models.CharField(max_length=64, help_text="SHA-256 of `text`.")
    report = models.CharField(max_length=64, db_index=True, help_text="The PDF's digest in blob_store.EXAMINATIONS.")
    text = models.TextField(help_text="JSON, stored as text so that the database preserves the hashed bytes.")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="examination_version_signed_once", fields=["case", "number"])]

    def __str__(self) -> str:
        return f"Version {self.number}"

    def save(self, **options: Any) -> None:
        """Insert the row. Saving an existing report raises IntegrityError."""
        super().save(**{**options, "force_insert": True})

    def get_absolute_url(self) -> str:
        return reverse("examination-pdf", args=[self.uuid])

    @property
    def incident(self) -> Incident:
        return self.case.incident
