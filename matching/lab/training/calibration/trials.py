"""Searches with known answers, stored as unweighted terms so that weights can be compared and tails fitted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from matching.common.parallel import parallel_map
from matching.engine.matchers.fused.calibration import ImpostorTail
from matching.engine.matchers.fused.cohort import CohortNormalizer, CohortScores
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.probe_search import ProbeSearch, get_view_pair
from matching.engine.types.enums import Term
from matching.engine.types.geometry import Array
from matching.engine.types.template import FeatureTemplate

TAIL_QUANTILES = (0.5, 0.97)  # of the best impostor's score, through which a tail is fitted
SMALL_SEARCH_QUANTILE = 0.9  # of cohort levels; a search with too small a cohort is assumed to have this level
COHORT_RANK = 5  # at which that level is read
STRICTNESS_RANGE = (5, 13)  # nats, from a typical best impostor to a credible match
NO_MATCH_SCORE = -1e6

Weights = Mapping[Term, float]


@dataclass(frozen=True)
class Trial:
    name: str
    records: Sequence[FeatureTemplate]  # one for each person, all of one view
    queries: Sequence[tuple[FeatureTemplate, int]]  # each probe, with the index of its genuine record


@dataclass(frozen=True)
class TrialMatch:
    """One probe aligned with one record."""

    is_genuine: bool
    terms: Mapping[Term, float]
    pose_penalty: float

    def compute_score(self, weights: Weights, scale: float) -> float:
        """Return the weighted sum of terms less the pose penalty. `scale` is the score that one nat is worth."""
        return sum(weights.get(term, 0.0) * value for term, value in self.terms.items()) - scale * self.pose_penalty


@dataclass(frozen=True)
class TrialResult:
    name: str
    views: str
    impostor_count: int  # in each search
    searches: list[list[TrialMatch]]

    def fit_tail(self, weights: Weights) -> ImpostorTail:
        """Fit a Gumbel distribution, that of the maximum of exponential scores, to each search's best impostor."""
        low, high = (-math.log(-math.log(quantile)) for quantile in TAIL_QUANTILES)
        scale = 0.0
        for _ in range(4):  # the cost of a pose penalty depends on the scale being fitted
            best_scores = [max(scores, default=NO_MATCH_SCORE) for scores in self._score_impostors(weights, scale)]
            low_score, high_score = np.quantile(best_scores, TAIL_QUANTILES).tolist()
            scale = (high_score - low_score) / (high - low)
        return ImpostorTail(low_score - scale * (low + math.log(self.impostor_count)), scale)

    def fit_normalized_tail(self, weights: Weights, normalizer: CohortNormalizer) -> ImpostorTail:
        """Return the tail of a search with a strong cohort, whose scale calibrates the normalised impostor scores."""
        levels = [min(sorted(scores)[-COHORT_RANK:], default=0) for scores in self._score_impostors(weights, 0)]
        level = float(np.quantile(levels, SMALL_SEARCH_QUANTILE))
        expected_score = math.log(self.impostor_count / -math.log(TAIL_QUANTILES[1]))

        def build_tail(scale: float) -> ImpostorTail:
            return ImpostorTail(level - scale * math.log(self.impostor_count / COHORT_RANK), scale)

        def compute_excess(scale: float) -> float:
            impostor_scores = self.normalize_scores(weights, build_tail(scale), normalizer)[:, 1]
            return float(np.quantile(impostor_scores, TAIL_QUANTILES[1])) - expected_score

        return build_tail(brentq(compute_excess, level / 200, level, rtol=1e-3))

    def normalize_scores(self, weights: Weights, tail: ImpostorTail, normalizer: CohortNormalizer) -> Array:
        """Return the normalised genuine and best impostor scores in nats, shape (searches, 2)."""
        rows = np.full((len(self.searches), 2), -normalizer.origin_offset)
        for row, matches in zip(rows, self.searches):
            scores = [(match.compute_score(weights, tail.scale) - tail.start) / tail.scale for match in matches]
            cohort = [score for match, score in zip(matches, scores) if not match.is_genuine]
            normalizations = normalizer.fit_normalizations(CohortScores(cohort, self.impostor_count))
            for match, score in zip(matches, scores):
                column = 0 if match.is_genuine else 1
                row[column] = max(row[column], normalizer.normalize_score(score, normalizations, match.pose_penalty))
        return rows

    def _score_impostors(self, weights: Weights, scale: float) -> list[list[float]]:
        return [
            [match.compute_score(weights, scale) for match in matches if not match.is_genuine]
            for matches in self.searches
        ]


def run_trial(trial: Trial, parameters: MatcherParameters) -> TrialResult:
    """Search each searchable probe of `trial` against its records."""
    index = DescriptorIndex(parameters.modality)
    for key, record in enumerate(trial.records):
        index.add_template(key, record)

    def search_probe(query: tuple[FeatureTemplate, int]) -> list[TrialMatch]:
        # The genuine record is compared separately, since finding it would end the search for impostors early.
        probe, genuine_key = query
        search = ProbeSearch(probe, trial.records.__getitem__, parameters)
        search.search_gallery(index, {key: str(key) for key in range(len(trial.records)) if key != genuine_key})
        search.compare_records([genuine_key])
        search.add_fine_scores([genuine_key])
        return [
            TrialMatch(key == genuine_key, pair.terms, pair.pm.pose_penalty) for key, pair in search.matches.items()
        ]

    queries = [query for query in trial.queries if query[0].is_searchable]
    views = get_view_pair(queries[0][0], trial.records[0])
    return TrialResult(trial.name, views, len(trial.records) - 1, list(parallel_map(search_probe, queries)))


def fit_strictest_tail(tails: Sequence[ImpostorTail]) -> ImpostorTail:
    """Return a tail that, over STRICTNESS_RANGE, requires a score at least as high as each of `tails`."""
    low, high = (max(tail.start + nats * tail.scale for tail in tails) for nats in STRICTNESS_RANGE)
    scale = (high - low) / (STRICTNESS_RANGE[1] - STRICTNESS_RANGE[0])
    return ImpostorTail(round(low - STRICTNESS_RANGE[0] * scale, 4), round(scale, 4))
