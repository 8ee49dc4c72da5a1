"""Models for light box annotations.

Coordinates are pixels of the radiograph as received, so they are independent of its current orientation.
"""

from django.contrib.auth.models import User
from django.db import models

from matching.models.base import Versioned
from matching.models.comparisons import ComparisonRecord
from matching.models.exhibits import Radiograph


class Marking(ComparisonRecord):
    """An annotation of a (PM, AM) radiograph pair. It belongs to `author`, so a reviewer starts with none."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    pm = models.ForeignKey(Radiograph, models.PROTECT, related_name="+")
    am = models.ForeignKey(Radiograph, models.PROTECT, related_name="+")
    pm_frame = models.PositiveIntegerField(default=0)
    am_frame = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True


class ConcordancePoint(Marking, Versioned):
    """The coordinates of one feature on both the PM and the AM radiograph."""

    number = models.PositiveIntegerField()
    pm_x = models.FloatField()
    pm_y = models.FloatField()
    am_x = models.FloatField()
    am_y = models.FloatField()
    note = models.CharField(max_length=500, blank=True)

    class Meta:
        verbose_name = "point of concordance"
        verbose_name_plural = "points of concordance"
        ordering = ["author_id", "number"]
        constraints = [models.UniqueConstraint(name="point_numbered_once", fields=["comparison", "author", "number"])]

    def __str__(self) -> str:
        return f"Point {self.number}"


class HandAlignment(Marking):
    """A PM-to-AM transform fitted to point pairs that `author` selected."""

    transform = models.JSONField(help_text="3 x 3, from PM pixels to AM pixels.")
    pairs = models.PositiveSmallIntegerField(help_text="The number of point pairs in the fit.")
    alignment_residual = models.FloatField(help_text="The root mean square residual of the fit, in AM pixels.")
    negative = models.BooleanField(null=True, help_text="Whether the files have opposite polarities, if recorded.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="pair_aligned_once", fields=["comparison", "author", "pm", "am"])]

    def __str__(self) -> str:
        return f"{self.pm} over {self.am}"
