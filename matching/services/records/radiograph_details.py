"""Edits the date, pixel spacing and caption of a radiograph or photograph."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import Radiograph, Role, Subject
from matching.services.core import access, optimistic_locking
from matching.services.records import record_validation, subjects


@transaction.atomic
def edit_details(radiograph: Radiograph, *, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to `radiograph`. The changes of an AM radiograph are also stored in its subject's history."""
    access.require_role(by, radiograph, Role.EXAMINER)
    if not changes:
        return
    record_validation.require_valid(radiograph, changes)
    if isinstance(radiograph.owner, Subject):
        subjects.save_with_revisions(radiograph, by=by, version=version, **changes)
    else:
        optimistic_locking.save_changes(radiograph, by=by, version=version, **changes)
