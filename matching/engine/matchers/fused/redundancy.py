"""Radiographs on one side of a search that repeat each other, and so are not separate evidence."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.poses import ProbePoses
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.matchers.fused.verification import PairMatch, is_copy
from matching.engine.types.geometry import Transform
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class Overlap:
    """Two radiographs that show some of the same anatomy."""

    transform: Transform  # pixels of the first to pixels of the second
    is_duplicate: bool  # they derive from one exposure, and the second shows most of the first


class OverlapFinder:
    """Aligns radiographs of one side with each other, each pair at most once."""

    def __init__(self, load_template: Callable[[int], FeatureTemplate], parameters: MatcherParameters) -> None:
        self._load_template = load_template
        self._parameters = replace(
            parameters,
            shortlist=replace(parameters.shortlist, alignments_per_record=1),
            poses=replace(parameters.poses, max_penalty=parameters.copies.max_overlap_pose_penalty),
        )
        self._pose_parameters = parameters.poses
        self._poses: dict[int, ProbePoses] = {}
        self._searches: dict[int, ProbeSearch] = {}
        self._overlaps: dict[tuple[int, int], Overlap | None] = {}

    def get_poses(self, key: int) -> ProbePoses:
        """Return the cached poses of `key`, which a search of that radiograph may share."""
        if key not in self._poses:
            self._poses[key] = ProbePoses(self._load_template(key), self._pose_parameters)
        return self._poses[key]

    def find_transform(self, source_key: int, target_key: int) -> Transform | None:
        """Return the transform from `source_key`'s pixels to `target_key`'s, or None if they share no anatomy."""
        if source_key == target_key:
            return np.eye(3)
        preferred_key, other_key = self._sort_by_preference([source_key, target_key])
        overlap = self._find_overlap(other_key, preferred_key)
        if overlap is None:
            return None
        return overlap.transform if source_key == other_key else np.linalg.inv(overlap.transform).astype(float)

    def is_duplicate(self, key: int, other_keys: Iterable[int]) -> bool:
        """Return whether `key` duplicates one of `other_keys` that is preferred to it.

        In a series, aligning every pair would cost more than the search, so only the most similar one is checked.
        """
        ordered_keys = self._sort_by_preference({key, *other_keys})
        preferred_keys = ordered_keys[: ordered_keys.index(key)]
        if len(ordered_keys) >= self._parameters.screening.min_series_size:
            search = self._create_search(key)
            search.screen_records(preferred_keys)
            overlaps = (self._build_overlap(search, pair) for pair in search.matches.values())
        else:
            overlaps = (self._find_overlap(key, preferred_key) for preferred_key in preferred_keys)
        return any(overlap and overlap.is_duplicate for overlap in overlaps)

    def _sort_by_preference(self, keys: Iterable[int]) -> list[int]:
        """Sort by descending pixel count, then by key. The order never depends on how well an image matches."""
        return sorted(keys, key=lambda key: (-np.prod(self._load_template(key).size), key))

    def _find_overlap(self, key: int, preferred_key: int) -> Overlap | None:
        if (key, preferred_key) not in self._overlaps:
            self._overlaps[key, preferred_key] = self._compute_overlap(key, preferred_key)
        return self._overlaps[key, preferred_key]

    def _compute_overlap(self, key: int, preferred_key: int) -> Overlap | None:
        if key not in self._searches:
            self._searches[key] = self._create_search(key)
        search = self._searches[key]
        search.compare_records([preferred_key])
        search.add_fine_scores([preferred_key])
        return self._build_overlap(search, search.matches.get(preferred_key))

    def _create_search(self, key: int) -> ProbeSearch:
        return ProbeSearch(self._load_template(key), self._load_template, self._parameters, self.get_poses(key))

    def _build_overlap(self, search: ProbeSearch, pair: PairMatch | None) -> Overlap | None:
        if pair is None or not search.shows_same_anatomy(pair):
            return None
        coverage = pair.alignment.is_aligned.sum() / pair.pm.valid.sum()
        is_covered = coverage >= self._parameters.copies.min_duplicate_coverage
        return Overlap(pair.transform, is_covered and is_copy(pair, self._parameters))
