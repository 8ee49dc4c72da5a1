"""The audit record of a subject's erasure."""

import hashlib

from django.contrib.auth.models import User
from django.db import models

from matching.models.base import Record
from matching.models.incidents import Incident
from matching.models.jobs import Job


class Erasure(Record):
    """A completed erasure. It persists after the subject is deleted, and does not identify the subject."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="erasures")
    erased = models.UUIDField(unique=True, help_text="The subject's UUID in the custody log.")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    authority = models.CharField(max_length=500, help_text="The request or order that authorised the erasure.")
    override = models.TextField(blank=True, max_length=2000, help_text="The reason for erasing signed reports.")
    exhibits = models.PositiveIntegerField()
    signed_reports = models.PositiveIntegerField()
    pending_deletions = models.JSONField(
        default=dict, help_text="Digests of the files still to be deleted, by blob store name."
    )
    fingerprints = models.JSONField(default=list, help_text="Keyed hashes by which an import recognizes the person.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="signed_needs_override", condition=models.Q(signed_reports=0) | ~models.Q(override="")
            )
        ]

    def __str__(self) -> str:
        return f"Erasure of {self.erased}"

    @property
    def sha256(self) -> str:
        """The digest that the custody log stores instead of the `authority` and `override` text."""
        return hashlib.sha256(f"{self.erased}\0{self.authority}\0{self.override}".encode()).hexdigest()
