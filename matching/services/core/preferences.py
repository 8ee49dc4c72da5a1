"""Reads and writes a user's display preferences."""

from django.contrib.auth.models import AnonymousUser, User

from matching.engine.charts.notation import Notation
from matching.models import Preferences


def get_notation(user: User | AnonymousUser) -> Notation:
    """Return the tooth notation of `user`. Django caches the related row, so each instance is queried once."""
    preferences = getattr(user, "preferences", None) or Preferences()
    return Notation(preferences.notation)


def set_notation(user: User, notation: Notation) -> None:
    user.preferences, _ = Preferences.objects.update_or_create(user=user, defaults={"notation": notation.value})


def get_qualifications(user: User) -> str:
    return Preferences.objects.filter(user=user).values_list("qualifications", flat=True).first() or ""


def set_qualifications(user: User, qualifications: str) -> None:
    if qualifications == get_qualifications(user):
        return
    user.preferences, _ = Preferences.objects.update_or_create(user=user, defaults={"qualifications": qualifications})
