"""Creates, edits and comments on PM cases."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from matching.common.user_names import format_user_name
from matching.models import Case, Comment, EventAction, Incident, Role
from matching.services.core import access, custody_log, optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.records import record_validation

# The other statuses are derived from the case's comparisons by identification_rules.refresh_status.
MANUAL_STATUSES = (Case.Status.OPEN, Case.Status.CLOSED)


@transaction.atomic
def create_case(incident: Incident, *, by: User, **fields: Any) -> Case:
    """Create a case with `fields`. Raise ServiceError if they are invalid."""
    access.require_role(by, incident, Role.EXAMINER)
    case = Case(incident=incident, **fields)
    _validate_assignee(case, case.assignee)
    record_validation.require_valid(case, fields)
    with _reject_duplicate_reference():
        case.save()
    custody_log.record_event(by, EventAction.OPENED, case)
    return case


@transaction.atomic
def edit_case(case: Case, *, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to `case`. A status may change only between MANUAL_STATUSES."""
    access.require_role(by, case, Role.EXAMINER)
    _validate_assignee(case, changes.get("assignee"))
    record_validation.require_valid(case, changes)
    if "status" in changes:
        current_status = Case.objects.select_for_update().get(pk=case.pk).status
        if current_status not in MANUAL_STATUSES or changes["status"] not in MANUAL_STATUSES:
            raise ServiceError("This case's status follows from its comparisons, and cannot be set by hand.")
    action = EventAction.ASSIGNED if changes.keys() == {"assignee"} else EventAction.EDITED
    with _reject_duplicate_reference():
        optimistic_locking.save_changes(case, by=by, version=version, action=action, **changes)


@transaction.atomic
def add_comment(case: Case, text: str, *, by: User) -> Comment:
    """Add a comment to `case`. The custody log stores only a digest of `text`, salted with the comment's UUID."""
    access.require_role(by, case, Role.EXAMINER)
    comment = case.comments.create(author=by, text=text)
    digest = hashlib.sha256(f"{comment.uuid}{text}".encode()).hexdigest()
    custody_log.record_event(by, EventAction.COMMENTED, case, digest=digest)
    return comment


def _validate_assignee(case: Case, assignee: User | None) -> None:
    if assignee and not access.has_role(assignee, case, Role.EXAMINER):
        raise ServiceError(f"{format_user_name(assignee)} is not an examiner in this incident.")


@contextmanager
def _reject_duplicate_reference() -> Iterator[None]:
    """Run the block in a savepoint, and convert an IntegrityError to a ServiceError."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise ServiceError("This incident already has a case with that reference.") from None
