"""Models for antemortem subjects, postmortem cases and case comments."""

from typing import ClassVar, Self

from django.apps import apps
from django.contrib.auth.models import User
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse

from matching.engine.types.enums import Modality
from matching.models.base import ModelT, Record, Retirable, RetirableQuerySet, Versioned
from matching.models.incidents import Incident


class Sex(models.TextChoices):
    UNKNOWN = ""
    FEMALE = "female"
    MALE = "male"


class PersonQuerySet(RetirableQuerySet[ModelT]):
    def filter_searchable(self, modality: Modality | None = None) -> Self:
        """Return the rows with an active radiograph analysed as `modality`, or with any searchable one if None."""
        radiograph_model = apps.get_model("matching", "Radiograph")  # a direct import would be circular
        owner_filter = {f"exhibit__{self.model._meta.model_name}": OuterRef("pk")}
        radiographs = radiograph_model.objects.active().filter(problem="", **owner_filter)
        if modality:
            radiographs = radiographs.filter(analysis__modality=modality)
        return self.filter(Exists(radiographs))


class Person(Record, Versioned, Retirable):
    """The fields common to Subject and Case. `side` is "am" or "pm"."""

    incident = models.ForeignKey(Incident, models.PROTECT, related_name="%(class)ss")
    reference = models.CharField(max_length=100)
    sex = models.CharField(max_length=6, choices=Sex, blank=True, default=Sex.UNKNOWN)
    notes = models.TextField(blank=True, max_length=20_000)
    synthetic = models.BooleanField(default=False, editable=False, help_text="Generated; no real person.")

    side: ClassVar[str]

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(
                name="%(class)s_reference_once",
                fields=["incident", "reference"],
                violation_error_message="This incident already has a record with that reference.",
            ),
            models.CheckConstraint(name="%(class)s_has_reference", condition=~Q(reference="")),
        ]


class Subject(Person):
    """A known person's antemortem record."""

    family_name = models.CharField(max_length=200, blank=True)
    given_names = models.CharField(max_length=200, blank=True)
    birth_date = models.DateField(null=True, blank=True)
    last_seen = models.DateField(null=True, blank=True)
    source = models.CharField("source practice", max_length=200, blank=True)
    merged_into = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, editable=False, related_name="merged"
    )

    side = "am"
    objects = PersonQuerySet["Subject"].as_manager()

    class Meta(Person.Meta):
        verbose_name = "AM subject"
        indexes = [models.Index(name="subject_by_reference", fields=["reference"])]
        constraints = [
            *Person.Meta.constraints,
            models.CheckConstraint(
                name="merged_is_retired", condition=Q(merged_into=None) | Q(retired_at__isnull=False)
            ),
            models.CheckConstraint(name="not_merged_into_itself", condition=~Q(merged_into=F("pk"))),
            models.CheckConstraint(
                name="seen_after_birth",
                condition=Q(birth_date=None) | Q(last_seen=None) | Q(birth_date__lte=F("last_seen")),
                violation_error_message="The date last seen is before the date of birth.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.reference})" if self.name else self.reference

    def get_absolute_url(self) -> str:
        return reverse("subject", args=[self.uuid])

    @property
    def name(self) -> str:
        """The name as "family name, given names", omitting an empty part."""
        return ", ".join(filter(None, [self.family_name, self.given_names]))


class Case(Person):
    """The postmortem record of one set of remains."""

    class Status(models.TextChoices):
        OPEN = "open"
        IN_REVIEW = "in_review", "In review"
        IDENTIFIED = "identified"
        ACCEPTED = "accepted"  # by the certifying authority
        RELEASED = "released"
        CLOSED = "closed", "Closed unidentified"

    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    # Derived from the outcome and the comparisons by identification_rules.refresh_status. Never a merged record.
    identified_as = models.ForeignKey(
        Subject, models.SET_NULL, null=True, blank=True, editable=False, related_name="identified_cases"
    )
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="assigned_cases")
    found_on = models.DateField(null=True, blank=True)
    found_at = models.CharField("place found", max_length=200, blank=True)
    age_min = models.PositiveSmallIntegerField("youngest likely age", null=True, blank=True)
    age_max = models.PositiveSmallIntegerField("oldest likely age", null=True, blank=True)
    dental_age = models.JSONField(
        default=dict, db_default={}, editable=False, help_text="The sex and tooth stages of a child's age estimate."
    )
    requester = models.CharField("requested by", max_length=200, blank=True)
    request_number = models.CharField("requester’s number", max_length=100, blank=True)
    examined_on = models.DateField(null=True, blank=True)
    examined_at = models.CharField("place of examination", max_length=200, blank=True)
    condition = models.CharField("condition of the remains", max_length=1000, blank=True)

    side = "pm"
    objects = PersonQuerySet["Case"].as_manager()

    class Meta(Person.Meta):
        verbose_name = "PM case"
        constraints = [
            *Person.Meta.constraints,
            models.CheckConstraint(
                name="ages_in_order",
                condition=Q(age_min=None) | Q(age_max=None) | Q(age_min__lte=F("age_max")),
                violation_error_message="The youngest likely age is above the oldest.",
            ),
        ]

    def __str__(self) -> str:
        return self.reference

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.uuid])


class Owned(models.Model):
    """A row that belongs to exactly one of `subject` and `case`."""

    subject = models.ForeignKey(Subject, models.PROTECT, null=True, blank=True, related_name="%(class)ss")
    case = models.ForeignKey(Case, models.PROTECT, null=True, blank=True, related_name="%(class)ss")

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(
                name="%(class)s_has_one_owner",
                condition=Q(subject=None, case__isnull=False) | Q(subject__isnull=False, case=None),
            )
        ]

    @property
    def owner(self) -> Subject | Case:
        owner = self.subject or self.case
        assert owner is not None  # guaranteed by the has_one_owner constraint
        return owner

    @property
    def incident(self) -> Incident:
        return self.owner.incident


class Comment(Record):
    """An examiner's free-text comment on a case."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="comments")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField(max_length=5000)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Comment on {self.case}"
