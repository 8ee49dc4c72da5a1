"""The edit history of AM records, stored separately because the custody log must contain no personal data."""

from django.contrib.auth.models import User
from django.db import models

from matching.models.base import Record
from matching.models.people import Subject


class Revision(Record):
    """The change of one field, labelled `what`, from the value `before` to the value `after`."""

    subject = models.ForeignKey(Subject, models.CASCADE, related_name="revisions")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    what = models.TextField()
    before = models.TextField(blank=True)
    after = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.what}: {self.before} to {self.after}"
