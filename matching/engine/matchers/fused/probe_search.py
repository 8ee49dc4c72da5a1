"""The search for one PM radiograph, the probe: its best match in each AM radiograph that is aligned with it."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import product

import numpy as np

from matching.engine.matchers.fused.calibration import ImpostorTail
from matching.engine.matchers.fused.cohort import CohortScores
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.poses import ProbePoses
from matching.engine.matchers.fused.shortlist import build_shortlist
from matching.engine.matchers.fused.verification import (
    PairMatch,
    add_fine_terms,
    align_pair,
    count_votes,
    find_agreeing_regions,
)
from matching.engine.types.enums import Term, View
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Match
from matching.engine.types.template import FeatureTemplate


def get_view_pair(pm: FeatureTemplate, am: FeatureTemplate) -> str:
    """Return the key of `Calibration.tails` for two radiographs, such as "film/panoramic"."""
    return "/".join(sorted((pm.view_estimate.view, am.view_estimate.view)))


class ProbeSearch:
    """Accumulates `matches`, by key. Coarse terms are computed first, and fine terms only for the leading matches."""

    def __init__(
        self,
        probe: FeatureTemplate,
        load_template: Callable[[int], FeatureTemplate],
        parameters: MatcherParameters,
        poses: ProbePoses | None = None,
    ) -> None:
        self.probe = probe
        self.load_template = load_template
        self.parameters = parameters
        self.matches: dict[int, PairMatch] = {}
        self.reference_cohort: CohortScores | None = None
        self.is_screened = False  # it has no cohort, so its matches count towards a ranking but not a probability
        self._fine_scored_keys: set[int] = set()
        self._poses = poses or ProbePoses(probe, parameters.poses)
        self._reference_pose: tuple[FeatureMap, View] | None = None

    def screen_gallery(self, index: DescriptorIndex, subjects: Mapping[int, str]) -> None:
        """Find the best match of the upright probe among a few records, at about a tenth of the cost of a search."""
        self.is_screened = True
        poses = self._poses.select_poses(0, flips_only=True)
        self._align_shortlist(poses, index, subjects, self.parameters.screening.shortlist_length)
        best_pairs = heapq.nlargest(1, self.matches.values(), key=self._compute_coarse_score)
        self.matches = {pair.key: pair for pair in best_pairs}
        self.add_fine_scores(self.matches)

    def screen_records(self, keys: Iterable[int]) -> None:
        """Score the probe, upright or mirrored, against the one record among `keys` that gets the most votes."""
        poses = self._poses.select_poses(self.parameters.screening.max_pose_penalty, flips_only=True)
        pairs = [(key, *maps) for key in keys for maps in product(poses, self._list_indexed_maps(key))]
        for key, pose, am_map in heapq.nlargest(1, pairs, key=lambda pair: self._compute_priority(pair[1:])):
            self._update_best_match(key, pose, am_map)
            self.add_fine_scores([key])

    def search_gallery(self, index: DescriptorIndex | None, subjects: Mapping[int, str]) -> None:
        """Align the probe with the likeliest records in `subjects`, which maps each key in scope to its subject.

        Without an index every record is compared in full. So is a subject whose records fit within an equal part of
        the shortlist, which makes the treatment of one subject independent of the size of another's record.
        """
        self.is_screened = False
        shortlist = self.parameters.shortlist
        record_counts = Counter(subjects.values())
        affordable_count = shortlist.length / shortlist.alignments_per_record / len(record_counts)
        max_record_count = math.inf if index is None else affordable_count
        indexed = {key: subject for key, subject in subjects.items() if record_counts[subject] > max_record_count}
        self.compare_records(key for key in subjects if key not in indexed)
        self._add_leading_fine_scores(effort=1)
        if index is None or not indexed:
            return
        poses = self.parameters.poses
        self._search_index(
            self._poses.select_poses(min(poses.max_common_penalty, poses.max_penalty)), index, indexed, effort=1
        )
        if not self._has_decisive_match(subjects):
            all_poses = self._poses.select_poses(poses.max_penalty)
            rare_poses = [pose for pose in all_poses if pose.pose_penalty > poses.max_common_penalty]
            self._search_index(rare_poses, index, indexed, poses.rare_pose_effort)

    def compare_records(self, keys: Iterable[int]) -> None:
        """Vote on every pose against every indexed feature map of each record, and align the best few pairs."""
        for key in keys:
            pairs = product(self._poses.select_poses(self.parameters.poses.max_penalty), self._list_indexed_maps(key))
            alignment_count = self.parameters.shortlist.alignments_per_record
            for pose, am_map in heapq.nlargest(alignment_count, pairs, key=self._compute_priority):
                self._update_best_match(key, pose, am_map)

    def add_fine_scores(self, keys: Iterable[int]) -> None:
        """Add the fine terms to the matches with `keys` that lack them."""
        for key in (self.matches.keys() & keys) - self._fine_scored_keys:
            self.matches[key] = add_fine_terms(self.matches[key], self.probe, self.load_template(key), self.parameters)
            self._fine_scored_keys.add(key)

    def score_reference_impostors(self) -> None:
        """Set `reference_cohort` from the leading pose, since the gallery may hold no look-alike."""
        leader = max(self.matches.values(), key=self.compute_neg_log_fmr, default=None)
        if leader is None:
            return
        parameters = self.parameters
        view = self.load_template(leader.key).view_estimate.view
        impostors = parameters.load_reference_impostors(view)
        is_current = self._reference_pose and self._reference_pose[0] is leader.pm and self._reference_pose[1] == view
        if not impostors or is_current:
            return
        self._reference_pose = (leader.pm, view)
        look_alikes = heapq.nlargest(
            parameters.cohort_normalizer.last_rank,
            impostors,
            key=lambda impostor: count_votes(leader.pm, impostor.feature_maps[0], parameters),
        )
        scores = []
        for impostor in look_alikes:
            # The leader's key selects the tail for this pair of views.
            if pair := align_pair(leader.key, leader.pm, impostor.feature_maps[0], parameters):
                scores.append(self.compute_neg_log_fmr(add_fine_terms(pair, self.probe, impostor, parameters)))
        self.reference_cohort = CohortScores(scores, len(impostors))

    def collect_cohort(self, subjects: Mapping[int, str]) -> CohortScores:
        """Return each subject's best score so far. Subjects are counted, so more records can only raise the cohort."""
        best_scores: dict[str, float] = {}
        for key, pair in self.matches.items():
            best_scores[subjects[key]] = max(self.compute_neg_log_fmr(pair), best_scores.get(subjects[key], -math.inf))
        return CohortScores(list(best_scores.values()), len(set(subjects.values())))

    def get_tail(self, pair: PairMatch) -> ImpostorTail:
        return self.parameters.calibration.tails[get_view_pair(self.probe, self.load_template(pair.key))]

    def compute_neg_log_fmr(self, pair: PairMatch) -> float:
        """Return the calibrated score of `pair` in nats, less its pose penalty, before cohort normalisation."""
        tail = self.get_tail(pair)
        return (pair.sum_terms(self.parameters) - tail.start) / tail.scale - pair.pm.pose_penalty

    def build_match(self, pair: PairMatch, probe_index: int, deductions: Mapping[Term, float]) -> Match:
        """Return the public form of `pair` less `deductions`. Its terms are in nats and add up to its score."""
        tail = self.get_tail(pair)
        terms: dict[str, float] = {
            term: weight * pair.terms.get(term, 0.0) / tail.scale for term, weight in self.parameters.weights.items()
        }
        all_deductions = {Term.BASELINE: tail.start / tail.scale, Term.POSE_PENALTY: pair.pm.pose_penalty, **deductions}
        terms.update({term: -deduction for term, deduction in all_deductions.items() if deduction})
        return Match(
            pm=probe_index,
            am=pair.key,
            transform=pair.transform,
            score=self.compute_neg_log_fmr(pair) - sum(deductions.values()),
            terms=terms,
            orientation=Orientation() if pair.pm.orientation == pair.am.orientation else pair.pm.orientation,
            teeth=pair.teeth,
            regions=find_agreeing_regions(pair, self.parameters),
            frames=(pair.pm.frame, pair.am.frame),
        )

    def shows_same_anatomy(self, pair: PairMatch) -> bool:
        """Return whether `pair` matches well enough to be checked for being a copy or an overlap."""
        return self.compute_neg_log_fmr(pair) + pair.pm.pose_penalty >= self.parameters.copies.min_overlap_score

    def _has_decisive_match(self, subjects: Mapping[int, str]) -> bool:
        normalizer = self.parameters.cohort_normalizer
        cohort = self.collect_cohort(subjects)
        best_score = normalizer.normalize_score(max(cohort.scores, default=0), normalizer.fit_normalizations(cohort))
        return best_score >= math.log(cohort.subject_count) + self.parameters.poses.decisive_score

    def _search_index(
        self, poses: list[FeatureMap], index: DescriptorIndex, subjects: Mapping[int, str], effort: float
    ) -> None:
        self._align_shortlist(poses, index, subjects, round(effort * self.parameters.shortlist.length))
        self._add_leading_fine_scores(effort)

    def _list_indexed_maps(self, key: int) -> list[FeatureMap]:
        return [am_map for am_map in self.load_template(key).feature_maps if am_map.is_indexed]

    def _align_shortlist(
        self, poses: list[FeatureMap], index: DescriptorIndex, subjects: Mapping[int, str], length: int
    ) -> None:
        if not poses:
            return
        for entry in build_shortlist(poses, index, subjects, length, self.parameters):
            am_map = self.load_template(entry.key).feature_maps[entry.map_index]
            self._update_best_match(entry.key, poses[entry.pose_index], am_map)

    def _add_leading_fine_scores(self, effort: float) -> None:
        budget = self.parameters.fine_score
        pending = [pair for key, pair in self.matches.items() if key not in self._fine_scored_keys]
        pending.sort(key=lambda pair: -self._compute_coarse_score(pair))
        cumulative_cells = np.cumsum([pair.alignment.similarity.size for pair in pending])
        match_count = max(budget.min_match_count, int(np.count_nonzero(cumulative_cells <= budget.max_cell_count)))
        self.add_fine_scores([pair.key for pair in pending[: round(effort * match_count)]])

    def _update_best_match(self, key: int, pose: FeatureMap, am_map: FeatureMap) -> None:
        current = self.matches.get(key)
        if current and current.pm is pose and current.am is am_map:
            return
        pair = align_pair(key, pose, am_map, self.parameters)
        if pair is None or (current and self._compute_coarse_score(pair) <= self._compute_coarse_score(current)):
            return
        if key in self._fine_scored_keys:
            pair = add_fine_terms(pair, self.probe, self.load_template(key), self.parameters)
            pair = max(self.matches[key], pair, key=self.compute_neg_log_fmr)
        self.matches[key] = pair

    def _compute_priority(self, maps: tuple[FeatureMap, FeatureMap]) -> float:
        pose, am_map = maps
        return count_votes(pose, am_map, self.parameters) * self._compute_pose_discount(pose)

    def _compute_coarse_score(self, pair: PairMatch) -> float:
        return (pair.terms[Term.LOCAL_ANATOMY] + pair.terms[Term.DISTORTION]) * self._compute_pose_discount(pair.pm)

    def _compute_pose_discount(self, pose: FeatureMap) -> float:
        return 1 - self.parameters.shortlist.vote_discount * pose.pose_penalty
