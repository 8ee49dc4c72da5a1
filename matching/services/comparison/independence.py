"""The report's statement of how independent the review was.

Blinding cannot undo what the reviewer saw before it began, so that is reconstructed from the custody log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from matching.engine.types.ranking import Verdict
from matching.models import (
    Case,
    Comment,
    Comparison,
    ConcordancePoint,
    Event,
    EventAction,
    EventKind,
    Opinion,
    Role,
    Search,
    Snapshot,
)
from matching.services.comparison import review_log
from matching.services.core import access, custody_log
from matching.services.records import identification_rules

BLINDING_STATEMENT = (
    "From being asked until concluding, the reviewer was shown neither the first opinion nor any score of this case. "
    "The reviewer was shown the records' details, file names and sources as they were typed, and until being asked "
    "had an examiner's ordinary access to the case."
)


@dataclass(frozen=True)
class BlindingScope:
    """Cases that were withheld from the reviewer from `started_at` on."""

    cases: QuerySet[Case]
    started_at: datetime


def build_statement(comparison: Comparison, first_opinion: Opinion, reviewer: User) -> str:
    """Return BLINDING_STATEMENT, followed by each known exposure of `reviewer` to the case."""
    exposures = "; ".join(dict.fromkeys(_iter_exposures(comparison, first_opinion, reviewer)))
    if not exposures:
        return BLINDING_STATEMENT
    return f"{BLINDING_STATEMENT} Limits to this independence: the reviewer {exposures}."


def _iter_exposures(comparison: Comparison, first_opinion: Opinion, reviewer: User) -> Iterator[str]:
    body_cases = Case.objects.filter(pk__in=identification_rules.get_linked_case_ids(comparison.case))
    body_events = Event.objects.filter(case__in=body_cases.values("uuid"))
    request = _get_review_request(first_opinion, reviewer)
    # A later review of a report with one signature begins with its request, and not with the opinion.
    later_requests = review_log.get_transitions().filter(target=comparison.uuid, action=EventAction.REVIEW_REQUESTED)
    blinded_at = max([request.created_at, *later_requests.values_list("at", flat=True)])
    # The release that stored no `Opinion.records` withheld neither notes nor linked fragments.
    notes_withheld_at = blinded_at if request.records else timezone.now()
    link_times = body_events.filter(kind=EventKind.FRAGMENT, action=EventAction.ADDED).values_list("at", flat=True)
    case_scope = BlindingScope(body_cases.filter(pk=comparison.case_id), blinded_at)
    fragment_scope = BlindingScope(body_cases.exclude(pk=comparison.case_id), max([notes_withheld_at, *link_times]))

    yield from _iter_scope_exposures(case_scope, "this case", comparison, reviewer)
    if fragment_scope.cases.exists():
        yield from _iter_scope_exposures(fragment_scope, "a linked fragment", comparison, reviewer)

    noted_uuids = [owner.uuid for owner in (*body_cases, comparison.subject) if owner.notes]
    if _get_views(reviewer).filter(target__in=noted_uuids, at__lt=notes_withheld_at).exists():
        yield "had opened a record of the remains or the person that carries notes"
    if body_events.filter(actor=reviewer, action=EventAction.REVIEW_ENDED).exists():
        yield "had declined or ended an earlier review of these remains, and was not blinded between that and this one"
    if comparison.opinions.filter(examiner=reviewer, round__lt=first_opinion.round).exists():
        yield "had given one of the earlier opinions"
    if comparison.snapshots.exists():
        yield "could read the earlier signed version"


def _iter_scope_exposures(scope: BlindingScope, label: str, comparison: Comparison, reviewer: User) -> Iterator[str]:
    """Yield the exposures to `scope.cases`, which the phrases call `label`."""
    events = Event.objects.filter(case__in=scope.cases.values("uuid"), actor=reviewer)
    other_comparisons = Comparison.objects.filter(case__in=scope.cases).exclude(pk=comparison.pk)
    is_search = Q(kind__in=[EventKind.SEARCH, EventKind.CANDIDATE]) | Q(action=EventAction.SEARCHED_BY_CHART)
    if events.filter(is_search).exists():
        yield f"had run or opened a search of {label}"
    if events.filter(action=EventAction.REPORT_PREVIEWED, at__lt=scope.started_at).exists():
        yield f"had previewed a report on {label}"
    if _has_opened_match_list(scope, reviewer):
        yield "had opened the incident's match list"
    if _was_alerted(scope, reviewer):
        yield f"could see an alert naming a credible candidate for {label}"
    if events.filter(at__lt=scope.started_at).exists() and _has_colleague_remarks(scope, reviewer):
        yield f"had opened {label} and could read colleagues' comments or points on it"
    if Opinion.objects.filter(comparison__in=other_comparisons, examiner=reviewer).exists():
        yield f"had given an opinion in another comparison of {label}"
    if Snapshot.objects.filter(comparison__in=other_comparisons, created_at__lt=scope.started_at).exists():
        yield f"could read the signed report of another comparison of {label}"


def _get_review_request(first_opinion: Opinion, reviewer: User) -> Opinion:
    """Return the first opinion since which `reviewer` has been blinded without interruption.

    That is `first_opinion`, unless `reviewer` sent the preceding round back.
    """
    previous = first_opinion.comparison.opinions.filter(round=first_opinion.round - 1, is_review=False).first()
    transitions = review_log.get_transitions().filter(target=first_opinion.comparison.uuid)
    transition = transitions.filter(at__lt=first_opinion.created_at).last()
    if previous and transition and transition.action == EventAction.SENT_BACK and transition.actor_id == reviewer.pk:
        return _get_review_request(previous, reviewer)
    return first_opinion


def _get_views(user: User) -> QuerySet[Event]:
    return Event.objects.filter(actor=user, action=EventAction.VIEWED)


def _has_opened_match_list(scope: BlindingScope, reviewer: User) -> bool:
    """The match list is the only page that logs a view of an incident."""
    views = _get_views(reviewer).filter(target__in=scope.cases.values("incident__uuid"))
    # One logged view stands for all views in the following VIEW_DEDUPLICATION_WINDOW.
    earliest = scope.cases.earliest("created_at").created_at - custody_log.VIEW_DEDUPLICATION_WINDOW
    return views.filter(at__range=(earliest, scope.started_at)).exists()


def _was_alerted(scope: BlindingScope, reviewer: User) -> bool:
    """Whether the worklist could have named a candidate to `reviewer`. Views of the worklist are not logged."""
    unassigned = Q(assignee=None, incident__in=access.get_incidents(reviewer, Role.ADMINISTRATOR))
    cases = scope.cases.filter(Q(assignee=reviewer) | unassigned)
    # A match-list search has no job of its own.
    searches = Search.objects.filter(case__in=cases, job=None, verdict=Verdict.CREDIBLE)
    return searches.filter(finished_at__lt=scope.started_at).exists()


def _has_colleague_remarks(scope: BlindingScope, reviewer: User) -> bool:
    readable = Q(created_at__lt=scope.started_at) & ~Q(author=reviewer)
    comments = Comment.objects.filter(readable, case__in=scope.cases)
    points = ConcordancePoint.objects.filter(readable, comparison__case__in=scope.cases)
    return comments.exists() or points.exists()
