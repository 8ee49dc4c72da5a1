"""Creates and edits incidents and their memberships."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db import transaction

from matching.common.user_names import format_user_name
from matching.models import EventAction, Incident, Membership, Role
from matching.services.core import access, custody_log, optimistic_locking
from matching.services.core.errors import ConflictError, ServiceError

# These fields expose one incident's subjects to the members of another, so only a superuser may change them.
SUPERUSER_FIELDS = ("standing", "searches_standing")
ACTION_BY_GRANTED_ROLE = {
    Role.VIEWER: EventAction.ROLE_VIEWER_GRANTED,
    Role.EXAMINER: EventAction.ROLE_EXAMINER_GRANTED,
    Role.ADMINISTRATOR: EventAction.ROLE_ADMINISTRATOR_GRANTED,
}


@transaction.atomic
def create_incident(*, by: User, **fields: Any) -> Incident:
    """Create an incident with `fields`, with the superuser `by` as its administrator."""
    if not by.is_superuser:
        raise PermissionDenied("Only the office's administrators can open an incident.")
    incident = Incident.objects.create(**fields)
    Membership.objects.create(incident=incident, user=by, role=Role.ADMINISTRATOR)
    custody_log.record_event(by, EventAction.OPENED, incident)
    return incident


def edit_incident(incident: Incident, *, by: User, version: int, **changes: Any) -> None:
    """Apply `changes` to `incident`. `by` must be its administrator, and a superuser to change SUPERUSER_FIELDS."""
    access.require_role(by, incident, Role.ADMINISTRATOR)
    if not by.is_superuser and changes.keys() & SUPERUSER_FIELDS:
        raise PermissionDenied("Only the office's administrators decide who searches the standing records.")
    optimistic_locking.save_changes(incident, by=by, version=version, **changes)


@transaction.atomic
def set_role(incident: Incident, user: User, role: Role | None, *, by: User, previous_role: Role | None = None) -> None:
    """Set the role of `user` in `incident`, or remove the membership if `role` is None.

    Raise ConflictError if the stored role differs from `previous_role`, the one that `by` last loaded.
    """
    access.require_role(by, incident, Role.ADMINISTRATOR)
    membership = incident.memberships.select_for_update().filter(user=user).first()
    stored_role = membership.role if membership else None
    if stored_role != previous_role:
        raise ConflictError(f"Someone else has changed the membership of {format_user_name(user)}. Reload to see it.")
    if user == by and role != Role.ADMINISTRATOR and not by.is_superuser:
        raise ServiceError("Ask another administrator to change your own role, so that the incident always has one.")
    if role:
        Membership.objects.update_or_create(incident=incident, user=user, defaults={"role": role})
        custody_log.record_event(by, ACTION_BY_GRANTED_ROLE[role], incident, member=user)
    elif membership:
        custody_log.record_event(by, EventAction.REMOVED, incident, member=user)
        membership.delete()
    if user.is_superuser:
        return
    if role in (None, Role.VIEWER):
        for case in incident.cases.filter(assignee=user):
            optimistic_locking.save_changes(
                case, by=by, version=case.version, action=EventAction.UNASSIGNED, assignee=None
            )
    user.is_staff = user.memberships.filter(role=Role.ADMINISTRATOR).exists()  # grants access to the admin site
    user.save(update_fields=["is_staff"])
