"""The model for a CT or CBCT study. The radiographs that are derived from it belong to its exhibit."""

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from matching.models.base import Record, Versioned
from matching.models.exhibits import Exhibit
from matching.models.incidents import Incident
from matching.models.jobs import Job
from matching.models.people import Case, Subject


class CtScan(Record, Versioned):
    """The head in the CT that `exhibit` holds. Its job fills in the fields after `job`."""

    exhibit = models.OneToOneField(Exhibit, models.CASCADE, related_name="scan")
    taken_on = models.DateField(null=True)
    adjusted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Who moved the arch.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="scans")

    voxels = models.CharField(max_length=64, blank=True, db_index=True, help_text="Digest in blob_store.VOXELS.")
    geometry = models.JSONField(default=dict, help_text="The spacing_mm, origin_mm and directions of the Volume.")
    jaw_model = models.JSONField(null=True, help_text="Serialized by JawModel.to_json. Null if no jaws were found.")
    study_key = models.CharField(max_length=64, blank=True, help_text="Equal for all series of one acquisition.")
    slice_spacing_mm = models.FloatField(null=True)
    has_patient_orientation = models.BooleanField(default=False)
    description = models.CharField(max_length=200, blank=True)
    notes = models.TextField(blank=True, help_text="Defects of the series, such as missing slices.")
    problem = models.TextField(blank=True, help_text="Why it cannot be searched.")

    class Meta:
        verbose_name = "CT scan"

    def __str__(self) -> str:
        return self.exhibit.name

    def get_absolute_url(self) -> str:
        return reverse("scan", args=[self.uuid])

    @property
    def owner(self) -> Subject | Case:
        return self.exhibit.owner

    @property
    def incident(self) -> Incident:
        return self.exhibit.incident

    @property
    def is_pending(self) -> bool:
        return self.job is not None and self.job.is_pending
