"""Reads and edits the office's settings."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from matching.models import EventAction, Incident, Office
from matching.models.office import OFFICE_PK
from matching.services.core import custody_log
from matching.services.core.errors import ConflictError


def get_office() -> Office:
    """Return the stored settings, or an unsaved row with the defaults."""
    return Office.objects.first() or Office(pk=OFFICE_PK)


def require_office_administrator(user: User) -> None:
    if not user.is_superuser:
        raise PermissionDenied("Only the office's administrators can change its settings.")


@transaction.atomic
def edit_office(*, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to the settings. A change of the signing policy is logged in every incident."""
    require_office_administrator(by)
    office, _ = Office.objects.get_or_create(pk=OFFICE_PK)
    if not Office.objects.filter(version=version).update(version=version + 1, **changes):
        raise ConflictError("Someone else has changed the office's settings meanwhile. Reload to see them.")
    allows_single_signature = changes.get("allows_single_signature", office.allows_single_signature)
    if allows_single_signature != office.allows_single_signature:
        action = EventAction.SINGLE_SIGNATURE_ALLOWED if allows_single_signature else EventAction.REVIEW_REQUIRED
        for incident in Incident.objects.all():
            custody_log.record_event(by, action, incident)
