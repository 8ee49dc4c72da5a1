"""The model of the append-only, hash-chained custody log."""

import hashlib
import json
from datetime import UTC
from typing import Any, NoReturn

from django.contrib.auth.models import User
from django.db import models


class AppendOnlyQuerySet(models.QuerySet["Event"]):
    """A queryset that rejects bulk updates and deletes."""

    def update(self, **changes: Any) -> NoReturn:
        raise TypeError(f"Cannot update Event fields {sorted(changes)}: the custody log is append-only.")

    def delete(self) -> NoReturn:
        raise TypeError("Cannot delete Event rows: the custody log is append-only.")


class Event(models.Model):
    """One custody log entry.

    It stores only identifiers and hashes, with no foreign key to case data, so an erasure leaves the chain valid.
    """

    number = models.PositiveBigIntegerField(primary_key=True)
    at = models.DateTimeField()
    actor = models.ForeignKey(
        User, models.PROTECT, null=True, db_index=False, related_name="+", help_text="Null if automatic."
    )
    action = models.CharField(max_length=60, help_text="An EventAction value.")
    kind = models.CharField(max_length=60, help_text="An EventKind value: the type of the target.")
    target = models.UUIDField()
    incident = models.UUIDField()
    case = models.UUIDField(null=True)
    subject = models.UUIDField(null=True)
    member = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Whose role changed.")
    digest = models.CharField(max_length=64, blank=True, help_text="SHA-256 of the file or content concerned.")
    previous = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    objects = AppendOnlyQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        indexes = [
            models.Index(name="event_by_target", fields=["target", "at"]),
            *(
                models.Index(name=f"event_by_{field}", fields=[field, "number"])
                for field in ("incident", "case", "subject")
            ),
        ]

    def __str__(self) -> str:
        return f"{self.number}: {self.action} {self.kind}"

    def save(self, **options: Any) -> None:
        """Insert the row. Saving an existing `number` raises IntegrityError."""
        super().save(**{**options, "force_insert": True})

    def delete(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError(f"Cannot delete Event {self.number}: the custody log is append-only.")

    def compute_hash(self) -> str:
        """Return the hexadecimal SHA-256 of the event's fields and of `previous`. The field order must not change."""
        timestamp = self.at.astimezone(UTC).isoformat(timespec="microseconds")
        header = [self.number, timestamp, self.actor_id, self.member_id]
        payload = [self.action, self.kind, self.target, self.incident, self.case, self.subject, self.digest]
        serialized = json.dumps([*header, *payload, self.previous], default=str)
        return hashlib.sha256(serialized.encode()).hexdigest()
