"""Training of the quantiser that ships with a descriptor: the centroid of each inverted list."""

from collections.abc import Iterable
from pathlib import Path

import faiss
import numpy as np

from matching.engine.matchers.fused.index import get_quantiser_path
from matching.engine.types.enums import Modality
from matching.engine.types.feature_map import DESCRIPTOR_SCALE, FeatureMap

SAMPLES_PER_LIST = 48


def train_quantiser(
    feature_maps: Iterable[FeatureMap], modality: Modality, output_directory: Path, *, list_count: int
) -> None:
    """Write the quantiser. `feature_maps` must cover every searched pose."""
    descriptors = np.concatenate([feature_map.indexed_descriptors for feature_map in feature_maps])
    training_vectors = np.random.default_rng(0).permutation(descriptors)[: list_count * SAMPLES_PER_LIST] / np.float32(
        DESCRIPTOR_SCALE
    )
    kmeans = faiss.Kmeans(training_vectors.shape[1], list_count, niter=10, spherical=True, min_points_per_centroid=1)
    kmeans.train(training_vectors)
    np.save(get_quantiser_path(modality, output_directory), kmeans.centroids.astype(np.float16))
