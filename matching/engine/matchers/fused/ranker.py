"""The fused search, from a case's radiographs to ranked candidates and a verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from matching.engine.matchers.fused.calibration import require_calibrated_weights
from matching.engine.matchers.fused.fusion import SubjectMatch, collect_subject_matches, compute_independent_fractions
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.matchers.fused.redundancy import OverlapFinder
from matching.engine.matchers.fused.significance import compute_false_positive_probability, sum_scores
from matching.engine.matchers.fused.verification import PairMatch, is_copy
from matching.engine.matchers.verdict import compute_threshold, decide_verdict
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Match, Ranking, Verdict

TEMPLATE_CACHE_SIZE = 512


def rank_subjects(query: Query, parameters: MatcherParameters, index: DescriptorIndex | None) -> Ranking:
    """Return the leading and the named subjects of `query`. Without `index`, every record is compared in full."""
    require_calibrated_weights(parameters.modality)
    if not any(radiograph.is_searchable for radiograph in query.radiographs):
        return Ranking(Verdict.UNSEARCHABLE, reason="No anatomy to search with was found in the PM images.")
    if not query.subjects:
        return Ranking(Verdict.NOTHING_COMPARABLE, reason="No AM radiograph of this kind is on file to compare with.")

    case_search = _CaseSearch(query, parameters)
    case_search.search_gallery(index)
    listed_subjects = case_search.refine_leaders()
    candidates = case_search.build_candidates(listed_subjects)
    query.report_progress(1.0)

    threshold = compute_threshold(parameters.credible_threshold, query.search_count)
    ranking = decide_verdict(candidates, threshold, min_reportable_probability=1 / parameters.calibration.search_count)
    if ranking.verdict != Verdict.WEAK or case_search.has_comparable_match():
        return ranking
    reason = "No AM radiograph was found that shows the region in the PM images."
    return replace(ranking, verdict=Verdict.NOTHING_COMPARABLE, reason=reason)


class _Lead(NamedTuple):
    """A screened PM radiograph to search in full, which confirms the lead if `subject` then exceeds `min_score`."""

    probe_index: int
    subject: str
    min_score: float


class _CaseSearch:
    """One ProbeSearch for each distinct PM radiograph of a query, and the steps that involve all of them."""

    def __init__(self, query: Query, parameters: MatcherParameters) -> None:
        self._query = query
        self._parameters = parameters
        self._record_counts = Counter(query.subjects.values())
        self._load_template = lru_cache(TEMPLATE_CACHE_SIZE)(query.load_template)
        self._pm_overlaps = OverlapFinder(query.radiographs.__getitem__, parameters)
        self._am_overlaps = OverlapFinder(self._load_template, parameters)
        self._screened_subjects: set[str] = set()
        self._copy_checks: dict[int, tuple[PairMatch, bool]] = {}  # by id; holding the pair keeps its id unique
        searchable = [index for index, radiograph in enumerate(query.radiographs) if radiograph.is_searchable]
        self._searches = {
            index: ProbeSearch(
                query.radiographs[index], self._load_template, parameters, self._pm_overlaps.get_poses(index)
            )
            for index in searchable
            if not self._pm_overlaps.is_duplicate(index, searchable)
        }

    def search_gallery(self, index: DescriptorIndex | None) -> None:
        if index is not None and len(self._searches) >= self._parameters.screening.min_series_size:
            self._search_series(index)
            return
        for done_count, search in enumerate(self._searches.values(), 1):
            search.search_gallery(index, self._query.subjects)
            self._query.report_progress(done_count / (len(self._searches) + 1))

    def refine_leaders(self) -> set[str]:
        """Complete the scores of the leading and the named subjects, and return those subjects."""
        query = self._query
        follow_up_count = self._parameters.fusion.follow_up_count
        leaders = self._sort_subjects()[: query.max_candidates]
        fully_compared = set(query.named_subjects)
        if len(self._searches) > 1:  # the shortlist of another PM radiograph may have missed a leader
            fully_compared.update(leaders[:follow_up_count])
        listed_subjects = {*leaders, *fully_compared}
        keys = [key for key, subject in query.subjects.items() if subject in listed_subjects]
        self._screen_subjects(fully_compared)
        for search in self._list_full_searches():
            search.compare_records(key for key in keys if query.subjects[key] in fully_compared)
            search.add_fine_scores(keys)
        for subject in {*query.named_subjects, *self._sort_subjects()[:follow_up_count]}:
            self._discard_duplicates([key for key in keys if query.subjects[key] == subject])
        for search in self._list_full_searches():
            search.score_reference_impostors()
        return listed_subjects & self._record_counts.keys()

    def build_candidates(self, subjects: set[str]) -> list[Candidate]:
        matches = collect_subject_matches(self._searches, self._query.subjects, self._record_counts)
        candidates = [self._build_candidate(subject, matches.get(subject, [])) for subject in subjects]
        return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.subject))

    def has_comparable_match(self) -> bool:
        return any(
            self._parameters.is_comparable(search.probe, self._load_template(key))
            for search in self._searches.values()
            for key in search.matches
        )

    def _search_series(self, index: DescriptorIndex) -> None:
        """Screen every radiograph, and search in full only those that could still change the verdict."""
        query = self._query
        for done_count, search in enumerate(self._searches.values(), 1):
            search.screen_gallery(index, query.subjects)
            query.report_progress(done_count / (2 * len(self._searches) + 1))
        unconfirmed_count = 0
        while unconfirmed_count < self._parameters.screening.max_unconfirmed_count and (lead := self._select_lead()):
            search = self._searches[lead.probe_index]
            search.search_gallery(index, query.subjects)
            search.score_reference_impostors()
            matches = collect_subject_matches({lead.probe_index: search}, query.subjects, self._record_counts)
            if not any(match.score > lead.min_score for match in matches.get(lead.subject, ())):
                unconfirmed_count += 1
            done_count = len(self._searches) + len(self._list_full_searches())
            query.report_progress(done_count / (2 * len(self._searches) + 1))

    def _select_lead(self) -> _Lead | None:
        """Return the most promising screened match, or None if the verdict can stand.

        A match is promising if it supports an unsettled leader or named subject, or is a challenge by another subject.
        """
        screening = self._parameters.screening
        fusion = self._parameters.fusion
        named_subjects = set(self._query.named_subjects)
        full_count = len(self._list_full_searches())
        if full_count:
            self._screen_subjects({*named_subjects, *self._sort_subjects()[: fusion.follow_up_count]})
        matches = collect_subject_matches(self._searches, self._query.subjects, self._record_counts)
        settled = {subject for subject in matches if self._is_settled(subject, matches[subject])}
        supported = {*named_subjects, *self._sort_subjects()[:1]}
        is_search_due = not settled and full_count < screening.min_full_search_count
        challenge_score = math.log(len(self._record_counts)) + screening.challenge_score
        screened = [(match, subject) for subject in matches for match in matches[subject] if match.is_screened]
        explained_indices = set()
        for match, subject in sorted(screened, key=lambda entry: -entry[0].score):
            min_score = fusion.background_score if subject in supported else challenge_score
            if subject in settled:
                explained_indices.add(match.probe_index)
            elif is_search_due or (match.score > min_score and match.probe_index not in explained_indices):
                return _Lead(match.probe_index, subject, min_score)
        unaligned_indices = [index for index, search in self._searches.items() if search.is_screened]
        return _Lead(unaligned_indices[0], "", math.inf) if is_search_due else None

    def _is_settled(self, subject: str, matches: Sequence[SubjectMatch]) -> bool:
        """Return whether the radiographs searched in full put `subject` far beyond the threshold."""
        background_score = self._parameters.fusion.background_score
        strong_matches = [match for match in matches if not match.is_screened and match.score > background_score]
        if sum(match.evidence for match in strong_matches) < math.log(len(self._record_counts)) + background_score:
            return False
        threshold = compute_threshold(self._parameters.credible_threshold, self._query.search_count)
        candidate = self._build_candidate(subject, strong_matches)
        return candidate.meets_threshold(threshold * self._parameters.screening.settled_fraction)

    def _screen_subjects(self, subjects: set[str]) -> None:
        """Compare each screened radiograph with each of `subjects`, once."""
        for subject in sorted(subjects - self._screened_subjects):
            keys = [key for key, owner in self._query.subjects.items() if owner == subject]
            for search in self._searches.values():
                if search.is_screened:
                    search.screen_records(keys)
        self._screened_subjects |= subjects

    def _list_full_searches(self) -> list[ProbeSearch]:
        return [search for search in self._searches.values() if not search.is_screened]

    def _is_copy(self, search: ProbeSearch, pair: PairMatch) -> bool:
        if id(pair) not in self._copy_checks:
            self._copy_checks[id(pair)] = (pair, search.shows_same_anatomy(pair) and is_copy(pair, self._parameters))
        return self._copy_checks[id(pair)][1]

    def _sort_subjects(self) -> list[str]:
        """Return the aligned subjects in descending order of their provisional score."""
        matches = collect_subject_matches(self._searches, self._query.subjects, self._record_counts)
        fusion = self._parameters.fusion
        return sorted(matches, key=lambda subject: -sum_scores([match.score for match in matches[subject]], fusion))

    def _discard_duplicates(self, keys: Sequence[int]) -> None:
        """Drop each search's best match among one subject's `keys` for as long as its AM image is a duplicate.

        Otherwise the highest scoring of several exports of one film would set the score.
        """
        for search in self._list_full_searches():
            while pairs := [search.matches[key] for key in keys if key in search.matches]:
                best = max(pairs, key=search.compute_neg_log_fmr)
                if search.compute_neg_log_fmr(best) < 0:
                    break
                if not self._am_overlaps.is_duplicate(best.key, [pair.key for pair in pairs]):
                    break
                del search.matches[best.key]

    def _build_candidate(self, subject: str, subject_matches: Sequence[SubjectMatch]) -> Candidate:
        fusion = self._parameters.fusion
        fractions = compute_independent_fractions(subject_matches, self._pm_overlaps, self._am_overlaps, fusion)
        matches = tuple(map(self._build_match, subject_matches))
        scores = []
        evidence = []
        for subject_match, match, fraction in zip(subject_matches, matches, fractions):
            scores.append(min(match.score, match.score * fraction))
            # A copy is ranked so that it is seen, but it is a filing error and no evidence of identity.
            if not match.copy and not subject_match.is_screened:
                evidence.append(subject_match.evidence * fraction)
        probability = compute_false_positive_probability(
            evidence,
            fusion,
            probe_count=len(self._searches),
            subject_count=len(self._record_counts),
            search_count=self._query.search_count,
        )
        strongest_first = tuple(sorted(matches, key=lambda match: -match.score))
        return Candidate(subject, sum_scores(scores, fusion), strongest_first, probability)

    def _build_match(self, subject_match: SubjectMatch) -> Match:
        search = self._searches[subject_match.probe_index]
        match = search.build_match(subject_match.pair, subject_match.probe_index, subject_match.deductions)
        return replace(match, copy=self._is_copy(search, subject_match.pair))
