"""Queries for a user's worklist, with blinding applied."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When

from matching.models import Case, CaseOutcome, Job, Role, Search
from matching.services.core import access
from matching.services.core.blinding import get_blinded_case_ids
from matching.services.records import identified_subjects, subject_lookup
from matching.services.search import current_verdicts


def list_cases(user: User) -> QuerySet[Any]:
    """Return the active cases of `user`, annotated with `shown_status`, `last_search_id` and its current `verdict`.

    All three annotations are masked for a case to which `user` is blinded.
    """
    is_blinded = Q(pk__in=get_blinded_case_ids(user))
    newest_first = Search.objects.filter(case=OuterRef("pk"), finished_at__isnull=False).order_by("-pk")
    last_verdict = current_verdicts.annotate_searches(newest_first).values("current_verdict")[:1]
    return (
        access.get_cases(user)
        .active()
        .annotate(
            shown_status=models.Case(When(is_blinded, then=Value(Case.Status.IN_REVIEW.value)), default=F("status")),
            verdict=models.Case(When(is_blinded, then=Value("withheld")), default=Subquery(last_verdict)),
            last_search_id=models.Case(When(~is_blinded, then=Subquery(newest_first.values("pk")[:1]))),
        )
    )


def build_name_filter(user: User, query: str) -> Q:
    """Return the condition that a case's outcome or signed conclusion names `query`, as far as `user` may see it."""
    patterns = subject_lookup.build_word_patterns(query)
    if not patterns:
        return Q(pk__in=[])
    subjects = subject_lookup.filter_by_name(access.get_subjects(user), query)
    comparisons = identified_subjects.select_signed_comparisons(user).filter(subject__in=subjects)
    has_name = Q(*[Q(name__regex=pattern) for pattern in patterns])
    outcomes = _select_visible_outcomes(user).filter(has_name | Q(subject__in=subjects))
    return Q(pk__in=comparisons.values("case")) | Q(pk__in=outcomes.values("case"))


def add_conclusions(user: User, rows: Iterable[Any]) -> None:
    """Set `shown_outcome` and `signed_comparisons` on each of the cases `rows`, as far as `user` may see them."""
    cases = list(rows)
    outcomes = _select_visible_outcomes(user).filter(case__in=cases).select_related("subject")
    outcome_by_case = {outcome.case_id: outcome for outcome in outcomes}
    comparisons_by_case = identified_subjects.group_signed_comparisons(user, cases)
    for case in cases:
        case.shown_outcome = outcome_by_case.get(case.pk)
        case.signed_comparisons = comparisons_by_case[case.pk]


def _select_visible_outcomes(user: User) -> QuerySet[CaseOutcome]:
    has_visible_subject = Exists(access.get_subjects(user).filter(pk=OuterRef("subject")))
    outcomes = CaseOutcome.objects.exclude(case__in=get_blinded_case_ids(user))
    return outcomes.filter(Q(subject=None) | Q(has_visible_subject))


def add_explanations(user: User, rows: Iterable[Any]) -> None:
    """Set `explanation` on each of `rows`, which come from `list_cases`, to the sentences about its last search."""
    searched_cases = [case for case in rows if case.last_search_id]
    explanations = current_verdicts.explain_searches(user, [case.last_search_id for case in searched_cases])
    for case in searched_cases:
        case.explanation = explanations.get(case.last_search_id, "")


def list_failed_jobs(user: User) -> QuerySet[Job]:
    """Return the failed jobs that `user` may retry and that were requested by `user` or automatically."""
    failed_jobs = Job.objects.filter(state=Job.State.FAILED, incident__in=access.get_incidents(user, Role.EXAMINER))
    return failed_jobs.filter(Q(requested_by=user) | Q(requested_by=None)).order_by("-pk")
