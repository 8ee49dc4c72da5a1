"""Dismissals of worklist notices. The notices themselves are derived, by `services.comparison.notices`."""

from django.contrib.auth.models import User
from django.db import models

from matching.models.comparisons import ComparisonRecord
from matching.models.exhibits import Exhibit


class NoticeDismissal(ComparisonRecord):
    """Hides from `user` the notices about changes to `comparison` up to `created_at`."""

    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    # A merge or a restore adds exhibits that are older than the dismissal, so timestamps cannot tell which are new.
    exhibits = models.ManyToManyField(Exhibit, related_name="notice_dismissals")

    def __str__(self) -> str:
        return f"Notice dismissed by {self.user}"
