"""The model that links cases as fragments of one body."""

from django.contrib.auth.models import User
from django.db import models

from matching.models.base import Record
from matching.models.incidents import Incident
from matching.models.people import Case


class Fragment(Record):
    """The membership of `case` in the group of cases that share the `body` UUID."""

    case = models.OneToOneField(Case, models.CASCADE, related_name="fragment")
    body = models.UUIDField(db_index=True, help_text="Shared by all the fragments of one body.")
    reason = models.TextField(max_length=2000)
    linked_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = "fragment link"

    def __str__(self) -> str:
        return f"Fragment {self.case}"

    @property
    def incident(self) -> Incident:
        return self.case.incident
