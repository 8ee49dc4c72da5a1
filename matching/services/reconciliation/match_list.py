"""An incident's match list as one user may see it. Every query omits the cases to which that user is blinded."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, Q, QuerySet, Subquery

from matching.engine.matchers.verdict import MAX_SHARED_THRESHOLD
from matching.engine.types.ranking import Verdict
from matching.models import (
    Candidate,
    Case,
    Chart,
    ChartLead,
    Comparison,
    Dismissal,
    Duplicate,
    EventAction,
    Fragment,
    Incident,
    Job,
    JobKind,
    Overlap,
    Radiograph,
    Reconciliation,
    Role,
    Search,
    Subject,
)
from matching.services.analysis.arrivals import UNIDENTIFIED_STATUSES, get_searchable_cases
from matching.services.core import access, custody_log
from matching.services.core.blinding import get_blinded_case_ids, require_unblinded
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records.identified_subjects import is_identified_elsewhere
from matching.services.search import current_verdicts

SimilarPairT = TypeVar("SimilarPairT", Duplicate, Overlap)

_UPDATE_JOB_KINDS = (JobKind.PROCESS_ARRIVALS, JobKind.RECONCILE_CASES, JobKind.RECONCILE_CHARTS)
_SAME_SUBJECT = Q(subject=OuterRef("subject")) | Q(subject__merged_into=OuterRef("subject"))
_WITHIN_SHARED_THRESHOLD = Q(false_positive_probability__lte=MAX_SHARED_THRESHOLD)
_STRONGEST_FIRST = ("false_positive_probability", "-score", "pk")


@dataclass(frozen=True)
class ReconciliationProgress:
    """The combined state of the jobs of one reconciliation."""

    reconciliation: Reconciliation
    completed_fraction: float
    is_running: bool
    failed_jobs: list[Job]


@dataclass(frozen=True)
class UpdateStatus:
    """What the match list does not cover yet."""

    updating: bool  # a background job has yet to apply some arrivals
    pending_analyses: int
    failed_analyses: int


@dataclass(frozen=True)
class SubjectConflict:
    """A subject that is matched by cases from more than one body."""

    subject: Subject
    claims: list[tuple[Case, Candidate | None]]  # None for a case that is identified as the subject


def get_progress(incident: Incident) -> ReconciliationProgress | None:
    """Return the progress of the latest reconciliation of `incident`, or None if it has had none."""
    latest = incident.reconciliations.select_related("requested_by").last()
    if latest is None:
        return None
    summary = latest.jobs.aggregate(
        completed_fraction=Avg("progress", default=1.0),
        pending_count=Count("pk", filter=Q(state__in=Job.PENDING_STATES)),
    )
    return ReconciliationProgress(
        reconciliation=latest,
        completed_fraction=summary["completed_fraction"],
        is_running=summary["pending_count"] > 0,
        failed_jobs=list(latest.jobs.filter(state=Job.State.FAILED)),
    )


def get_update_status(incident: Incident) -> UpdateStatus:
    """Return whether updates of the match list are queued, and the counts of radiographs without an analysis."""
    updates = incident.jobs.filter(kind__in=_UPDATE_JOB_KINDS, state__in=Job.PENDING_STATES)
    subjects = access.get_subjects_in_scope(incident)
    cases = Case.objects.active().filter(incident=incident)
    in_scope = _is_member_of(subjects, "exhibit__subject") | _is_member_of(cases, "exhibit__case")
    radiographs = Radiograph.objects.active().filter(in_scope)
    return UpdateStatus(
        updating=updates.exists(),
        pending_analyses=radiographs.filter(job__state__in=Job.PENDING_STATES).count(),
        failed_analyses=radiographs.filter(job__state=Job.State.FAILED).count(),
    )


def list_visible_cases(user: User, incident: Incident) -> QuerySet[Case]:
    return Case.objects.active().filter(incident=incident).exclude(pk__in=get_blinded_case_ids(user))


def list_outdated_cases(user: User, incident: Incident) -> QuerySet[Case]:
    """Return the open cases whose match list entry is missing, lacks a current analysis or uses a retired image."""
    searches = Search.objects.filter(match_list_entry__case__incident=incident, pm_analyses__isnull=False)
    radiographs = Radiograph.objects.active().filter(exhibit__case__incident=incident, analysis__isnull=False)
    changed_case_ids = radiographs.exclude(analysis__in=searches.values("pm_analyses")).values("exhibit__case")
    invalid_search_ids = current_verdicts.select_retired_matches().values("candidate__search")
    is_stale = (
        Q(match_list_entry=None) | Q(pk__in=changed_case_ids) | Q(match_list_entry__search__in=invalid_search_ids)
    )
    return get_searchable_cases(incident).filter(is_stale).exclude(pk__in=get_blinded_case_ids(user))


def list_pairs(user: User, incident: Incident) -> QuerySet[Candidate]:
    """Return each open case's best remaining candidate and its other notable ones, strongest first.

    A candidate is notable if the verdict is about it, or its probability is at most MAX_SHARED_THRESHOLD. A subject
    that is identified as another body is left out unless it is within that threshold, which suggests a fragment or an
    error.
    """
    is_unidentified = ~is_identified_elsewhere("search__case")
    is_notable = Q(rank=1) | Q(in_verdict=True) | _WITHIN_SHARED_THRESHOLD
    # This comes first and is uncorrelated, which spares four in five candidates every subquery below.
    possible = Candidate.objects.filter(is_notable | ~Q(search__in=_select_unaffected_leaders().values("search")))
    cases = list_visible_cases(user, incident)
    candidates = _select_open_candidates(possible, cases, access.get_subjects_in_scope(incident))
    candidates = candidates.filter(is_unidentified | _WITHIN_SHARED_THRESHOLD)
    higher_ranked = _exclude_ruled_out(Candidate.objects.filter(search=OuterRef("search"), rank__lt=OuterRef("rank")))
    higher_ranked = higher_ranked.filter(is_unidentified)
    return candidates.filter(is_notable | ~Exists(higher_ranked)).order_by(*_STRONGEST_FIRST)


def load_pair_details(candidate_ids: Iterable[int]) -> QuerySet[Any]:
    """Return the candidates, annotated with their flags, `current_verdict` and the `state` of any comparison."""
    search = current_verdicts.annotate_searches(Search.objects.filter(pk=OuterRef("search")))
    comparison = Comparison.objects.filter(case=OuterRef("search__case"), subject=OuterRef("subject"))
    return (
        current_verdicts.annotate_candidates(Candidate.objects.filter(pk__in=list(candidate_ids)))
        .select_related("subject", "search__case__assignee")
        .defer("search__am_analyses")
        .annotate(
            state=Subquery(comparison.values("state")),
            current_verdict=Subquery(search.values("current_verdict")),
        )
        .order_by(*_STRONGEST_FIRST)
    )


def list_chart_leads(user: User, incident: Incident) -> QuerySet[ChartLead]:
    """Return each open case's best remaining chart lead, strongest first."""
    charts = Chart.objects.active()
    has_charts = Exists(charts.filter(case=OuterRef("case"))) & Exists(charts.filter(subject=OuterRef("subject")))
    in_scope = _is_member_of(access.get_subjects_in_scope(incident))
    leads = ChartLead.objects.filter(has_charts, in_scope, ~_is_ruled_out("case"), ~is_identified_elsewhere("case"))
    has_better_lead = Exists(leads.filter(case=OuterRef("case"), pk__lt=OuterRef("pk")))  # leads are stored best first
    cases = list_visible_cases(user, incident).filter(status__in=UNIDENTIFIED_STATUSES)
    return leads.filter(~has_better_lead, case__in=cases).select_related("case__assignee", "subject")


