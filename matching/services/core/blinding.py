"""Blind review: search results and other examiners' opinions are hidden from a reviewer until they conclude."""

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet

from matching.models import Case, Comparison, Fragment, Subject


def get_blinded_case_ids(user: User) -> QuerySet[Case, int]:
    """Return the ids of the cases that `user` is reviewing and of their linked fragments, for use in `case__in`.

    Superusers are not exempt.
    """
    reviewed_ids = _get_pending_reviews(user).values("case")
    body_ids = Fragment.objects.filter(case__in=reviewed_ids).values("body")
    fragment_ids = Fragment.objects.filter(body__in=body_ids).values("case")
    return Case.objects.filter(Q(pk__in=reviewed_ids) | Q(pk__in=fragment_ids)).values_list("pk", flat=True)


def is_blinded(user: User, case: Case) -> bool:
    return get_blinded_case_ids(user).filter(pk=case.pk).exists()


def get_reviewed_subjects(user: User) -> QuerySet[Subject]:
    """Return the subjects that `user` is reviewing, and the records merged into them, whose notes they share."""
    reviewed_ids = _get_pending_reviews(user).values("subject")
    return Subject.objects.filter(Q(pk__in=reviewed_ids) | Q(merged_into__in=reviewed_ids))


def are_notes_withheld(user: User, subject: Subject) -> bool:
    """Return whether the notes on `subject`, which may contain an opinion, are hidden from `user`."""
    return get_reviewed_subjects(user).filter(pk=subject.pk).exists()


def require_unblinded(user: User, case: Case) -> None:
    """Raise PermissionDenied if `user` is reviewing `case` or a fragment linked to it."""
    if is_blinded(user, case):
        raise PermissionDenied("You are reviewing these remains, so this stays hidden until you have concluded.")


def _get_pending_reviews(user: User) -> QuerySet[Comparison]:
    return Comparison.objects.filter(reviewer=user, state__in=Comparison.UNDER_REVIEW)
