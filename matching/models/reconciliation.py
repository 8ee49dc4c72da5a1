"""Models from which an incident's match list is built."""

from django.contrib.auth.models import User
from django.db import models

from matching.models.base import Record
from matching.models.exhibits import Radiograph
from matching.models.incidents import Incident
from matching.models.jobs import Job
from matching.models.people import Case, Owned, Subject
from matching.models.searches import Search


class Reconciliation(Record):
    """One request to search every case of an incident against every subject."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="reconciliations")
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    jobs = models.ManyToManyField(Job, related_name="reconciliations")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Reconciliation of {self.incident}"


class MatchListEntry(models.Model):
    """The search that represents `case` on the match list.

    An examiner's single search is not used, because it is not calibrated for the incident's search count.
    """

    case = models.OneToOneField(Case, models.CASCADE, related_name="match_list_entry")
    search = models.OneToOneField(Search, models.CASCADE, related_name="match_list_entry")
    as_of = models.DateTimeField(help_text="When the search's gallery was read.")

    class Meta:
        verbose_name_plural = "match list entries"

    def __str__(self) -> str:
        return f"{self.case} on the match list"


class ChartLead(Record):
    """A (case, subject) pair with similar charts, of which at least one has no dental radiograph."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="+")
    subject = models.ForeignKey(Subject, models.CASCADE, related_name="+")
    score = models.FloatField()
    top_contributing_teeth = models.JSONField(
        default=list, help_text="FDI numbers of the teeth that contribute most to the score."
    )

    class Meta:
        ordering = ["-score", "pk"]
        constraints = [models.UniqueConstraint(name="chart_lead_once", fields=["case", "subject"])]

    def __str__(self) -> str:
        return f"{self.case} against {self.subject}"


class Arrival(models.Model):
    """A change to a subject's or a case's evidence that an incident's match list does not yet reflect."""

    class Evidence(models.TextChoices):
        RADIOGRAPH = "radiograph"
        CHART = "chart"

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="arrivals")
    subject = models.ForeignKey(Subject, models.CASCADE, null=True, related_name="+")
    case = models.ForeignKey(Case, models.CASCADE, null=True, related_name="+")
    evidence = models.CharField(max_length=10, choices=Evidence, default=Evidence.RADIOGRAPH)

    class Meta:
        constraints = [*Owned.Meta.constraints]

    def __str__(self) -> str:
        return f"Arrival of {self.subject or self.case}"


class Dismissal(Record):
    """A pair that an examiner removed from the match list. Unlike a signed exclusion, it is not a conclusion."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="dismissals")
    subject = models.ForeignKey(Subject, models.CASCADE, related_name="dismissals")
    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=500)

    class Meta:
        verbose_name = "pair set aside"
        constraints = [models.UniqueConstraint(name="pair_set_aside_once", fields=["case", "subject"])]

    def __str__(self) -> str:
        return f"{self.case} against {self.subject}"

    @property
    def incident(self) -> Incident:
        return self.case.incident


class SimilarPair(Record):
    """Two subjects, or two cases, whose radiographs match."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    first_radiograph = models.ForeignKey(Radiograph, models.CASCADE, related_name="+")
    second_radiograph = models.ForeignKey(Radiograph, models.CASCADE, related_name="+")
    score = models.FloatField()
    false_positive_probability = models.FloatField(
        help_text="Probability that any impostor pair in the incident scores at least as high."
    )
    min_reportable_probability = models.FloatField(null=True)
    copy = models.BooleanField(help_text="Both radiographs are copies of one exposure.")
    dismissed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        abstract = True
        ordering = ["-score", "pk"]
        constraints = [models.UniqueConstraint(name="%(class)s_once", fields=["incident", "first", "second"])]


class Duplicate(SimilarPair):
    """Two subjects that may be records of one person."""

    first = models.ForeignKey(Subject, models.CASCADE, related_name="+")
    second = models.ForeignKey(Subject, models.CASCADE, related_name="+")

    class Meta(SimilarPair.Meta):
        verbose_name = "possible duplicate"

    def __str__(self) -> str:
        return f"{self.first} and {self.second}"


class Overlap(SimilarPair):
    """Two cases that may show the same remains."""

    first = models.ForeignKey(Case, models.CASCADE, related_name="+")
    second = models.ForeignKey(Case, models.CASCADE, related_name="+")

    class Meta(SimilarPair.Meta):
        verbose_name = "possible overlap"

    def __str__(self) -> str:
        return f"{self.first} and {self.second}"
