"""Models for incidents, which scope access control and search, and their memberships."""

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from matching.models.base import Record, Versioned


class Scale(models.TextChoices):
    """The standard that defines an incident's conclusion categories."""

    ABFO = "abfo", "ABFO"
    INTERPOL = "interpol", "INTERPOL"


class Role(models.IntegerChoices):
    """A member's access level. Each value includes the permissions of all lower values."""

    VIEWER = 1
    EXAMINER = 2
    ADMINISTRATOR = 3


class Incident(Record, Versioned):
    """A group of cases and subjects: one disaster, or the office's routine casework."""

    name = models.CharField(max_length=200)
    scale = models.CharField("scale of conclusions", max_length=10, choices=Scale, default=Scale.ABFO)
    standing = models.BooleanField(
        "holds standing missing-person records",
        default=False,
        help_text="Members of any incident that searches the standing records can see this one's AM subjects.",
    )
    searches_standing = models.BooleanField("also searches the standing missing-person records", default=False)
    examiners_edit_subjects = models.BooleanField(
        "examiners may add and edit AM subjects",
        default=False,
        help_text="They need this to confirm a presumed identity. Administrators always may.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.uuid])


class Membership(Record):
    """The role of `user` in `incident`."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role, default=Role.EXAMINER)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_role_in_an_incident", fields=["incident", "user"]),
            models.CheckConstraint(name="known_role", condition=models.Q(role__in=Role.values)),
        ]

    def __str__(self) -> str:
        return f"{self.user}, {self.get_role_display().lower()}"
