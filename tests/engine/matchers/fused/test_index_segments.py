"""The index's codes, segments and file, on random descriptors."""

import tracemalloc

import numpy as np
import pytest

from matching.engine.extraction.feature_maps import build_feature_map
from matching.engine.matchers.fused import index_segments
from matching.engine.matchers.fused.index import DescriptorIndex, load_centroids
from matching.engine.types.enums import Modality
from matching.engine.types.feature_map import DESCRIPTOR_SCALE

MODALITY = Modality.ANGIOGRAPHY  # it has the fewer lists
KEYS = range(6)


def make_feature_map(key, side=16):
    rng = np.random.default_rng(key)
    vectors = rng.choice(load_centroids(MODALITY), (side, side)) + rng.normal(0, 0.09, (side, side, 128))
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
    bias = np.zeros((side, side))
    image = np.ones((8 * side, 8 * side), np.uint8)
    return build_feature_map(image, np.eye(3), vectors, bias, bias == 0, priority=bias, min_valid_fraction=1)


def build_index(keys, side=16):
    index = DescriptorIndex(MODALITY)
    for key in keys:
        index.add_feature_maps(key, [make_feature_map(key, side)])
    return index


def assert_finds_own_keypoints(index, keys):
    assert set(index.keys) == set(keys)
    for key in keys:
        feature_map = make_feature_map(key)
        _, owners, cells = index.find_neighbours(feature_map.indexed_descriptors, KEYS, 4, 2)
        assert (owners[:, 0] == (key, 0)).all()
        assert (cells[:, 0] == feature_map.keypoint_cells).all()
        assert set(owners[..., 0].ravel()) <= {*keys, -1}


def test_estimated_similarity_is_close_to_exact_one():
    stored = make_feature_map(0)
    queries = make_feature_map(1).indexed_descriptors
    similarities, _, cells = build_index([0]).find_neighbours(queries, [0], 64, 256)
    exact = queries.astype(float) @ stored.indexed_descriptors.T / DESCRIPTOR_SCALE**2
    errors = similarities - np.take_along_axis(exact, cells @ (1, 8), 1)
    assert abs(errors.mean()) < 0.01
    assert errors.std() < 0.06


@pytest.mark.parametrize("max_slot_count", [2, index_segments.MAX_SLOT_COUNT])
def test_records_survive_sharing_removal_and_saving(tmp_path, monkeypatch, max_slot_count):
    monkeypatch.setattr(index_segments, "MAX_SLOT_COUNT", max_slot_count)
    build_index([0, 1, 2]).save(tmp_path / "first")
    index = build_index([2, 3, 4])
    index.share_saved(DescriptorIndex.load(MODALITY, tmp_path / "first"))
    index.add_feature_maps(5, [make_feature_map(5)])
    assert_finds_own_keypoints(index, KEYS)
    index.remove_keys([1, 3])
    index.save(tmp_path / "second")
    assert_finds_own_keypoints(DescriptorIndex.load(MODALITY, tmp_path / "second"), [0, 2, 4, 5])


def test_saved_entry_takes_20_bytes_and_no_private_memory(tmp_path):
    build_index(KEYS, side=64).save(tmp_path / "index")
    file_size = (tmp_path / "index").stat().st_size
    assert file_size < 20.5 * len(KEYS) * 32 * 32
    tracemalloc.start()
    DescriptorIndex.load(MODALITY, tmp_path / "index")
    peak_size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_size < file_size / 4
