"""The fused search of a query in which some radiographs derive from scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from matching.engine.matchers.fused import ranker as fused
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.scans.scan_search import find_scan_candidates
from matching.engine.matchers.verdict import compute_threshold, decide_verdict
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Ranking, Verdict


def rank_subjects(query: Query, index: DescriptorIndex | None) -> Ranking:
    """Rank each subject by the stronger of their ordinary radiographs' matches and their match with a scan."""
    if not query.subjects or not any(radiograph.is_searchable for radiograph in query.radiographs):
        return fused.rank_subjects(query, DENTAL_PARAMETERS, index)  # which gives the reason
    ordinary_indices = [index for index in range(len(query.radiographs)) if index not in query.pm_scan_sources]
    ordinary_query = replace(
        query,
        radiographs=[query.radiographs[probe_index] for probe_index in ordinary_indices],
        subjects={key: subject for key, subject in query.subjects.items() if key not in query.am_scan_sources},
        report_progress=lambda fraction: query.report_progress(fraction / 2),
    )
    ordinary_ranking = fused.rank_subjects(ordinary_query, DENTAL_PARAMETERS, index)
    scan_query = replace(query, report_progress=lambda fraction: query.report_progress((1 + fraction) / 2))

    # The ordinary search did not count the subjects who have only a scan.
    ordinary_subjects = set(ordinary_query.subjects.values()) if ordinary_indices else set()
    counted_subjects = max(len(ordinary_subjects), DENTAL_PARAMETERS.fusion.min_subject_count)
    scope_ratio = max(len(set(query.subjects.values())) / counted_subjects, 1)
    candidates_by_subject: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate in ordinary_ranking.candidates:
        matches = tuple(replace(match, pm=ordinary_indices[match.pm]) for match in candidate.matches)
        candidates_by_subject[candidate.subject].append(
            _scale_probability(replace(candidate, matches=matches), scope_ratio)
        )
    for candidate in find_scan_candidates(scan_query, index):
        candidates_by_subject[candidate.subject].append(candidate)
    query.report_progress(1.0)

    # A subject who was searched in both ways had two chances of a coincidence.
    scan_subjects = {
        subject for key, subject in query.subjects.items() if query.pm_scan_sources or key in query.am_scan_sources
    }
    twice_searched = ordinary_subjects & scan_subjects
    candidates = [
        _scale_probability(_merge_candidates(parts), 2 if subject in twice_searched else 1)
        for subject, parts in candidates_by_subject.items()
    ]
    candidates.sort(key=lambda candidate: (-candidate.score, candidate.subject))
    listed = [
        candidate
        for rank, candidate in enumerate(candidates)
        if rank < query.max_candidates or candidate.subject in query.named_subjects
    ]
    threshold = compute_threshold(DENTAL_PARAMETERS.credible_threshold, query.search_count)
    ranking = decide_verdict(
        listed, threshold, min_reportable_probability=1 / DENTAL_PARAMETERS.calibration.search_count
    )
    if any(candidate.matches for candidate in listed):
        return ranking
    return replace(
        ranking, verdict=Verdict.NOTHING_COMPARABLE, reason="No AM radiograph could be aligned with the PM images."
    )


def _merge_candidates(parts: Sequence[Candidate]) -> Candidate:
    """Return the strongest of one subject's `parts`, with the matches of all. A scan and a film show the same teeth."""
    strongest = max(parts, key=lambda part: part.score)
    matches = sorted((match for part in parts for match in part.matches), key=lambda match: -match.score)
    probabilities = [part.false_positive_probability for part in parts if part.false_positive_probability is not None]
    return replace(strongest, matches=tuple(matches), false_positive_probability=min(probabilities, default=None))


def _scale_probability(candidate: Candidate, factor: float) -> Candidate:
    if candidate.false_positive_probability is None:
        return candidate
    return replace(candidate, false_positive_probability=min(factor * candidate.false_positive_probability, 1))
