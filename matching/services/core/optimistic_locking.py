"""Optimistic concurrency control with a `version` column, since SQLite has no row locks."""

from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import EventAction
from matching.models.base import Versioned
from matching.services.core import custody_log
from matching.services.core.errors import ConflictError


@transaction.atomic
def save_changes(
    instance: Versioned, *, by: User | None, version: int, action: EventAction = EventAction.EDITED, **changes: Any
) -> None:
    """Write `changes` to `instance`, increment its version and log `action`.

    Raise ConflictError if the stored version differs from `version`, the one that the user last loaded.
    """
    unmodified_row = type(instance)._base_manager.filter(pk=instance.pk, version=version)
    if not unmodified_row.update(version=version + 1, **changes):
        raise ConflictError(
            f"Someone else changed this {instance._meta.verbose_name} while you were working on it, "
            "so your change was not saved. Reload to see theirs."
        )
    for field_name, value in {**changes, "version": version + 1}.items():
        setattr(instance, field_name, value)
    custody_log.record_event(by, action, instance)