def find_conflicts(user: User, incident: Incident) -> dict[int, list[int]]:
    """Map the id of each subject that is matched by more than one body to the ids of the matching cases.

    A case matches by a probability of at most MAX_SHARED_THRESHOLD, or by an identification. Linked fragments
    count as one body.
    """
    candidate_pairs = _select_strong_pairs(user, incident).values_list("subject", "search__case")
    identified_cases = list_visible_cases(user, incident).filter(identified_as__isnull=False)
    identified_pairs = identified_cases.values_list("identified_as", "pk")
    case_ids_by_subject: dict[int, list[int]] = defaultdict(list)
    for subject_id, case_id in dict.fromkeys([*candidate_pairs, *identified_pairs]):
        case_ids_by_subject[subject_id].append(case_id)
    body_by_case = dict(Fragment.objects.filter(case__incident=incident).values_list("case", "body"))

    def count_bodies(case_ids: list[int]) -> int:
        return len({body_by_case.get(case_id, case_id) for case_id in case_ids})

    return {subject_id: case_ids for subject_id, case_ids in case_ids_by_subject.items() if count_bodies(case_ids) > 1}


def load_conflict_details(
    user: User, incident: Incident, case_ids_by_subject: dict[int, list[int]]
) -> list[SubjectConflict]:
    """Load the subjects, cases and candidates for `case_ids_by_subject`, a subset of the result of `find_conflicts`."""
    pairs = _select_strong_pairs(user, incident).filter(subject__in=case_ids_by_subject)
    candidates = load_pair_details(pairs.values_list("pk", flat=True))
    candidate_by_pair = {(candidate.subject_id, candidate.search.case_id): candidate for candidate in candidates}
    subjects = Subject.objects.in_bulk(case_ids_by_subject)
    cases = Case.objects.in_bulk([case_id for case_ids in case_ids_by_subject.values() for case_id in case_ids])
    conflicts = []
    for subject_id, case_ids in case_ids_by_subject.items():
        claims = [(cases[case_id], candidate_by_pair.get((subject_id, case_id))) for case_id in case_ids]
        conflicts.append(SubjectConflict(subjects[subject_id], claims))
    return conflicts


