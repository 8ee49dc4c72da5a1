"""The descriptor index of one modality: an inverted file of compressed descriptors, 20 bytes each.

Its quantiser ships with the weights, so adding or removing a record never changes another. What was saved is mapped
from the file, and so shared by the processes of one machine. Only later records take a process's own memory.
"""

import threading
from collections.abc import Collection, Iterable, KeysView, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from matching.engine.matchers.fused.index_codes import CELL_BITS, encode_descriptors, scan_lists, select_lists
from matching.engine.matchers.fused.index_segments import (
    Entries,
    Segment,
    build_segments,
    map_segments,
    select_entries,
    write_segments,
)
from matching.engine.types.enums import Modality
from matching.engine.types.feature_map import DESCRIPTOR_SCALE, FeatureMap
from matching.engine.types.geometry import Array
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.engine.types.template import FeatureTemplate

GRID_SIDE = 1 << (CELL_BITS // 2)  # a keypoint cell is row * GRID_SIDE + column
NO_OWNER = (-1, 0)  # of a missing neighbour
QUERY_BATCH_SIZE = 256  # bounds the matrix of similarities to the centroids


def get_quantiser_path(modality: Modality, directory: Path = WEIGHTS_DIRECTORY) -> Path:
    return directory / f"{modality}-quantiser.npy"


@cache
def load_centroids(modality: Modality) -> Array:
    """Return the unit vector of each inverted list, shape (lists, dimensions)."""
    centroids: Array = np.load(get_quantiser_path(modality)).astype(np.float32)
    return centroids


class DescriptorIndex:
    """Approximate nearest-neighbour search over the keypoints of records, by integer key. Thread-safe."""

    def __init__(self, modality: Modality) -> None:
        self.modality = modality
        self._centroids = load_centroids(modality)
        self._keys: dict[int, None] = {}
        self._mapped: list[Segment] = []
        self._private: list[Segment] = []
        self._pending: list[Entries] = []  # merged into `_private` by the next search
        self._lock = threading.Lock()

    @property
    def keys(self) -> KeysView[int]:
        with self._lock:
            return self._keys.copy().keys()

    def add_template(self, key: int, template: FeatureTemplate) -> None:
        self.add_feature_maps(key, template.feature_maps)

    def add_feature_maps(self, key: int, feature_maps: Iterable[FeatureMap]) -> None:
        """Index the maps under `key`. A key is never reused for other features, so a known one is left unchanged."""
        parts = [
            self._encode_keypoints((key, map_index), feature_map.indexed_descriptors, feature_map.keypoint_cells)
            for map_index, feature_map in enumerate(feature_maps)
            if feature_map.is_indexed
        ]
        if not parts:  # a slot without entries keeps the key in the saved file
            parts.append(self._encode_keypoints((key, 0), self._centroids[:0], np.zeros((0, 2))))
        with self._lock:
            if key not in self._keys:
                self._keys[key] = None
                self._pending += parts

    def remove_keys(self, keys: Iterable[int]) -> None:
        with self._lock:
            removed_keys = self._keys.keys() & keys
            if removed_keys:
                self._private = self._merge_segments(self._mapped + self._private, removed_keys)
                self._mapped = []
                for key in removed_keys:
                    del self._keys[key]

    def find_neighbours(
        self, descriptors: Array, scope: Collection[int], neighbour_count: int, inverted_list_count: int
    ) -> tuple[Array, Array, Array]:
        """Return the nearest entries to int8 `descriptors` among the keys in `scope`, best first.

        The arrays have shape (descriptors, neighbour_count, ...): cosine similarities, NaN where there are too few
        entries; (key, feature map index) pairs; and (column, row) keypoint cells.
        """
        with self._lock:
            if self._pending:
                self._private = self._merge_segments(self._private)
            segments = self._mapped + self._private
        queries = descriptors / np.float32(DESCRIPTOR_SCALE)
        batches = np.split(queries, range(QUERY_BATCH_SIZE, len(queries), QUERY_BATCH_SIZE))
        lists = np.concatenate([select_lists(batch @ self._centroids.T, inverted_list_count) for batch in batches])
        similarities = np.full((len(queries), neighbour_count), -np.inf, np.float32)
        ids = np.full(similarities.shape, -1, np.int64)
        scope_keys = np.fromiter(scope, np.int64, len(scope))
        id_offset = 0
        for owners, *arrays in segments:
            is_in_scope = np.isin(owners[:, 0], scope_keys)
            if is_in_scope.any():
                scan_lists(queries, lists, self._centroids, *arrays, is_in_scope, id_offset, similarities, ids)
            id_offset += len(owners) << CELL_BITS
        owner_table = np.concatenate([*(segment.owners for segment in segments), [NO_OWNER]])
        cells = np.stack([ids % GRID_SIDE, ids // GRID_SIDE % GRID_SIDE], -1)
        return np.where(ids < 0, np.nan, similarities), owner_table[ids >> CELL_BITS], cells

    def save(self, path: Path) -> None:
        """Replace `path` atomically with every record."""
        with self._lock:
            self._private = self._merge_segments(self._mapped + self._private)
            self._mapped = []
            segments = self._private
        write_segments(segments, path)

    @classmethod
    def load(cls, modality: Modality, path: Path) -> Self:
        """Map what `save` wrote, or raise CorruptIndexError."""
        index = cls(modality)
        index._mapped = map_segments(path, len(index._centroids))
        index._keys = dict.fromkeys(key for segment in index._mapped for key in segment.owners[:, 0].tolist())
        return index

    def share_saved(self, saved: Self) -> None:
        """Add the records of `saved`, the result of `load`, and release this index's own copies of them."""
        with self._lock:
            self._private = self._merge_segments(self._mapped + self._private, saved._keys)
            self._mapped = saved._mapped
            self._keys |= saved._keys

    def _encode_keypoints(self, owner: tuple[int, int], descriptors: Array, cells: Array) -> Entries:
        list_indices, codes = encode_descriptors(descriptors, self._centroids)
        ids = (cells @ (1, GRID_SIDE)).astype(np.uint32)
        return Entries(np.array([owner], np.int64), list_indices.astype(np.uint16), codes, ids)

    def _merge_segments(self, segments: Sequence[Segment], excluded_keys: Collection[int] = ()) -> list[Segment]:
        """Return `segments` and the pending entries, which are consumed, without `excluded_keys`."""
        excluded = np.fromiter(excluded_keys, np.int64, len(excluded_keys))
        parts = []
        for segment in segments:
            is_slot_kept = ~np.isin(segment.owners[:, 0], excluded)
            if is_slot_kept.any():
                parts.append(select_entries(segment, is_slot_kept))
        parts += [part for part in self._pending if part.owners[0, 0] not in excluded_keys]
        merged = build_segments(parts, len(self._centroids))
        self._pending = []
        return merged
