"""Converts an image that intake classified as a radiograph into a photograph."""

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import Exhibit, Radiograph, Role
from matching.models.intake import ExhibitKind
from matching.services.analysis import arrivals
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.intake import extraction, sheet_splitting
from matching.services.storage import blob_store, staging


def convert_to_photograph(radiograph: Radiograph, *, by: User, version: int) -> None:
    """Retire every film of the file that holds `radiograph`, and store that file as a photograph.

    `version` is that of the exhibit. Raise ConfirmationRequiredError if a film has markings or corrections.
    """
    exhibit = radiograph.exhibit
    access.require_role(by, exhibit, Role.EXAMINER)
    sheet = sheet_splitting.open_sheet(exhibit, 0)
    with staging.stage_writes(exhibit.owner.uuid):
        fields = extraction.store_photograph(blob_store.ORIGINALS.read(exhibit.sha256))
        if fields is None:
            raise ServiceError(f"{exhibit} is not a single still image, so it cannot be a photograph.")
        with transaction.atomic():
            sheet_splitting.split_sheet(sheet, [], by=by, version=version)
            Exhibit.objects.filter(pk=exhibit.pk).update(kind=ExhibitKind.PHOTOGRAPH, note="")
            exhibit.radiographs.get_or_create(is_photograph=True, defaults={**fields, "taken_on": radiograph.taken_on})
            arrivals.record_radiograph_change(exhibit.owner)