def list_exclusions(user: User, incident: Incident) -> QuerySet[Comparison]:
    """Return the signed exclusions, newest comparison first."""
    exclusions = Comparison.objects.filter(case__in=list_visible_cases(user, incident), excludes=True)
    exclusions = exclusions.filter(_is_member_of(access.get_subjects(user)))
    return exclusions.select_related("case", "subject").order_by("-pk")


def list_dismissals(user: User, incident: Incident) -> QuerySet[Dismissal]:
    """Return the dismissed pairs, newest first."""
    cases = list_visible_cases(user, incident)
    dismissals = Dismissal.objects.filter(_is_member_of(access.get_subjects(user)), case__in=cases)
    return dismissals.select_related("case", "subject", "by").order_by("-pk")


def list_duplicates(incident: Incident) -> QuerySet[Duplicate]:
    """Return the pairs of subjects that may be one person."""
    return _filter_similar_pairs(Duplicate.objects.filter(incident=incident), access.get_subjects_in_scope(incident))


def list_overlaps(user: User, incident: Incident) -> QuerySet[Overlap]:
    """Return the pairs of cases that show the same anatomy, except those already linked as fragments of one body."""
    is_linked = Exists(Fragment.objects.filter(case=OuterRef("first"), body=OuterRef("second__fragment__body")))
    overlaps = Overlap.objects.filter(~is_linked, incident=incident)
    return _filter_similar_pairs(overlaps, list_visible_cases(user, incident))


def list_alerts(user: User) -> QuerySet[Candidate]:
    """Return the credible candidates on which no opinion has been given.

    They cover the cases assigned to `user`, and the unassigned cases of the incidents that `user` administers.
    """
    is_unassigned = Q(assignee=None, incident__in=access.get_incidents(user, Role.ADMINISTRATOR))
    cases = access.get_cases(user).active().filter(Q(assignee=user) | is_unassigned)
    unblinded_cases = cases.exclude(pk__in=get_blinded_case_ids(user))
    has_opinion = Exists(Comparison.objects.filter(_SAME_SUBJECT, case=OuterRef("search__case"), round__gt=0))
    candidates = _select_open_candidates(Candidate.objects.all(), unblinded_cases, access.get_subjects(user))
    credible_candidates = candidates.filter(rank=1, search__verdict=Verdict.CREDIBLE)
    return credible_candidates.filter(~has_opinion).select_related("subject", "search__case").order_by("-search")


@transaction.atomic
def dismiss_pair(case: Case, subject: Subject, *, by: User, reason: str) -> None:
    """Remove the pair from the match list without a conclusion. Raise ConflictError if it is already dismissed."""
    _require_examiner(by, case)
    if not reason.strip():
        raise ServiceError("Give the reason for setting this pair aside.")
    dismissal, created = case.dismissals.get_or_create(subject=subject, defaults={"by": by, "reason": reason.strip()})
    if not created:
        raise ConflictError("Someone has already set this pair aside, so your reason was not saved.")
    custody_log.record_event(by, EventAction.DISMISSED, dismissal)


@transaction.atomic
def reinstate_pair(dismissal: Dismissal, *, by: User) -> None:
    """Delete `dismissal`, which returns its pair to the match list."""
    _require_examiner(by, dismissal.case)
    custody_log.record_event(by, EventAction.REINSTATED, dismissal)
    dismissal.delete()


