"""Keypoint correspondences that agree on the position of one feature map on another."""

from typing import NamedTuple

import numpy as np
from numba import njit

from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.types.feature_map import DESCRIPTOR_SCALE, FeatureMap
from matching.engine.types.geometry import Array, Points


class Consensus(NamedTuple):
    """Correspondences from `sources` to `targets`, in pixels, each with its weight in the best consensus."""

    votes: float
    sources: Points
    targets: Points
    weights: Array


def match_keypoints(moving: FeatureMap, fixed: FeatureMap, parameters: MatcherParameters) -> Consensus:
    """Return the best consensus between two maps, by exhaustive descriptor comparison."""
    voting = parameters.shortlist
    descriptors, positions = moving.query_samples
    products = descriptors.astype(np.float32) @ fixed.indexed_descriptors.astype(np.float32).T
    rows = np.arange(len(descriptors))
    nearest = np.empty((len(rows), voting.correspondence_count), int)
    weights = np.empty(nearest.shape)
    for rank in range(voting.correspondence_count):
        best = products.argmax(1)
        similarities = products[rows, best] / DESCRIPTOR_SCALE**2
        nearest[:, rank] = best
        weights[:, rank] = np.maximum(similarities - voting.impostor_similarity, voting.min_vote_similarity) ** 2
        products[rows, best] = -(DESCRIPTOR_SCALE**2)
    sources = positions.repeat(voting.correspondence_count, 0)
    targets = fixed.keypoint_positions[nearest.ravel()]
    votes, inlier_weights = _find_consensus(sources, targets, weights.ravel(), *_get_kernel_arguments(parameters))
    return Consensus(votes, sources, targets, inlier_weights)


def count_group_votes(
    groups: Array, sources: Points, targets: Points, weights: Array, parameters: MatcherParameters
) -> tuple[Array, Array]:
    """Return each distinct value of `groups`, and the votes of the best consensus among its correspondences."""
    return _count_group_votes(groups, sources, targets, weights, *_get_kernel_arguments(parameters))


def _get_kernel_arguments(parameters: MatcherParameters) -> tuple[float, float, int]:
    return parameters.alignment.strain, parameters.alignment.tolerance_px, parameters.shortlist.consensus_seed_count


@njit(cache=True, nogil=True, fastmath=True)
def _find_consensus(
    sources: Points, targets: Points, weights: Array, strain: float, tolerance_px: float, seed_count: int
) -> tuple[float, Array]:
    """Return the greatest total weight of correspondences that share one shift, and each one's weight in it.

    Correspondences of one source must be adjacent, and only the best of them counts. Two shifts may differ by
    `tolerance_px`, and by `strain` times the distance between their sources.
    """
    best_votes = 0.0
    best_weights = np.zeros(len(weights))
    inlier_weights = np.zeros(len(weights))
    for seed in np.argsort(-weights)[:seed_count]:
        votes = 0.0
        source_weight = 0.0
        for i in range(len(weights)):
            if i and (sources[i, 0] != sources[i - 1, 0] or sources[i, 1] != sources[i - 1, 1]):
                source_weight = 0.0
            dx = sources[i, 0] - sources[seed, 0]
            dy = sources[i, 1] - sources[seed, 1]
            squared_error = (targets[i, 0] - targets[seed, 0] - dx) ** 2 + (targets[i, 1] - targets[seed, 1] - dy) ** 2
            max_squared_error = 3 * (tolerance_px**2 + strain**2 * (dx * dx + dy * dy))
            inlier_weights[i] = weights[i] * max(1 - squared_error / max_squared_error, 0.0)
            if inlier_weights[i] > source_weight:
                votes = votes + inlier_weights[i] - source_weight
                source_weight = inlier_weights[i]
        if votes > best_votes:
            best_votes = votes
            best_weights, inlier_weights = inlier_weights, best_weights
    return best_votes, best_weights


@njit(cache=True, nogil=True)
def _count_group_votes(
    groups: Array, sources: Points, targets: Points, weights: Array, strain: float, tolerance_px: float, seed_count: int
) -> tuple[Array, Array]:
    order = np.argsort(groups, kind="mergesort")
    distinct_groups = np.empty_like(groups)
    votes = np.empty(len(groups))
    group_count = 0
    start = 0
    for end in range(1, len(order) + 1):
        if end < len(order) and groups[order[end]] == groups[order[start]]:
            continue
        members = order[start:end]
        distinct_groups[group_count] = groups[members[0]]
        if len(members) == 1:
            votes[group_count] = weights[members[0]]
        else:
            votes[group_count] = _find_consensus(
                sources[members], targets[members], weights[members], strain, tolerance_px, seed_count
            )[0]
        group_count += 1
        start = end
    return distinct_groups[:group_count], votes[:group_count]
