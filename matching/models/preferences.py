"""The model for a user's display preferences."""

from django.contrib.auth.models import User
from django.db import models

from matching.engine.charts.notation import Notation


class Preferences(models.Model):
    """The preferences of one user. A user without a row has the field defaults."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="preferences")
    notation = models.CharField(
        max_length=9, choices=[(notation.value, notation.value) for notation in Notation], default=Notation.FDI.value
    )
    qualifications = models.CharField(
        "qualifications and position", max_length=200, blank=True, help_text="Such as: DDS, Forensic Odontologist."
    )

    class Meta:
        verbose_name_plural = "preferences"

    def __str__(self) -> str:
        return f"Preferences of {self.user}"
