"""The model for manually corrected outlines."""

from django.contrib.auth.models import User
from django.db import models

from matching.engine.types.dentition import Dentition
from matching.models.base import Oriented
from matching.models.exhibits import Radiograph


class Correction(Oriented):
    """The outlines that replace automatic segmentation in each new analysis of `radiograph`.

    `orientation` is the orientation of the image on which they were drawn.
    """

    radiograph = models.OneToOneField(Radiograph, models.CASCADE, related_name="correction")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    outlines = models.JSONField(help_text="Teeth and restorations, serialized by Dentition.to_json.")

    def __str__(self) -> str:
        return f"Correction of {self.radiograph}"

    @property
    def dentition(self) -> Dentition:
        return Dentition.from_json(self.outlines)
