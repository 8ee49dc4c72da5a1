"""The baseline matcher: RootSIFT keypoints, a ratio test, and the inlier count of a similarity transform."""

import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import faiss
import numpy as np

from matching.engine.types.geometry import Array, Image, Points

PIXELS_PER_MM = 5  # images are resampled from the layout network's scale estimate, as for the fused method
CLAHE_TILE_MM = 25
DESCRIPTOR_SIZE = 128
MAX_KEYPOINTS = 3000
MAX_INDEXED_KEYPOINTS = 1000  # per record: about as many entries as the fused method indexes
MAX_DISTANCE_RATIO = 0.9  # looser than Lowe's 0.8, because neighbouring teeth resemble each other
MIN_CORRESPONDENCES = 3
INLIER_TOLERANCE_MM = 1.5
MAX_SCALE = 2
MAX_INVERTED_LISTS = 1024
TRAINING_VECTORS_PER_LIST = 40
PROBED_LIST_COUNT = 16
NEIGHBOUR_COUNT = 8


class Keypoints(NamedTuple):
    coordinates: Points  # in order of decreasing response
    descriptors: Array  # (count, DESCRIPTOR_SIZE) float32, of unit length


def find_keypoints(image: Image, pixels_per_mm: float) -> Keypoints:
    """Return the RootSIFT keypoints of `image`, with coordinates at PIXELS_PER_MM."""
    scale = PIXELS_PER_MM / pixels_per_mm
    resized = cv2.resize((255 * image).astype(np.uint8), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    tile_counts = [max(side // (CLAHE_TILE_MM * PIXELS_PER_MM), 1) for side in resized.shape[::-1]]
    equalized = cv2.createCLAHE(3, tile_counts).apply(resized)
    keypoints, descriptors = cv2.SIFT.create(MAX_KEYPOINTS, contrastThreshold=0.02).detectAndCompute(equalized, None)
    if not keypoints:
        return Keypoints(np.empty((0, 2), np.float32), np.empty((0, DESCRIPTOR_SIZE), np.float32))
    order = np.argsort([-keypoint.response for keypoint in keypoints])
    root_descriptors = np.sqrt(descriptors / descriptors.sum(axis=1, keepdims=True).clip(1))
    return Keypoints(cv2.KeyPoint.convert(keypoints)[order], root_descriptors[order])


def count_inliers(pm: Keypoints, am: Keypoints) -> int:
    """Return the RANSAC inlier count of a similarity transform from `pm` to `am`, or 0 if none is plausible."""
    if min(len(pm.coordinates), len(am.coordinates)) < MIN_CORRESPONDENCES:
        return 0
    cosines = pm.descriptors @ am.descriptors.T  # 1 - cosine is half the squared distance
    nearest_indices = cosines.argmax(axis=1)
    best_cosines = np.take_along_axis(cosines, nearest_indices[:, None], 1)[:, 0]
    np.put_along_axis(cosines, nearest_indices[:, None], -1, 1)
    pm_indices = np.flatnonzero(1 - best_cosines < MAX_DISTANCE_RATIO**2 * (1 - cosines.max(axis=1)))
    # One correspondence per AM keypoint, or a whole film could collapse onto a single point.
    am_indices, first_occurrences = np.unique(nearest_indices[pm_indices], return_index=True)
    if len(am_indices) < MIN_CORRESPONDENCES:
        return 0
    transform, inlier_mask = cv2.estimateAffinePartial2D(
        pm.coordinates[pm_indices[first_occurrences]],
        am.coordinates[am_indices],
        ransacReprojThreshold=INLIER_TOLERANCE_MM * PIXELS_PER_MM,
    )
    is_plausible = transform is not None and 1 / MAX_SCALE < np.hypot(*transform[0, :2]) < MAX_SCALE
    return int(inlier_mask.sum()) if is_plausible else 0


class KeypointIndex:
    """An inverted file in which each PM keypoint votes for the records of its nearest neighbours."""

    def __init__(self, training_records: Sequence[Keypoints]) -> None:
        descriptors = np.concatenate([record.descriptors[:MAX_INDEXED_KEYPOINTS] for record in training_records])
        descriptors = np.random.default_rng(0).permutation(descriptors)
        list_count = min(MAX_INVERTED_LISTS, len(descriptors) // TRAINING_VECTORS_PER_LIST)
        self._faiss_index = faiss.index_factory(DESCRIPTOR_SIZE, f"IVF{list_count},PQ64x4fs")
        self._faiss_index.train(descriptors[: TRAINING_VECTORS_PER_LIST * list_count])
        self._faiss_index.nprobe = PROBED_LIST_COUNT

    def add_record(self, key: int, record: Keypoints) -> None:
        descriptors = record.descriptors[:MAX_INDEXED_KEYPOINTS]
        self._faiss_index.add_with_ids(descriptors, np.full(len(descriptors), key))

    def select_shortlist(self, pm: Keypoints, max_length: int) -> list[int]:
        """Return up to `max_length` record keys, in order of decreasing vote weight."""
        squared_distances, keys = self._faiss_index.search(pm.descriptors, NEIGHBOUR_COUNT)
        has_all_neighbours = keys[:, -1] >= 0
        weights = squared_distances[has_all_neighbours, -1:] - squared_distances[has_all_neighbours]
        votes = np.bincount(keys[has_all_neighbours].ravel(), weights.ravel())
        return np.argsort(-votes)[: min(max_length, np.count_nonzero(votes))].tolist()

    def measure_bytes(self) -> int:
        """Return the serialized size of the index."""
        with tempfile.TemporaryFile() as file:
            faiss.write_index(self._faiss_index, faiss.PyCallbackIOWriter(file.write))
            return file.tell()
