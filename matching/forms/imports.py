"""Forms for uploading a bulk import and choosing how it is parsed."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.models import User

from matching.forms.base import JSONField
from matching.forms.intake import MultipleFileField, MultipleFileInput, create_upload_entry
from matching.models import Role
from matching.models.imports import SIDE_CHOICES
from matching.readers.images.containers import FileEntry
from matching.readers.manifests.dates import DateOrder
from matching.readers.manifests.tables import ENCODINGS
from matching.services.core import access
from matching.services.intake.bulk.import_layout import MAX_OUTER_DIRECTORY_COUNT


class ImportForm(forms.Form):
    """An optional manifest, and the files as one archive, one zip for each person or a directory tree."""

    incident: "forms.ModelChoiceField[Any]" = forms.ModelChoiceField(None, empty_label=None, to_field_name="uuid")
    side = forms.ChoiceField(label="These are", choices=SIDE_CHOICES)
    archive = forms.FileField(
        label="One zip of everyone",
        required=False,
        help_text="It holds a folder, a zip or one file for each person, named by their reference.",
    )
    zips = MultipleFileField(
        label="Or a zip for each person", required=False, help_text="Each named by their reference."
    )
    tree = MultipleFileField(
        label="Or a folder of everyone",
        required=False,
        widget=MultipleFileInput({"webkitdirectory": True, "data-most-files": settings.DATA_UPLOAD_MAX_NUMBER_FILES}),
        help_text=f"Laid out like the zip, with fewer than {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files.",
    )
    # The relative path of each file in `tree`. Django keeps only the base names of uploads.
    paths = JSONField(required=False, widget=forms.HiddenInput)
    manifest = forms.FileField(
        required=False,
        help_text="Optional. CSV or XLSX with a Reference column, and any of: Family name, Given names, Sex, "
        "Birth date, Last seen, Source practice, Exposure date, File; for cases, Date found and Place found.",
    )
    supplier = forms.CharField(
        label="Supplied by", required=False, max_length=200, help_text="Where the manifest does not say."
    )

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["incident"].queryset = access.get_incidents(user, Role.ADMINISTRATOR)  # type: ignore[attr-defined]

    def clean(self) -> None:
        used_sources = [name for name in ("archive", "zips", "tree") if self.cleaned_data.get(name)]
        if len(used_sources) > 1:
            raise forms.ValidationError("Send the files in one of the three ways only.")
        if not used_sources and not self.cleaned_data.get("manifest"):
            raise forms.ValidationError("Choose some files, a manifest or both.")
        if used_sources == ["tree"] and not self._has_valid_paths():
            raise forms.ValidationError("The browser did not send the path of each file. Choose the folder again.")

    def get_values(self) -> dict[str, Any]:
        """Return the keyword arguments for `import_batches.create_batch`."""
        values = {name: self.cleaned_data[name] for name in ("incident", "side", "archive", "manifest", "supplier")}
        return {**values, "loose_files": self._create_entries()}

    def _has_valid_paths(self) -> bool:
        paths = self.cleaned_data.get("paths")
        if not isinstance(paths, list) or len(paths) != len(self.cleaned_data["tree"]):
            return False
        return all(isinstance(path, str) for path in paths)

    def _create_entries(self) -> list[FileEntry]:
        """Return the entries of `tree`, with paths relative to the chosen directory, or else those of `zips`."""
        if not self.cleaned_data["tree"]:
            return [create_upload_entry(upload) for upload in self.cleaned_data["zips"]]
        entries = []
        for upload, path in zip(self.cleaned_data["tree"], self.cleaned_data["paths"]):
            directory = "/".join(path.split("/")[1:-1])
            entries.append(create_upload_entry(upload, directory))
        return entries


class ImportOptionsForm(forms.Form):
    """The parsing options on the preview page, and an optional replacement manifest."""

    file_each = forms.BooleanField(label="Each file is one person, named by their reference", required=False)
    outer_directory_count = forms.IntegerField(
        label="Outer folders",
        required=False,
        min_value=0,
        max_value=MAX_OUTER_DIRECTORY_COUNT,
        help_text="How many folders deep the people are. Leave it empty to detect that.",
    )
    date_order = forms.ChoiceField(
        label="03/04/1985 means",
        required=False,
        choices=[
            ("", "Ask if it matters"),
            (DateOrder.DAY_FIRST.value, "3 April 1985 (day first)"),
            (DateOrder.MONTH_FIRST.value, "4 March 1985 (month first)"),
        ],
    )
    encoding = forms.ChoiceField(label="Encoding of a CSV manifest", choices=list(ENCODINGS.items()))
    manifest = forms.FileField(label="Replace the manifest", required=False)
