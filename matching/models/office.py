"""The office's letterhead and signing policy."""

from django.db import models

from matching.models.base import Versioned

OFFICE_PK = 1
DEFAULT_DECLARATION = (
    "The findings and the opinion in this report are my own, and are true to the best of my knowledge and belief. "
    "They rest on the records listed in it, and I will tell the requester if my opinion changes."
)


class Paper(models.TextChoices):
    """The values are fpdf2's page format names."""

    A4 = "a4", "A4"
    LETTER = "letter", "US Letter"


class Office(Versioned):
    """The settings of the installation. There is at most one row, and none until they are first saved."""

    name = models.CharField("name of the office", max_length=200, blank=True, help_text="Heads every report.")
    address = models.TextField("address and contact details", max_length=500, blank=True)
    paper = models.CharField(max_length=10, choices=Paper, default=Paper.A4)
    declaration = models.TextField(
        max_length=2000, default=DEFAULT_DECLARATION, help_text="Each signer makes it by signing a report."
    )
    allows_single_signature = models.BooleanField(
        "one examiner may sign alone",
        default=False,
        help_text="The report then says that it was not independently reviewed. A later review is a new version.",
    )

    class Meta:
        constraints = [models.CheckConstraint(name="one_office", condition=models.Q(pk=OFFICE_PK))]

    def __str__(self) -> str:
        return self.name
