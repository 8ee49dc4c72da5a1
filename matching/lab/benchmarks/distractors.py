"""Generate any number of distinct distractor records from the features of a few real ones.

Rendering 100,000 panoramics and extracting their features would take a day, and duplicates would fill a query's
nearest neighbours with one person. Each distractor is therefore a different blend of two records, position by
position, with the mean and variance of real descriptors.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from matching.engine.extraction.feature_maps import quantise_descriptors
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.geometry import Array
from matching.engine.types.template import FeatureTemplate
from matching.lab.benchmarks.keypoints import Keypoints

BLEND_ANGLE_RANGE_RADIANS = (0.55, 0.8)


class DistractorGenerator:
    """A deterministic mapping from integer keys to blended records."""

    def __init__(self, templates: Sequence[FeatureTemplate], keypoints: Sequence[Keypoints] = ()) -> None:
        self._templates = templates
        self._keypoints = keypoints
        feature_maps = [template.feature_maps[0] for template in templates]
        # A mirrored jaw counts as a different jaw.
        self._mirror_pairs = [(feature_map, feature_map.flip(1, 0)) for feature_map in feature_maps]
        indexed_descriptors = np.concatenate([feature_map.indexed_descriptors for feature_map in feature_maps])
        self._indexed_mean = indexed_descriptors.mean(axis=0, dtype=np.float32)
        dense_means = [feature_map.descriptors[feature_map.valid].mean(axis=0) for feature_map in feature_maps]
        self._dense_mean = np.array(dense_means, np.float32).mean(0)
        self._keypoint_mean = np.mean([record.descriptors.mean(axis=0) for record in keypoints] or [0], axis=0)

    def generate_feature_map(self, key: int, *, blend_dense: bool) -> FeatureMap:
        """Return the feature map of `key`. Unless `blend_dense` is set, only the indexed descriptors are blended."""
        first_index, second_index, angle, rng = self._sample_parents(key)
        first: FeatureMap = self._mirror_pairs[first_index][rng.integers(2)]
        second: FeatureMap = self._mirror_pairs[second_index][rng.integers(2)]
        shift = rng.integers(-2, 3, 2)
        _, nearest_indices = KDTree(second.keypoint_cells).query(first.keypoint_cells + shift)
        indexed_blend = _blend_vectors(
            first.indexed_descriptors, second.indexed_descriptors[nearest_indices], self._indexed_mean, angle
        )
        unmirrored_transform = self._mirror_pairs[first_index][0].transform
        feature_map = replace(
            first, indexed_descriptors=quantise_descriptors(indexed_blend), transform=unmirrored_transform
        )
        if not blend_dense:
            return feature_map
        rows, columns = (
            np.clip(np.arange(first_size) + 2 * offset, 0, second_size - 1)
            for first_size, second_size, offset in zip(first.valid.shape, second.valid.shape, shift[::-1])
        )
        shifted_descriptors = second.descriptors[np.ix_(rows, columns)]
        dense_blend = _blend_vectors(first.descriptors, shifted_descriptors, self._dense_mean, angle)
        return replace(feature_map, descriptors=quantise_descriptors(dense_blend * first.valid[..., None]))

    def generate_template(self, key: int) -> FeatureTemplate:
        first_index, *_ = self._sample_parents(key)
        return replace(self._templates[first_index], feature_maps=(self.generate_feature_map(key, blend_dense=True),))

    def generate_keypoints(self, key: int, max_count: int | None = None) -> Keypoints:
        first_index, second_index, angle, rng = self._sample_parents(key)
        first = self._keypoints[first_index]
        second = self._keypoints[second_index]
        partner_indices = rng.integers(len(second.descriptors), size=len(first.coordinates))
        partners = second.descriptors[partner_indices[:max_count]]
        descriptors = _blend_vectors(first.descriptors[:max_count], partners, self._keypoint_mean, angle)
        return Keypoints(first.coordinates[:max_count], descriptors)

    def _sample_parents(self, key: int) -> tuple[int, int, float, np.random.Generator]:
        """Return two distinct record indices, a blend angle, and the generator seeded with `key` that drew them."""
        rng = np.random.default_rng(key)
        first_index, second_index = rng.choice(len(self._templates), 2, replace=False)
        return first_index, second_index, rng.uniform(*BLEND_ANGLE_RANGE_RADIANS), rng


def _blend_vectors(first: Array, second: Array, mean: Array, angle: float) -> Array:
    """Blend `first` and `second` about `mean`, and normalize the result to unit length along the last axis.

    The squared weights sum to 1, which preserves the variance that an average would reduce.
    """
    first_weight = np.float32(np.cos(angle))
    second_weight = np.float32(np.sin(angle))
    blend = first_weight * first + second_weight * second + (1 - first_weight - second_weight) * mean
    norms = np.sqrt(np.einsum("...i,...i", blend, blend))
    return blend / norms[..., None].clip(1e-6)
