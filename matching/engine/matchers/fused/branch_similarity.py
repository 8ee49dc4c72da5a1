"""Similarity of two runs' arteries at their most similar frames, regardless of position in the frame.

Between distant views, branches at different depths slide across each other, which no smooth flow can follow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matching.engine.types.feature_map import DESCRIPTOR_SCALE, FeatureMap
from matching.engine.types.geometry import Array


class _RunCells(NamedTuple):
    descriptors: Array  # (cells, width), of unit length
    biases: Array  # (cells,)
    frame_starts: Array  # (frames,): the index of each frame's first cell


def compute_branch_similarity(
    pm_maps: Sequence[FeatureMap], am_maps: Sequence[FeatureMap], min_similarity: float, prior_cell_count: int
) -> float:
    """Return, for the best pair of frames, the mean excess of each cell's best similarity over `min_similarity`.

    The two directions are added. `prior_cell_count` is added to each frame's cell count.
    """
    pm = _collect_cells(pm_maps)
    am = _collect_cells(am_maps)
    excess = pm.descriptors @ am.descriptors.T - pm.biases[:, None] - am.biases - min_similarity

    def average_best_excess(values: Array, row_starts: Array, column_starts: Array) -> Array:
        best = np.maximum.reduceat(values, column_starts, axis=1).clip(min=0)
        cell_counts = np.diff(row_starts, append=len(best))
        return np.add.reduceat(best, row_starts) / (cell_counts[:, None] + prior_cell_count)

    forward = average_best_excess(excess, pm.frame_starts, am.frame_starts)
    backward = average_best_excess(excess.T, am.frame_starts, pm.frame_starts)
    return float((forward + backward.T).max())


def _collect_cells(feature_maps: Sequence[FeatureMap]) -> _RunCells:
    """Return every second valid cell of each map, since neighbouring cells are highly correlated."""
    descriptors = [feature_map.descriptors[feature_map.valid][::2] for feature_map in feature_maps]
    biases = np.concatenate([feature_map.similarity_bias[feature_map.valid][::2] for feature_map in feature_maps])
    frame_starts = np.cumsum([0, *map(len, descriptors[:-1])])
    return _RunCells(
        np.concatenate(descriptors) / np.float32(DESCRIPTOR_SCALE), biases.astype(np.float32), frame_starts
    )
