"""Abstract base models and querysets."""

from typing import Self, TypeVar
from uuid import uuid4

from django.db import models
from django.utils import timezone

from matching.engine.types.orientation import Orientation
from matching.models import lookups  # noqa: F401 (registers them)

ModelT = TypeVar("ModelT", bound=models.Model)


class Record(models.Model):
    """A row whose public identifier is `uuid`, because a sequential primary key would disclose the row count."""

    uuid = models.UUIDField(default=uuid4, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True


class Versioned(models.Model):
    """A row that is updated through `optimistic_locking.save_changes`, which rejects a stale `version`."""

    version = models.PositiveIntegerField(default=1, editable=False)

    class Meta:
        abstract = True


class RetirableQuerySet(models.QuerySet[ModelT]):
    """A queryset of a Retirable model."""

    def active(self) -> Self:
        """Return the rows whose `retired_at` is null."""
        return self.filter(retired_at=None)


class Retirable(models.Model):
    """A soft-deletable row. It is retained because a search or a conclusion may reference it."""

    retired_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        abstract = True


class Oriented(models.Model):
    """A row that stores an Orientation in three columns. `turns` is a count of 90-degree rotations, from 0 to 3."""

    turns = models.PositiveSmallIntegerField(default=0)
    mirrored = models.BooleanField(default=False)
    negative = models.BooleanField(default=False)

    class Meta:
        abstract = True
        constraints = [models.CheckConstraint(name="%(class)s_turns", condition=models.Q(turns__lte=3))]

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.turns, self.mirrored, self.negative)

    @orientation.setter
    def orientation(self, orientation: Orientation) -> None:
        self.turns = orientation.turns
        self.mirrored = orientation.mirrored
        self.negative = orientation.negative
