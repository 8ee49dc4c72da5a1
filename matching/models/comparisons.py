"""Models for the comparison of a case with a subject: review state, opinions and signed snapshots."""

import json
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from matching.engine.charts.comparison import Outcome
from matching.models.base import Record, Versioned
from matching.models.conclusions import IDENTIFYING_CONCLUSIONS, Conclusion
from matching.models.exhibits import Exhibit
from matching.models.incidents import Incident
from matching.models.people import Case, Subject
from matching.reports.contents import ReportContents

OUTCOME_CHOICES = [(outcome.value, outcome.capitalize()) for outcome in Outcome]


class Comparison(Record, Versioned):
    """The review state and the last signed conclusion of one (case, subject) pair."""

    class State(models.TextChoices):
        DRAFT = "draft"
        IN_REVIEW = "in_review", "In review"
        RETURNED = "returned", "Sent back"  # the records changed before the reviewer concluded
        DISAGREED = "disagreed", "Examiners disagree"
        SIGNED = "signed"

    UNDER_REVIEW = (State.IN_REVIEW, State.RETURNED)

    case = models.ForeignKey(Case, models.PROTECT, related_name="comparisons")
    subject = models.ForeignKey(Subject, models.PROTECT, related_name="comparisons")
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    round = models.PositiveIntegerField(default=0, help_text="Incremented by each first opinion.")
    examiner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reviewer = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    amendment = models.TextField(blank=True, help_text="Why the signed version is being amended.")
    # These three fields hold the last signed values, which remain valid during an amendment.
    conclusion = models.CharField(max_length=12, choices=Conclusion, blank=True)
    identifies = models.BooleanField(default=False)
    excludes = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="pair_compared_once", fields=["case", "subject"]),
            models.UniqueConstraint(name="case_is_one_person", fields=["case"], condition=Q(identifies=True)),
            models.CheckConstraint(name="reviewed_by_another", condition=~Q(reviewer=F("examiner"))),
            models.CheckConstraint(
                name="flags_follow_conclusion",
                condition=Q(identifies=True, excludes=False, conclusion__in=IDENTIFYING_CONCLUSIONS)
                | Q(identifies=False, excludes=True, conclusion=Conclusion.EXCLUDED)
                | Q(
                    ~Q(conclusion__in=[*IDENTIFYING_CONCLUSIONS, Conclusion.EXCLUDED]), identifies=False, excludes=False
                ),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.case} against {self.subject}"

    def get_absolute_url(self) -> str:
        return reverse("comparison", args=[self.case.uuid, self.subject.uuid])

    @property
    def incident(self) -> Incident:
        return self.case.incident

    @property
    def is_under_review(self) -> bool:
        return self.state in self.UNDER_REVIEW

    def is_editable_by(self, user: User) -> bool:
        """Return whether `user` may add evidence. In a review, only the examiner whose opinion is pending may."""
        if self.state == self.State.IN_REVIEW:
            return user.pk == self.reviewer_id
        if self.state == self.State.RETURNED:
            return user.pk == self.examiner_id
        return self.state != self.State.SIGNED


class ComparisonRecord(Record):
    """A row that belongs to one comparison."""

    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="%(class)ss")

    class Meta:
        abstract = True

    @property
    def case(self) -> Case:
        return self.comparison.case

    @property
    def subject(self) -> Subject:
        return self.comparison.subject

    @property
    def incident(self) -> Incident:
        return self.comparison.incident


class Overruling(ComparisonRecord):
    """An examiner's override of the computed outcome for `tooth`, valid while the findings equal `am` and `pm`."""

    examiner = models.ForeignKey(User, models.PROTECT, related_name="+")
    tooth = models.PositiveSmallIntegerField()
    am = models.CharField(max_length=200)
    pm = models.CharField(max_length=200)
    outcome = models.CharField(max_length=20, choices=OUTCOME_CHOICES)
    reason = models.TextField(max_length=2000)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(name="tooth_overruled_once", fields=["comparison", "examiner", "tooth"]),
            models.CheckConstraint(name="overruled_with_a_reason", condition=~Q(reason="")),
        ]

    def __str__(self) -> str:
        return f"FDI {self.tooth}: {self.outcome}"


class Opinion(ComparisonRecord):
    """An examiner's conclusion in one review round. It is retained after a withdrawal or a disagreement."""

    round = models.PositiveIntegerField()
    is_review = models.BooleanField()
    examiner = models.ForeignKey(User, models.PROTECT, related_name="+")
    conclusion = models.CharField(max_length=12, choices=Conclusion)
    reasoning = models.TextField(max_length=20_000)
    evidence_sha256 = models.CharField(max_length=64, help_text="SHA-256 of the records as the examiner saw them.")
    records = models.JSONField(default=dict, help_text="The input of `evidence_sha256`. Empty in older opinions.")
    figures = models.JSONField(null=True, help_text="The image UUIDs of each chosen figure. Null takes the proposed.")
    opened_images = models.JSONField(null=True, help_text="UUIDs of the images opened. Null in older opinions.")
    relies_on_search = models.BooleanField(default=True, help_text="The report describes the case's searches.")

    class Meta:
        ordering = ["round", "is_review"]
        constraints = [
            models.UniqueConstraint(name="two_opinions_a_round", fields=["comparison", "round", "is_review"])
        ]

    def __str__(self) -> str:
        return f"Opinion of {self.examiner}"


class DroppedAmendment(ComparisonRecord):
    """An amendment that was cancelled at `created_at`."""

    reason = models.TextField(help_text="Why the amendment was begun.")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    dropped_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Amendment by {self.author}"


class Snapshot(ComparisonRecord):
    """An immutable signed report. `text` is self-contained, so later edits and merges do not affect it."""

    number = models.PositiveIntegerField()
    round = models.PositiveIntegerField()
    conclusion = models.CharField(max_length=12, choices=Conclusion)
    sha256 = models.CharField(max_length=64, help_text="SHA-256 of `text`.")
    report = models.CharField(max_length=64, db_index=True, help_text="The PDF's digest in blob_store.REPORTS.")
    exhibits = models.ManyToManyField(Exhibit, related_name="snapshots")
    text = models.TextField(help_text="JSON, stored as text so that the database preserves the hashed bytes.")

    class Meta:
        verbose_name = "report"
        ordering = ["number"]
        constraints = [models.UniqueConstraint(name="version_signed_once", fields=["comparison", "number"])]

    def __str__(self) -> str:
        return f"Version {self.number}"

    def save(self, **options: Any) -> None:
        """Insert the row. Saving an existing snapshot raises IntegrityError."""
        super().save(**{**options, "force_insert": True})

    def get_absolute_url(self) -> str:
        return reverse("report", args=[self.uuid])

    @property
    def contents(self) -> ReportContents:
        return json.loads(self.text)
