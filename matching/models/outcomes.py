"""The model for how a case ended: who it is, by what means, and its acceptance and release."""

from django.db import models
from django.db.models import Q

from matching.models.base import Record, Versioned
from matching.models.incidents import Incident
from matching.models.people import Case, Subject


class CaseOutcome(Record, Versioned):
    """The identification of `case` as `subject`, or as `name` if the person has no AM record."""

    class Method(models.TextChoices):
        DENTAL = "dental", "Dental comparison"
        DNA = "dna", "DNA"
        FINGERPRINTS = "fingerprints", "Fingerprints"
        OTHER = "other", "Other means"

    case = models.OneToOneField(Case, models.PROTECT, related_name="outcome")
    method = models.CharField("identified by", max_length=12, choices=Method)
    subject = models.ForeignKey(Subject, models.PROTECT, null=True, blank=True, related_name="outcomes")
    name = models.CharField(max_length=400, blank=True)
    basis = models.CharField(max_length=200, blank=True, help_text="Such as the laboratory and its report number.")
    identified_on = models.DateField(null=True, blank=True)
    accepted_by = models.CharField(max_length=200, blank=True, help_text="The certifying authority.")
    accepted_on = models.DateField(null=True, blank=True)
    released_to = models.CharField(max_length=200, blank=True)
    released_on = models.DateField(null=True, blank=True)

    class Meta:
        verbose_name = "outcome"
        constraints = [
            models.CheckConstraint(
                name="outcome_names_one_person",
                condition=Q(subject__isnull=False, name="") | (Q(subject=None) & ~Q(name="")),
                violation_error_message="Give either an AM subject or a name.",
            ),
            models.CheckConstraint(
                name="accepted_before_release",
                condition=Q(released_on=None) | Q(accepted_on__isnull=False),
                violation_error_message="Remains are released only after the identification is accepted.",
            ),
        ]

    def __str__(self) -> str:
        return f"Outcome of {self.case}"

    @property
    def incident(self) -> Incident:
        return self.case.incident

    @property
    def status(self) -> Case.Status:
        """The status that this outcome gives its case."""
        if self.released_on:
            return Case.Status.RELEASED
        return Case.Status.ACCEPTED if self.accepted_on else Case.Status.IDENTIFIED