@transaction.atomic
def set_similar_pair_dismissed(pair: Duplicate | Overlap, *, dismissed: bool, by: User) -> None:
    """Mark the two records of `pair` as different people, or clear that mark if `dismissed` is false."""
    access.require_role(by, pair, Role.EXAMINER)
    if isinstance(pair, Overlap):
        for case in (pair.first, pair.second):
            require_unblinded(by, case)
    pair.dismissed_by = by if dismissed else None
    pair.save(update_fields=["dismissed_by"])
    custody_log.record_event(by, EventAction.DISMISSED if dismissed else EventAction.REINSTATED, pair)


def _require_examiner(user: User, case: Case) -> None:
    access.require_role(user, case, Role.EXAMINER)
    require_unblinded(user, case)


def _select_strong_pairs(user: User, incident: Incident) -> QuerySet[Candidate]:
    """Return those of `list_pairs` whose probability is at most MAX_SHARED_THRESHOLD, by a simpler query."""
    strong = Candidate.objects.filter(_WITHIN_SHARED_THRESHOLD).order_by(*_STRONGEST_FIRST)
    return _select_open_candidates(strong, list_visible_cases(user, incident), access.get_subjects_in_scope(incident))


def _select_unaffected_leaders() -> QuerySet[Candidate]:
    """Return the first-ranked candidates that no retirement, identification, exclusion or dismissal can concern."""
    return Candidate.objects.filter(rank=1).exclude(
        Q(subject__in=Subject.objects.exclude(retired_at=None))
        | Q(subject__in=Case.objects.exclude(identified_as=None).values("identified_as"))
        | Q(pk__in=current_verdicts.select_retired_matches().values("candidate"))
        | Q(search__in=Search.objects.filter(case__in=Dismissal.objects.values("case")))
        | Q(search__in=Search.objects.filter(case__in=Comparison.objects.filter(excludes=True).values("case")))
    )


def _select_open_candidates(
    candidates: QuerySet[Candidate], cases: QuerySet[Case], subjects: QuerySet[Subject]
) -> QuerySet[Candidate]:
    """Return the match list `candidates` among `subjects` for the unidentified `cases`, except those ruled out."""
    open_cases = cases.filter(status__in=UNIDENTIFIED_STATUSES)
    candidates = candidates.filter(search__match_list_entry__case__in=open_cases)
    return _exclude_ruled_out(candidates.filter(_is_member_of(subjects)))


def _is_member_of(owners: QuerySet[Subject] | QuerySet[Case], field: str = "subject") -> Exists:
    """Return a condition equivalent to `field__in=owners`. Given two IN lists, SQLite scans their cross product."""
    return Exists(owners.filter(pk=OuterRef(field)))


def _exclude_ruled_out(candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
    """Remove the candidates that are excluded or dismissed, or whose subject or matched radiograph is retired."""
    retired_match_ids = current_verdicts.select_retired_matches().values("candidate")
    active_candidates = candidates.filter(subject__retired_at=None).exclude(pk__in=retired_match_ids)
    return active_candidates.filter(~_is_ruled_out("search__case"))


def _is_ruled_out(case_field: str) -> Q:
    """Return the condition that the outer row's pair is excluded or dismissed. `case_field` is its lookup path."""
    same_pair = Q(_SAME_SUBJECT, case=OuterRef(case_field))
    is_excluded = Exists(Comparison.objects.filter(same_pair, excludes=True))
    is_dismissed = Exists(Dismissal.objects.filter(same_pair))
    return Q(is_excluded) | Q(is_dismissed)


def _filter_similar_pairs(
    pairs: QuerySet[SimilarPairT], owners: QuerySet[Subject] | QuerySet[Case]
) -> QuerySet[SimilarPairT]:
    """Return the `pairs` with both sides in `owners` and both radiographs active, the dismissed ones last."""
    for side in ("first", "second"):
        radiograph_field = f"{side}_radiograph"
        active_lookups = {f"{radiograph_field}__retired_at": None, f"{radiograph_field}__exhibit__retired_at": None}
        pairs = pairs.filter(_is_member_of(owners, side), **active_lookups)
        pairs = pairs.select_related(side, f"{radiograph_field}__exhibit")
    return pairs.select_related("dismissed_by").order_by(F("dismissed_by").asc(nulls_first=True), "-score", "pk")
