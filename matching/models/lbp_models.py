"""Storage for the fitted LBP-NCA angiography classifier. It is derived data, and is refitted if deleted."""

from django.db import models

from matching.models.incidents import Incident


class StoredLbpModel(models.Model):
    """A serialized classifier, fitted to the angiograms in the search scope of `incident`."""

    incident = models.OneToOneField(Incident, models.CASCADE, related_name="+")
    enrolment_sha256 = models.CharField(
        max_length=64, db_index=True, help_text="Of the analysis ids and their subjects."
    )
    model = models.BinaryField()

    def __str__(self) -> str:
        return f"LBP model of {self.incident}"
