"""Forms and fields for uploading files and splitting scanned sheets."""

import posixpath
import re
from datetime import date
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile

from matching.engine.types.enums import Modality
from matching.forms.base import DatePickerInput, JSONField, VersionedForm, VersionForm
from matching.models import Radiograph
from matching.models.exhibits import MODALITY_CHOICES
from matching.readers.images.containers import FileEntry, create_bytes_entry, create_file_entry
from matching.readers.images.parsed_file import Corners
from matching.readers.images.sheets import round_corners
from matching.services.intake.uploads import UploadOptions
from matching.services.records import record_validation

MIN_SPACING_MM = 0.001
MAX_SPACING_MM = 2.0

_BROWSER_ESCAPE = re.compile("%(22|0D|0A)")  # the only escapes in a multipart file name (HTML, 4.10.22.8)


def validate_past_date(value: date) -> None:
    if message := record_validation.describe_impossible_date(value):
        raise forms.ValidationError(message)


def create_upload_entry(upload: "UploadedFile[bytes]", directory: str = "") -> FileEntry:
    """Wrap `upload` in a FileEntry under `directory`. An upload that Django spooled to disk is not read into memory."""
    name = posixpath.join(directory, _BROWSER_ESCAPE.sub(lambda match: unquote(match[0]), upload.name or "unnamed"))
    if isinstance(upload, TemporaryUploadedFile):
        return create_file_entry(Path(upload.temporary_file_path()), name)
    return create_bytes_entry(name, upload.read())


class MultipleFileInput(forms.FileInput):
    """A file input with the `multiple` attribute."""

    allow_multiple_selected = True


class MultipleFileField(forms.Field):
    """Cleans to a list of uploads. Unlike FileField it accepts empty files, which intake reports individually."""

    widget = MultipleFileInput

    def to_python(self, value: "list[UploadedFile[bytes]] | None") -> "list[UploadedFile[bytes]]":
        return value or []


class UploadForm(forms.Form):
    """One upload request: the files, their directory on the client, and metadata that applies to all of them."""

    uploads = MultipleFileField(required=False)
    folder = forms.CharField(required=False, max_length=1000, widget=forms.HiddenInput)
    supplier = forms.CharField(label="Supplied by", required=False, max_length=200)
    taken_on = forms.DateField(
        label="Taken on, unless the file says",
        required=False,
        widget=DatePickerInput(),
        validators=[validate_past_date],
    )
    modality = forms.ChoiceField(label="Type", required=False, choices=[("", "Detect"), *MODALITY_CHOICES])

    def get_entries(self) -> list[FileEntry]:
        return [create_upload_entry(upload, self.cleaned_data["folder"]) for upload in self.cleaned_data["uploads"]]

    def get_upload_metadata(self, by: User) -> UploadOptions:
        values = self.cleaned_data
        modality = Modality(values["modality"]) if values["modality"] else None
        return UploadOptions(by, values["supplier"], values["taken_on"], modality)


class RadiographForm(VersionedForm[Radiograph]):
    """The date of an image, with a radiograph's pixel spacing or a photograph's caption."""

    spacing_mm = forms.FloatField(
        label="Pixel spacing (mm)",
        required=False,
        min_value=MIN_SPACING_MM,
        max_value=MAX_SPACING_MM,
        help_text="The width of one pixel, which the ruler needs. A scan at 600 dpi has 0.0423.",
    )

    class Meta:
        model = Radiograph
        fields = ["caption", "taken_on", "spacing_mm"]
        widgets = {"taken_on": DatePickerInput()}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A photograph is stored at a reduced size and has perspective, so it has no pixel spacing.
        del self.fields["spacing_mm" if self.instance.is_photograph else "caption"]


class SheetSplitForm(VersionForm):
    """The outlines of the films on one page of a scanned sheet, as JSON: four [x, y] corners for each film."""

    films = JSONField(required=False, widget=forms.HiddenInput)

    def clean_films(self) -> list[Corners]:
        films: Any = self.cleaned_data["films"]
        try:
            return [round_corners(points) for points in films or []]
        except (TypeError, ValueError, OverflowError):
            raise forms.ValidationError("Each film must be four corners, each an x and a y.") from None
