"""Worklist notices about comparisons that would otherwise stall or go stale unnoticed.

Notices are derived from the current state, so no upload, merge or account change has to remember to send one.
"""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from matching.common.user_names import format_user_name
from matching.models import (
    Case,
    Chart,
    Comparison,
    DroppedAmendment,
    EventAction,
    Exhibit,
    Membership,
    NoticeDismissal,
    Opinion,
    Radiograph,
    Role,
    Snapshot,
)
from matching.services.comparison import review_log, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import access, blinding, custody_log

State = Comparison.State

MAX_NOTICES_PER_KIND = 20


@dataclass(frozen=True)
class Notice:
    comparison: Comparison
    text: str
    dismissible: bool = True


def list_notices(user: User) -> list[Notice]:
    """Return the notices for `user`, oldest comparison first within each kind, in a fixed number of queries."""
    accessible = Comparison.objects.filter(case__in=access.get_cases(user, Role.EXAMINER).active())
    accessible = accessible.select_related("case", "subject", "examiner", "reviewer").order_by("pk")
    unblinded = accessible.exclude(case__in=blinding.get_blinded_case_ids(user))
    return [
        *_list_stalled_reviews(accessible, user),
        *_list_ended_reviews(unblinded, user),
        *_list_dropped_amendments(unblinded, user),
        *_list_new_evidence(unblinded, user),
    ]


def get_stall_reason(comparison: Comparison) -> str:
    """Return why the review of `comparison` cannot go on, or "" if it can or there is none."""
    if comparison.is_under_review and Comparison.objects.filter(_is_stalled(), pk=comparison.pk).exists():
        return _describe_stall(comparison)
    return ""


@transaction.atomic
def dismiss_notices(comparison: Comparison, *, by: User) -> None:
    """Hide the current notices about `comparison` from `by`. Later events raise new ones."""
    access.require_role(by, comparison, Role.EXAMINER)
    tooth_table.require_visible(comparison, by)
    dismissal = NoticeDismissal.objects.create(comparison=comparison, user=by)
    subject = comparison.subject.merged_into or comparison.subject
    dismissal.exhibits.set(EvidenceSet.load(comparison.case, subject).exhibits)
    custody_log.record_event(by, EventAction.NOTICE_DISMISSED, comparison)


def _has_examiner_role(field: str) -> Q:
    """Whether the user in the comparison's `field` is among `access.get_members(incident, Role.EXAMINER)`."""
    memberships = Membership.objects.filter(user=OuterRef(field), incident=OuterRef("case__incident"))
    has_role = Q(Exists(memberships.filter(role__gte=Role.EXAMINER))) | Q(**{f"{field}__is_superuser": True})
    return has_role & Q(**{f"{field}__is_active": True})


def _is_stalled() -> Q:
    without_reviewer = Q(state=State.IN_REVIEW) & ~_has_examiner_role("reviewer")
    without_examiner = Q(state=State.RETURNED) & ~_has_examiner_role("examiner")
    return without_reviewer | without_examiner


def _describe_stall(comparison: Comparison) -> str:
    awaited_user = comparison.reviewer if comparison.state == State.IN_REVIEW else comparison.examiner
    assert awaited_user is not None  # a comparison under review has both
    return (
        f"This review waits for {format_user_name(awaited_user)}, who can no longer act as an examiner in this "
        "incident. End the review so that a colleague can take it up."
    )


def _list_stalled_reviews(accessible: QuerySet[Comparison], user: User) -> list[Notice]:
    administered = Q(case__incident__in=access.get_incidents(user, Role.ADMINISTRATOR))
    unblinded = ~Q(case__in=blinding.get_blinded_case_ids(user))
    addressed = Q(reviewer=user) | (unblinded & (Q(examiner=user) | administered))
    stalled = accessible.filter(addressed, _is_stalled())[:MAX_NOTICES_PER_KIND]
    return [Notice(comparison, _describe_stall(comparison), dismissible=False) for comparison in stalled]


