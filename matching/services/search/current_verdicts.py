"""The current verdict of a finished search. The stored row is not updated when the underlying records change."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value, When

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Verdict
from matching.models import Analysis, Candidate, Comparison, Exhibit, Match, Radiograph, Search, Subject
from matching.models.searches import EXCLUDED, IDENTIFIED_ELSEWHERE, OUTDATED, SUBJECT_VERDICTS
from matching.reports.explanation import NamedCandidate, explain_verdict, join_names
from matching.services.core import access
from matching.services.records import identified_subjects

MIN_CONTRIBUTING_SCORE = 3.0  # impostors often reach this score, in any orientation
HIDDEN_SUBJECT = "a subject to whom you have no access"

# Conditions on a Match.
HAS_RETIRED_RADIOGRAPH = (
    Q(pm__radiograph__retired_at__isnull=False)
    | Q(pm__radiograph__exhibit__retired_at__isnull=False)
    | Q(am__radiograph__retired_at__isnull=False)
    | Q(am__radiograph__exhibit__retired_at__isnull=False)
)
# Each flip of either radiograph since its analysis reverses whether the match needs mirroring.
_NEEDS_MIRRORING = (
    Q(mirrored=True) ^ ~Q(pm__mirrored=F("pm__radiograph__mirrored")) ^ ~Q(am__mirrored=F("am__radiograph__mirrored"))
)
CONTRADICTS_SIDES = Q(pm__radiograph__side_confirmed=True, am__radiograph__side_confirmed=True) & _NEEDS_MIRRORING


def select_retired_matches() -> QuerySet[Match]:
    """Return every match that satisfies HAS_RETIRED_RADIOGRAPH, without scanning the table of matches."""
    retired_exhibits = Exhibit.objects.exclude(retired_at=None)
    radiographs = Radiograph.objects.filter(Q(retired_at__isnull=False) | Q(exhibit__in=retired_exhibits))
    analyses = Analysis.objects.filter(radiograph__in=radiographs).values("pk")
    return Match.objects.filter(Q(pm__in=analyses) | Q(am__in=analyses))


def annotate_candidates(candidates: QuerySet[Candidate]) -> QuerySet[Any]:
    """Add the flags `copied`, `evidence_retired`, `sides_contradict`, `identified_elsewhere` and `excluded`."""
    matches = Match.objects.filter(candidate=OuterRef("pk"))
    return candidates.annotate(
        copied=Exists(matches.filter(copy=True)),
        evidence_retired=Exists(matches.filter(HAS_RETIRED_RADIOGRAPH)),
        sides_contradict=Exists(matches.filter(CONTRADICTS_SIDES, score__gte=MIN_CONTRIBUTING_SCORE)),
        identified_elsewhere=identified_subjects.is_identified_elsewhere("search__case"),
        excluded=_is_excluded(),
    )


def _is_excluded() -> Exists:
    """Return the condition that a signed comparison excludes the outer candidate."""
    is_same_subject = Q(subject=OuterRef("subject")) | Q(subject__merged_into=OuterRef("subject"))
    return Exists(Comparison.objects.filter(is_same_subject, case=OuterRef("search__case"), excludes=True))


def annotate_searches(searches: QuerySet[Search]) -> QuerySet[Any]:
    """Add `current_verdict`: the stored verdict, or OUTDATED, EXCLUDED or IDENTIFIED_ELSEWHERE instead."""
    # The sets are uncorrelated, so the database computes each once and not for every row of a long list.
    subjects = Candidate.objects.filter(in_verdict=True)
    subject_retired = subjects.filter(subject__in=Subject.objects.exclude(retired_at=None))
    evidence_retired = subjects.filter(pk__in=select_retired_matches().values("candidate"))
    cases_with_exclusions = Comparison.objects.filter(excludes=True).values("case")
    excluded = subjects.filter(_is_excluded(), search__case__in=cases_with_exclusions)
    identified = subjects.filter(identified_subjects.is_identified_elsewhere("search__case"))
    return searches.annotate(
        current_verdict=models.Case(
            When(~Q(verdict__in=SUBJECT_VERDICTS), then=F("verdict")),
            When(pk__in=subject_retired.values("search"), then=Value(OUTDATED)),
            When(pk__in=evidence_retired.values("search"), then=Value(OUTDATED)),
            When(verdict=Verdict.CREDIBLE, pk__in=excluded.values("search"), then=Value(EXCLUDED)),
            When(verdict=Verdict.CREDIBLE, pk__in=identified.values("search"), then=Value(IDENTIFIED_ELSEWHERE)),
            default=F("verdict"),
        )
    )


def explain_searches(user: User, search_ids: Collection[int]) -> dict[int, str]:
    """Return the explanation of each search by id, naming only subjects that `user` may see.

    The caller must leave out the searches of cases to which `user` is blinded. Searches whose verdict is about no
    subject have no entry.
    """
    # Only candidates that are in the verdict or pass a threshold are named. The probability column covers one modality.
    has_both_modalities = Q(search__modalities__has_keys=list(Modality))
    is_nameable = Q(in_verdict=True) | Q(false_positive_probability__lte=F("search__threshold")) | has_both_modalities
    rows = (
        annotate_candidates(Candidate.objects.filter(is_nameable, search__in=search_ids))
        .filter(search__verdict__in=SUBJECT_VERDICTS)
        .annotate(visible=Exists(access.get_subjects(user).filter(pk=OuterRef("subject"))))
        .select_related("subject", "search")
        .defer("search__am_analyses")
    )
    candidates_by_search = defaultdict(list)
    for candidate in rows:
        candidates_by_search[candidate.search].append(candidate)
    return {
        search.pk: explain_search(search, candidates, _get_visible_name)
        for search, candidates in candidates_by_search.items()
    }


def explain_search(search: Search, candidates: Sequence[Any], get_name: Callable[[Any], str]) -> str:
    """Return the sentences for `search`, whose `candidates` come from `annotate_candidates`."""
    if search.verdict not in SUBJECT_VERDICTS:
        return ""
    subjects = [candidate for candidate in candidates if candidate.in_verdict]
    if retirements := list(_describe_retirements(subjects, get_name)):
        return " ".join(retirements)
    named_candidates = [NamedCandidate(get_name(row), row.in_verdict, row.get_modality_scores()) for row in candidates]
    sentences = [explain_verdict(search.verdict, named_candidates)]
    if names := [get_name(candidate) for candidate in subjects if candidate.excluded]:
        sentences.append(f"An exclusion of {join_names(names)} is signed for this case.")
    if names := [get_name(candidate) for candidate in subjects if candidate.identified_elsewhere]:
        sentences.append(f"Another case is already identified as {join_names(names)}.")
    if names := [get_name(candidate) for candidate in subjects if candidate.sides_contradict]:
        sentences.append(
            f"The match with {join_names(names)} needs an image mirrored, although both sides are confirmed."
        )
    return " ".join(filter(None, sentences))


def _describe_retirements(subjects: Sequence[Any], get_name: Callable[[Any], str]) -> Iterable[str]:
    for candidate in subjects:
        name = get_name(candidate)
        if candidate.subject.merged_into_id:
            yield f"The record of {name} has since been merged into another."
        elif candidate.subject.retired_at:
            yield f"The record of {name} has since been withdrawn."
        elif candidate.evidence_retired:
            yield f"A radiograph behind the match with {name} has since been withdrawn."


def _get_visible_name(candidate: Any) -> str:
    return str(candidate.subject) if candidate.visible else HIDDEN_SUBJECT
