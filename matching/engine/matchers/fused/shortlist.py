"""The pairs of feature maps that the index suggests are worth aligning."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.voting import count_group_votes
from matching.engine.types.feature_map import KEYPOINT_STRIDE_PX, FeatureMap


class ShortlistEntry(NamedTuple):
    pose_index: int  # into the PM radiograph's poses
    key: int
    map_index: int  # into the AM radiograph's feature maps


def build_shortlist(
    poses: Sequence[FeatureMap],
    index: DescriptorIndex,
    subjects: Mapping[int, str],
    length: int,
    parameters: MatcherParameters,
) -> list[ShortlistEntry]:
    """Return the `length` entries with the most votes. `subjects` maps each key in scope to its subject."""
    voting = parameters.shortlist
    descriptors, positions = zip(*(pose.query_samples for pose in poses), strict=True)
    pose_indices = np.repeat(np.arange(len(poses)), [len(pose_positions) for pose_positions in positions])
    similarities, owners, cells = index.find_neighbours(
        np.concatenate(descriptors), subjects, voting.neighbour_count, voting.inverted_list_count
    )

    # A neighbour counts by its margin over the last one, so common anatomy with many near matches counts little.
    weights = similarities - np.fmax(similarities[:, -1:], voting.impostor_similarity) + voting.min_vote_similarity
    rows, columns = np.nonzero(weights > 0)
    entry_shape = (len(poses), int(owners[..., 0].max()) + 2, int(owners[..., 1].max()) + 1)
    groups = np.ravel_multi_index((pose_indices[rows], *owners[rows, columns].T), entry_shape)
    sources = np.concatenate(positions)[rows]
    targets = (cells[rows, columns] + 0.5) * KEYPOINT_STRIDE_PX - 0.5
    groups, votes = count_group_votes(groups, sources, targets, weights[rows, columns].astype(float), parameters)

    entries = np.column_stack(np.unravel_index(groups, entry_shape))
    pose_penalties = np.array([pose.pose_penalty for pose in poses])
    votes *= 1 - voting.vote_discount * pose_penalties[entries[:, 0]]
    ranked_entries = (ShortlistEntry(*entry.tolist()) for entry in entries[np.argsort(-votes, kind="stable")])
    return list(islice(_limit_records(ranked_entries, subjects, voting.max_records_per_subject), length))


def _limit_records(
    entries: Iterable[ShortlistEntry], subjects: Mapping[int, str], max_records_per_subject: int
) -> Iterator[ShortlistEntry]:
    keys_by_subject: defaultdict[str, set[int]] = defaultdict(set)
    for entry in entries:
        listed_keys = keys_by_subject[subjects[entry.key]]
        if entry.key in listed_keys or len(listed_keys) < max_records_per_subject:
            listed_keys.add(entry.key)
            yield entry
