"""Exhibit metadata extracted at intake: the file type and the DICOM patient."""

from dataclasses import fields

from django.db import models

from matching.models.exhibits import Exhibit
from matching.readers.images.parsed_file import FileKind, Patient


class ExhibitKind(models.TextChoices):
    """The values of `Exhibit.kind`."""

    IMAGE = FileKind.IMAGE.value, "Radiographs"
    DOCUMENT = FileKind.DOCUMENT.value, "Written record"
    PHOTOGRAPH = FileKind.PHOTOGRAPH.value, "Photograph or notes"
    VOLUME = FileKind.VOLUME.value, "CT or other volume"
    SURFACE_SCAN = FileKind.SURFACE_SCAN.value, "Surface scan"
    UNOPENED_ARCHIVE = FileKind.UNOPENED_ARCHIVE.value, "Unopened archive"
    UNKNOWN = FileKind.UNKNOWN.value, "Unknown format"
    DAMAGED = FileKind.DAMAGED.value, "Damaged"
    ARCHIVE = "archive", "Archive"
    QUERIED = "queried", "Another patient?"  # radiographs are retired until an examiner confirms the patient


EXHIBIT_LABELS = dict(ExhibitKind.choices)


class NamedPatient(models.Model):
    """The patient attributes in the DICOM header of `exhibit`."""

    exhibit = models.OneToOneField(Exhibit, models.CASCADE, related_name="patient")
    family_name = models.TextField(blank=True)
    given_names = models.TextField(blank=True)
    identifier = models.TextField(blank=True)
    birth_date = models.DateField(null=True)
    sex = models.CharField(max_length=1, blank=True)

    def __str__(self) -> str:
        return str(self.to_patient())

    def to_patient(self) -> Patient:
        return Patient(**{field.name: getattr(self, field.name) for field in fields(Patient)})
