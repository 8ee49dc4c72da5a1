"""What a signed report says about the searches of its case."""

from typing import Any

from django.db.models import QuerySet

from matching.common.user_names import format_user_name
from matching.models import Case, Comparison, Event, EventAction, Search, Subject
from matching.reports.contents import Facts
from matching.reports.modality_scores import ModalityScore
from matching.services.comparison.evidence_set import format_timestamp
from matching.services.search import current_verdicts

MAX_RECENT_SEARCHES = 3


def list_search_facts(comparison: Comparison) -> list[Facts]:
    """Describe the latest MAX_RECENT_SEARCHES searches, and the latest that listed the subject if it is older."""
    finished_searches = comparison.case.searches.exclude(finished_at=None).select_related("requested_by")
    latest_with_subject = finished_searches.filter(candidates__subject=comparison.subject)[:1]
    searches = dict.fromkeys([*finished_searches[:MAX_RECENT_SEARCHES], *latest_with_subject])
    entries = [_describe_search(search, comparison) for search in searches]
    omitted_count = finished_searches.count() - len(entries)
    if omitted_count:
        entries.append([("Other searches", f"{omitted_count} more, each in the custody log of this case")])
    chart_search = _get_chart_searches(comparison.case).last()
    if chart_search:
        entries.append([("Searched by chart", f"Last on {format_timestamp(chart_search.at)}; an uncalibrated ranking")])
    return entries


def has_searches(case: Case) -> bool:
    """Return whether `case` has been searched, by its radiographs or by its chart."""
    return case.searches.exclude(finished_at=None).exists() or _get_chart_searches(case).exists()


def describe_unused_searches(comparison: Comparison) -> str:
    """Return the sentence of a report whose opinion relies on no search."""
    if has_searches(comparison.case):
        return "The opinion relies on no search of other people's records. Those run are in the case's custody log."
    return "No search of other people's records was run for this case."


def _get_chart_searches(case: Case) -> QuerySet[Event]:
    return Event.objects.filter(case=case.uuid, action=EventAction.SEARCHED_BY_CHART)


def _describe_search(search: Search, comparison: Comparison) -> Facts:
    origin = f"requested by {format_user_name(search.requested_by)}" if search.requested_by else "automatic search"
    scope = f"{search.subjects_searched:,} subjects, {search.radiographs_searched:,} radiographs"
    if search.narrowed:
        scope += "; narrowed by sex and age"
    if search.am_unanalysed or search.pm_unanalysed:
        scope += f"; {search.am_unanalysed} AM and {search.pm_unanalysed} PM not analysed, so not searched"
    if search.failed_analyses:
        scope += f" (the analysis of {search.failed_analyses} failed)"
    return [
        ("Search", f"{format_timestamp(search.finished_at or search.created_at)}, {origin}"),
        ("Method", describe_method(search)),
        ("Against", scope),
        *describe_result(search, comparison.subject),
    ]


def describe_method(search: Search) -> str:
    return f"{search.get_method_display()}, {search.get_versions_display()}"


def describe_result(search: Search, subject: Subject) -> Facts:
    """Return the verdict of `search` and the scores of `subject`, whom the report is about.

    Other subjects are given by rank only: a signed report never changes, so a name in it would outlive their erasure.
    """

    def get_name(candidate: Any) -> str:
        return "this person" if candidate.subject_id == subject.pk else f"another subject (candidate {candidate.rank})"

    candidates = list(current_verdicts.annotate_candidates(search.candidates.select_related("subject")))
    subject_candidate = next((candidate for candidate in candidates if candidate.subject_id == subject.pk), None)
    if subject_candidate is None:
        rank_text = "Not among the candidates listed"
    else:
        subject_candidate.excluded = False  # this report replaces any earlier conclusion about the pair
        show_modality = len(search.modalities) > 1
        rank_text = ". ".join(_format_score(score, show_modality) for score in subject_candidate.get_modality_scores())
    explanation = current_verdicts.explain_search(search, candidates, get_name)
    result = ". ".join(filter(None, [search.get_verdict_display(), explanation]))
    return [("Result", result), ("This person", rank_text)]


def _format_score(score: ModalityScore, show_modality: bool) -> str:
    position = f"Ranked {score.rank}" if score.rank else "Listed"
    if show_modality and score.label:
        position += f" by {score.label.lower()}"
    text = f"{position}, with a score of {score.score:.1f}"
    if score.false_positive_probability is not None:
        text += f"; chance of a coincidental match: {score.probability_label}"
    return text
