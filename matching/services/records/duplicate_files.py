"""Finds identical files in different records, which indicate a filing error or a duplicate record."""

from collections import defaultdict

from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef

from matching.models import Case, Exhibit, Subject
from matching.models.base import RetirableQuerySet
from matching.services.core import access


def find_other_owners(user: User, owner: Subject | Case) -> dict[str, list[Subject | Case]]:
    """Return, by SHA-256, the other records that contain a file of `owner`. Only those visible to `user` count."""
    owner_exhibits = owner.exhibits.active()
    identical_exhibits = _get_active_exhibits(user).filter(sha256__in=owner_exhibits.values("sha256"))
    owners_by_digest = defaultdict(list)
    for exhibit in identical_exhibits.exclude(pk__in=owner_exhibits).select_related("subject", "case"):
        owners_by_digest[exhibit.sha256].append(exhibit.owner)
    return owners_by_digest


def get_shared_exhibits(user: User) -> RetirableQuerySet[Exhibit]:
    """Return the exhibits visible to `user` whose SHA-256 equals that of another visible exhibit."""
    exhibits = _get_active_exhibits(user)
    identical_exhibits = exhibits.filter(sha256=OuterRef("sha256")).exclude(pk=OuterRef("pk"))
    return exhibits.filter(Exists(identical_exhibits))


def _get_active_exhibits(user: User) -> RetirableQuerySet[Exhibit]:
    return access.get_exhibits(user).active().filter(subject__retired_at=None, case__retired_at=None)
