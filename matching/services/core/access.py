"""Role-based access control. A record that a user may not view is indistinguishable from a nonexistent one.

A superuser administers every incident. Other users have the role of their membership, and may also view the
standing missing-person records if one of their incidents searches them.
"""

from typing import Any
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Exists, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from matching.models import Analysis, Case, Exhibit, Incident, Membership, Radiograph, Role, Subject
from matching.models.base import ModelT, RetirableQuerySet
from matching.models.exhibits import RadiographQuerySet
from matching.models.people import PersonQuerySet


def get_incidents(user: User, role: Role = Role.VIEWER) -> QuerySet[Incident]:
    """Return the incidents in which `user` has at least `role`."""
    if user.is_superuser:
        return Incident.objects.all()
    memberships = Membership.objects.filter(user=user, role__gte=role)
    return Incident.objects.filter(pk__in=memberships.values("incident"))


def get_cases(user: User, role: Role = Role.VIEWER) -> PersonQuerySet[Case]:
    """Return the cases on which `user` has at least `role`."""
    return Case.objects.filter(incident__in=get_incidents(user, role))


def get_subjects(user: User, role: Role = Role.VIEWER) -> PersonQuerySet[Subject]:
    """Return the subjects on which `user` has at least `role`, including viewable standing records."""
    return Subject.objects.filter(incident__in=_get_subject_incidents(user, role))


def get_exhibits(user: User, role: Role = Role.VIEWER) -> RetirableQuerySet[Exhibit]:
    """Return the exhibits on whose owner `user` has at least `role`."""
    return Exhibit.objects.filter(_build_owner_filter(user, role, lookup_prefix=""))


def get_radiographs(user: User, role: Role = Role.VIEWER) -> RadiographQuerySet:
    """Return the radiographs on whose owner `user` has at least `role`."""
    return Radiograph.objects.filter(_build_owner_filter(user, role, lookup_prefix="exhibit__"))


def _build_owner_filter(user: User, role: Role, lookup_prefix: str) -> Q:
    subject_filter = Q(**{f"{lookup_prefix}subject__incident__in": _get_subject_incidents(user, role)})
    case_filter = Q(**{f"{lookup_prefix}case__incident__in": get_incidents(user, role)})
    return subject_filter | case_filter


def _get_subject_incidents(user: User, role: Role) -> QuerySet[Incident]:
    """Return the incidents on whose subjects `user` has at least `role`."""
    member_incidents = get_incidents(user, role)
    if role > Role.VIEWER or user.is_superuser:
        return member_incidents
    searches_standing = Exists(member_incidents.filter(searches_standing=True))
    return Incident.objects.filter(Q(pk__in=member_incidents) | Q(searches_standing, standing=True))


def get_subjects_in_scope(incident: Incident) -> PersonQuerySet[Subject]:
    """Return the active subjects that the cases of `incident` are searched against and may be compared with."""
    incident_filter = Q(pk=incident.pk)
    if incident.searches_standing:
        incident_filter |= Q(standing=True)
    return Subject.objects.active().filter(incident__in=Incident.objects.filter(incident_filter))


def get_members(incident: Incident, role: Role = Role.VIEWER) -> QuerySet[User]:
    """Return the active users with at least `role` in `incident`, including superusers, ordered by username."""
    member_ids = incident.memberships.filter(role__gte=role).values("user")
    return User.objects.filter(Q(pk__in=member_ids) | Q(is_superuser=True), is_active=True).order_by("username")


def get_role(user: User, target: Any) -> Role | None:
    """Return the role of `user` on `target`, or None. `target` is an Incident or has an `incident` attribute."""
    if user.is_superuser:
        return Role.ADMINISTRATOR
    incident = target if isinstance(target, Incident) else target.incident
    if role := Membership.objects.filter(user=user, incident=incident).values_list("role", flat=True).first():
        return Role(role)
    if incident.standing and _is_antemortem(target) and get_incidents(user).filter(searches_standing=True).exists():
        return Role.VIEWER
    return None


def get_owner(target: Any) -> Any:
    """Return the Subject or Case that owns `target`, or `target` itself if it has no owner attribute."""
    if isinstance(target, Analysis):
        return target.radiograph.owner
    return getattr(target, "owner", target)


def _is_antemortem(target: Any) -> bool:
    return isinstance(get_owner(target), Subject)


def has_role(user: User, target: Any, role: Role = Role.VIEWER) -> bool:
    """Return whether `user` has at least `role` on `target`."""
    actual_role = get_role(user, target)
    return actual_role is not None and actual_role >= role


def require_role(user: User, target: Any, role: Role = Role.VIEWER) -> None:
    """Raise Http404 if `user` has no role on `target`, and PermissionDenied if their role is below `role`."""
    actual_role = get_role(user, target)
    if actual_role is None:
        raise Http404
    if actual_role < role:
        raise PermissionDenied(
            f"This needs the role of {role.label.lower()}, and yours is {actual_role.label.lower()}."
        )


def get_authorized_object(
    user: User, source: type[ModelT] | QuerySet[ModelT], uuid: UUID | str, role: Role = Role.VIEWER
) -> ModelT:
    """Return the row of `source` with `uuid` after `require_role`. Raise Http404 if `uuid` is unknown or malformed."""
    try:
        instance = get_object_or_404(source, uuid=uuid)
    except ValidationError:
        raise Http404 from None
    require_role(user, instance, role)
    return instance
