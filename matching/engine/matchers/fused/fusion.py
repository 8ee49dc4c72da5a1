"""Each subject's best normalised match for each PM radiograph, and how much of it is independent evidence."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from matching.engine.matchers.fused.cohort import NormalizationParameters
from matching.engine.matchers.fused.parameters import FusionParameters
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.matchers.fused.redundancy import OverlapFinder
from matching.engine.matchers.fused.verification import PairMatch
from matching.engine.types.enums import Term
from matching.engine.types.geometry import Array, Points, Transform, transform_points


@dataclass(frozen=True)
class SubjectMatch:
    """A PM radiograph's match with one of a subject's AM radiographs, after normalisation. Values are in nats."""

    probe_index: int
    pair: PairMatch
    deductions: dict[Term, float]  # subtracted from the pair's neg_log_fmr to give `score`
    score: float
    evidence: float  # `score` without Term.METAL, which counts towards the ranking only
    is_screened: bool  # its PM radiograph was not searched in full, so all of `score` counts towards the ranking only


def collect_subject_matches(
    searches: Mapping[int, ProbeSearch], subjects: Mapping[int, str], record_counts: Counter[str]
) -> dict[str, list[SubjectMatch]]:
    """Return, by subject, the best match of each PM radiograph in `searches`, in descending order of score.

    Screened matches come last, so that they never take anatomy from one that is evidence.
    """
    matches_by_subject: defaultdict[str, list[SubjectMatch]] = defaultdict(list)
    for probe_index, search in searches.items():
        normalizer = search.parameters.cohort_normalizer
        normalizations = normalizer.fit_normalizations(search.collect_cohort(subjects), search.reference_cohort)
        best_matches: dict[str, SubjectMatch] = {}
        for key, pair in search.matches.items():
            subject = subjects[key]
            match = _normalize_match(probe_index, pair, search, normalizations, record_counts[subject])
            if subject not in best_matches or match.score > best_matches[subject].score:
                best_matches[subject] = match
        for subject, match in best_matches.items():
            matches_by_subject[subject].append(match)
    for matches in matches_by_subject.values():
        matches.sort(key=lambda match: (match.is_screened, -match.score))
    return dict(matches_by_subject)


def _normalize_match(
    probe_index: int,
    pair: PairMatch,
    search: ProbeSearch,
    normalizations: Sequence[NormalizationParameters],
    record_count: int,
) -> SubjectMatch:
    normalizer = search.parameters.cohort_normalizer
    neg_log_fmr = search.compute_neg_log_fmr(pair)
    size_penalty = math.log(max(record_count / search.parameters.fusion.record_size_allowance, 1))
    normalized = normalizer.normalize_score(neg_log_fmr, normalizations, pair.pm.pose_penalty)
    deductions = {Term.COHORT_NORMALIZATION: neg_log_fmr - normalized, Term.RECORD_SIZE: size_penalty}
    without_metal = neg_log_fmr - pair.terms.get(Term.METAL, 0.0) / search.get_tail(pair).scale
    evidence = normalizer.normalize_score(without_metal, normalizations, pair.pm.pose_penalty) - size_penalty
    return SubjectMatch(
        probe_index, pair, deductions, neg_log_fmr - sum(deductions.values()), evidence, search.is_screened
    )


def compute_independent_fractions(
    matches: Sequence[SubjectMatch],
    pm_overlaps: OverlapFinder,
    am_overlaps: OverlapFinder,
    parameters: FusionParameters,
) -> list[float]:
    """Return the fraction of each match's anatomy that no earlier one of `matches` has used.

    Anatomy is recognised across images: two PM or two AM radiographs of one tooth count it once. For a screened match,
    which is no evidence, it is recognised only within one AM radiograph.
    """
    fractions = []
    for index, match in enumerate(matches):
        am_points = _get_am_points(match.pair)
        pm_points = transform_points(am_points, np.linalg.inv(match.pair.transform).astype(float))
        is_used = np.zeros(len(am_points), bool)
        for stronger in matches[:index]:
            if match.is_screened:
                if match.pair.key == stronger.pair.key:
                    is_used |= _is_covered(am_points, np.eye(3), stronger.pair)
                continue
            pm_transform = pm_overlaps.find_transform(match.probe_index, stronger.probe_index)
            if pm_transform is not None:
                is_used |= _is_covered(pm_points, stronger.pair.transform @ pm_transform, stronger.pair)
            # Aligning two AM radiographs is too costly for a match that adds next to nothing.
            if match.pair.key == stronger.pair.key or match.score > parameters.background_score:
                am_transform = am_overlaps.find_transform(match.pair.key, stronger.pair.key)
                if am_transform is not None:
                    is_used |= _is_covered(am_points, am_transform, stronger.pair)
        fractions.append(float(1 - is_used.mean()))
    return fractions


def _get_am_points(pair: PairMatch) -> Points:
    """Return the centres of the aligned cells, in pixels of the AM radiograph."""
    return pair.am_cell_positions[pair.alignment.is_aligned.ravel()]


def _is_covered(points: Points, to_am: Transform, pair: PairMatch) -> Array:
    """Return which of `points`, mapped by `to_am` onto the AM radiograph of `pair`, lie on its aligned cells."""
    distances, _ = KDTree(_get_am_points(pair)).query(transform_points(points, to_am))
    is_covered: Array = distances < pair.am_cell_size_px
    return is_covered
