import cv2
import numpy as np
import pytest

from matching.engine.extraction.dental.features import NETWORK_NAME
from matching.engine.extraction.feature_maps import extract_feature_map
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.verification import align_pair
from matching.engine.types.feature_map import FLIPS
from matching.engine.types.geometry import transform_points


def extract_map(image):
    return extract_feature_map(NETWORK_NAME, image, np.ones(image.shape, bool), np.eye(3))


@pytest.mark.parametrize("flip_index", [1, 2, 3])
def test_flipped_map_equals_map_of_flipped_image(gallery, flip_index):
    image = gallery.exposures[0].image[200:328, 240:400]
    expected, flipped = extract_map(FLIPS[flip_index][1].apply(image)), extract_map(image).flip(flip_index, 0)
    assert np.abs(expected.descriptors.astype(int) - flipped.descriptors).max() <= 1
    order = np.lexsort(flipped.keypoint_cells.T)
    assert (expected.keypoint_cells == flipped.keypoint_cells[order]).all()
    assert np.abs(expected.indexed_descriptors.astype(int) - flipped.indexed_descriptors[order]).max() <= 1


@pytest.mark.parametrize("seed", range(6))
def test_random_affine_transform_is_recovered(gallery, seed):
    rng, image = np.random.default_rng(seed), gallery.exposures[seed].image[128:400, 160:560]
    expected = np.eye(3)
    expected[:2] += np.column_stack([rng.uniform(-0.1, 0.1, (2, 2)), rng.uniform((30, 40), (180, 100))])
    crop = cv2.warpAffine(image, expected[:2], (144, 112), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    pair = align_pair(0, extract_map(crop), extract_map(image), DENTAL_PARAMETERS)
    corners = np.array([[20, 20], [124, 20], [20, 92], [124, 92]])
    assert np.abs(transform_points(corners, pair.transform) - transform_points(corners, expected)).max() < 3
