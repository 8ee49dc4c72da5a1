"""Links cases as fragments of one body. A subject can be identified in several cases only if they are linked."""

from uuid import uuid4

from django.contrib.auth.models import User
from django.db import transaction

from matching.models import Case, EventAction, Fragment, Role
from matching.services.core import access, blinding, custody_log
from matching.services.core.errors import ServiceError
from matching.services.records.identification_rules import (
    get_identified_subject_ids,
    get_linked_case_ids,
    lock_records,
    require_one_body,
)


@transaction.atomic
def link_cases(case: Case, other_case: Case, *, by: User, reason: str) -> None:
    """Merge the fragment groups of `case` and `other_case`. Raise ServiceError if their conclusions conflict."""
    _require_unblinded_examiner(by, case)
    _require_unblinded_examiner(by, other_case)
    if not reason.strip():
        raise ServiceError("Give the reason for linking these cases.")
    lock_records(case_ids=get_linked_case_ids(case) | get_linked_case_ids(other_case))
    # The groups are read again, because they may have changed before the locks were acquired.
    case_group_ids = get_linked_case_ids(case)
    if other_case.pk in case_group_ids:
        raise ServiceError("Those are one case, or are linked already.")
    merged_group_ids = case_group_ids | get_linked_case_ids(other_case)
    require_one_body(merged_group_ids)
    body_id = uuid4()
    Fragment.objects.filter(case__in=merged_group_ids).update(body=body_id)
    defaults = {"body": body_id, "reason": reason.strip(), "linked_by": by}
    for linked_case in (case, other_case):
        fragment, _ = Fragment.objects.get_or_create(case=linked_case, defaults=defaults)
        custody_log.record_event(by, EventAction.ADDED, fragment)


@transaction.atomic
def unlink_case(case: Case, *, by: User) -> None:
    """Remove `case` from its fragment group, and dissolve the group if only one case would remain."""
    _require_unblinded_examiner(by, case)
    lock_records(case_ids=get_linked_case_ids(case))
    other_case_ids = get_linked_case_ids(case) - {case.pk}
    if not other_case_ids:
        raise ServiceError("This case is not linked to another.")
    if get_identified_subject_ids([case.pk]) & get_identified_subject_ids(other_case_ids):
        raise ServiceError(
            "One person is identified both in this case and in another of its fragments. Amend that first."
        )
    unlinked_ids = [case.pk, *other_case_ids] if len(other_case_ids) == 1 else [case.pk]
    for fragment in Fragment.objects.filter(case__in=unlinked_ids):
        custody_log.record_event(by, EventAction.REMOVED, fragment)
        fragment.delete()


def list_linked_fragments(case: Case, user: User) -> list[Fragment]:
    """Return the other fragments in the group of `case` that `user` may view, ordered by case reference."""
    body_ids = Fragment.objects.filter(case=case).values("body")
    fragments = Fragment.objects.filter(body__in=body_ids, case__in=access.get_cases(user)).exclude(case=case)
    return list(fragments.select_related("case", "linked_by").order_by("case__reference"))


def _require_unblinded_examiner(user: User, case: Case) -> None:
    access.require_role(user, case, Role.EXAMINER)
    blinding.require_unblinded(user, case)