def _list_ended_reviews(unblinded: QuerySet[Comparison], user: User) -> list[Notice]:
    latest = review_log.get_transitions().filter(target=OuterRef("uuid")).reverse()[:1]
    drafts = unblinded.filter(state__in=[State.DRAFT, State.SIGNED], examiner=user).annotate(
        last_action=Subquery(latest.values("action")),
        ended_by=Subquery(latest.values("actor")),
        ended_at=Subquery(latest.values("at")),
    )
    dismissals = NoticeDismissal.objects.filter(comparison=OuterRef("pk"), user=user)
    dismissed = Exists(dismissals.filter(created_at__gt=OuterRef("ended_at")))
    ended = drafts.filter(~dismissed, last_action=EventAction.REVIEW_ENDED).exclude(ended_by=user.pk)
    comparisons = list(ended[:MAX_NOTICES_PER_KIND])
    actors = User.objects.in_bulk([comparison.ended_by for comparison in comparisons])
    return [
        Notice(comparison, _describe_ended_review(comparison, actors[comparison.ended_by]))
        for comparison in comparisons
    ]


def _describe_ended_review(comparison: Comparison, actor: User) -> str:
    is_signed = comparison.state == State.SIGNED
    next_step = "The report stands with one signature." if is_signed else "Conclude again and name a reviewer."
    return f"{format_user_name(actor)} declined or ended the review. {next_step}"


def _list_dropped_amendments(unblinded: QuerySet[Comparison], user: User) -> list[Notice]:
    dismissals = NoticeDismissal.objects.filter(comparison=OuterRef("comparison"), user=user)
    dismissed = Exists(dismissals.filter(created_at__gt=OuterRef("created_at")))
    dropped = DroppedAmendment.objects.filter(~dismissed, author=user, comparison__in=unblinded.values("pk"))
    dropped = dropped.exclude(dropped_by=user).select_related("comparison__case", "comparison__subject", "dropped_by")
    return [
        Notice(amendment.comparison, f"{format_user_name(amendment.dropped_by)} dropped your amendment.")
        for amendment in dropped[:MAX_NOTICES_PER_KIND]
    ]


def _list_new_evidence(unblinded: QuerySet[Comparison], user: User) -> list[Notice]:
    """Cover the conclusions that more records could settle: all but identifications and exclusions."""
    unassigned = Q(case__assignee=None, case__incident__in=access.get_incidents(user, Role.ADMINISTRATOR))
    gave_opinion = Q(pk__in=Opinion.objects.filter(examiner=user).values("comparison"))
    inconclusive = unblinded.filter(state=State.SIGNED, identifies=False, excludes=False)
    inconclusive = inconclusive.filter(gave_opinion | Q(case__assignee=user) | unassigned)
    identified_statuses = [Case.Status.IDENTIFIED, Case.Status.ACCEPTED, Case.Status.RELEASED]
    inconclusive = inconclusive.exclude(case__status__in=identified_statuses)
    inconclusive = inconclusive.annotate(person=Coalesce("subject__merged_into", "subject"))
    on_case = _has_new_evidence(Q(case=OuterRef("case")), user)
    on_subject = _has_new_evidence(Q(subject=OuterRef("person")), user)
    return [
        Notice(
            comparison, f"A radiograph or chart has arrived since “{comparison.get_conclusion_display()}” was signed."
        )
        for comparison in inconclusive.filter(on_case | on_subject)[:MAX_NOTICES_PER_KIND]
    ]


def _has_new_evidence(owner: Q, user: User) -> Q:
    """Whether `owner` has a radiograph or chart that neither a signature nor a dismissal by `user` covers."""
    snapshots = Snapshot.objects.filter(comparison=OuterRef(OuterRef("pk")))
    dismissals = NoticeDismissal.objects.filter(comparison=OuterRef(OuterRef("pk")), user=user)
    exhibits = Exhibit.objects.active().filter(
        owner,
        Exists(Radiograph.objects.filter(exhibit=OuterRef("pk"), retired_at=None)),
        ~Exists(snapshots.filter(exhibits=OuterRef("pk"))),
        ~Exists(dismissals.filter(exhibits=OuterRef("pk"))),
    )
    charts = Chart.objects.active().filter(
        owner,
        ~Exists(snapshots.filter(created_at__gt=OuterRef("created_at"))),
        ~Exists(dismissals.filter(created_at__gt=OuterRef("created_at"))),
    )
    return Q(Exists(exhibits)) | Q(Exists(charts))
