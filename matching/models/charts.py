"""The dental chart model."""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from matching.engine.charts.findings import Finding, deserialize_findings
from matching.engine.charts.history import DentalRecord, deserialize_history
from matching.engine.charts.mouth import deserialize_mouth
from matching.engine.charts.notation import TEETH
from matching.models.base import Record, Retirable, RetirableQuerySet, Versioned
from matching.models.people import Owned


class Chart(Record, Versioned, Retirable, Owned):
    """The findings of one examination, or a treatment history. A case has at most one, and a subject any number.

    In a chart with a `history`, `teeth` and `charted_on` are derived: the result and the date of its last entry.
    """

    charted_on = models.DateField("date of examination", null=True, blank=True)
    source = models.CharField(max_length=200, blank=True, help_text="Who examined, or which record was transcribed.")
    saved_by = models.ForeignKey(User, models.PROTECT, null=True, editable=False, related_name="+")
    summary = models.CharField(
        max_length=len(TEETH), editable=False, help_text="One digit per tooth, for chart search."
    )
    teeth = models.JSONField(default=dict, editable=False)
    mouth = models.JSONField(default=dict, db_default={}, editable=False, help_text="Written by serialize_mouth.")
    history = models.JSONField(default=list, db_default=[], editable=False, help_text="Written by serialize_history.")

    objects = RetirableQuerySet["Chart"].as_manager()

    class Meta:
        # Undated charts sort first, so that they never override a dated chart.
        ordering = [F("charted_on").asc(nulls_first=True), "pk"]
        constraints = [
            *Owned.Meta.constraints,
            models.UniqueConstraint(name="one_chart_a_case", fields=["case"], condition=Q(retired_at=None)),
        ]

    def __str__(self) -> str:
        return f"Chart of {self.owner}"

    def get_absolute_url(self) -> str:
        return reverse("chart", args=[self.uuid])

    @property
    def findings(self) -> dict[int, Finding]:
        """The findings, keyed by FDI tooth number."""
        return deserialize_findings(self.teeth)

    @property
    def record(self) -> DentalRecord:
        date = self.charted_on.isoformat() if self.charted_on else ""
        return DentalRecord(date, self.findings, deserialize_mouth(self.mouth), deserialize_history(self.history))
