"""The 2021 angiography paper's features: 59-bin uniform LBP histograms of 7 variants of a frame at 6 levels."""

import cv2
import numpy as np
from numba import njit

from matching.engine.types.geometry import Array, Frames, Image

FRAME_SIDE_PX = 512
VARIANT_COUNT = 7  # the original, three rotations, median filter, Gaussian filter, speckle noise
LEVEL_COUNT = 6  # full size, then max-pooled by 2, 4, 8, 16 and 32
BIN_COUNT = 59
FEATURE_COUNT = VARIANT_COUNT * LEVEL_COUNT * BIN_COUNT

SPECKLE_VARIANCE = 0.05  # of uniform multiplicative noise, as in MATLAB
# Seeded, so that the features of a frame are deterministic.
_UNIFORM_NOISE = np.random.default_rng(0).uniform(-1, 1, (FRAME_SIDE_PX, FRAME_SIDE_PX))
SPECKLE = (1 + _UNIFORM_NOISE * np.sqrt(3 * SPECKLE_VARIANCE)).astype(np.float32)

_CODES = np.arange(256)


def _rotate_codes(bit_count: int) -> Array:
    """Return all 256 codes, each rotated right by `bit_count` bits."""
    rotated_codes: Array = (_CODES >> bit_count | _CODES << (8 - bit_count)) & 255
    return rotated_codes


# A code is uniform if it has at most two circular bit transitions. All other codes share the last bin.
_IS_UNIFORM = np.array([int(transitions).bit_count() <= 2 for transitions in _CODES ^ _rotate_codes(1)])
BIN_OF_CODE = np.where(_IS_UNIFORM, np.cumsum(_IS_UNIFORM) - 1, BIN_COUNT - 1)
# (4, 256, BIN_COUNT) one-hot matrices from codes to bins. A quarter turn of the image rotates each code by two bits,
# so the three rotated variants are computed from the original's counts.
_BIN_MATRICES = np.stack(
    [np.eye(BIN_COUNT, dtype=np.float32)[BIN_OF_CODE[_rotate_codes(2 * turns)]] for turns in range(4)]
)


def extract_lbp_features(frames: Frames) -> Array:
    """Return features of shape (frame count, 2478), ordered by variant, level and bin. Each histogram has unit norm."""
    return np.stack([_extract_frame_features(frame) for frame in frames])


def create_frame_variants(frame: Image) -> tuple[Array, Array, Array, Array]:
    """Return `frame` as 512 x 512 uint8, and its median-filtered, Gaussian-filtered and speckled variants."""
    resized = cv2.resize(frame, (FRAME_SIDE_PX, FRAME_SIDE_PX), interpolation=cv2.INTER_AREA)
    original = cv2.convertScaleAbs(resized, alpha=255)
    median_filtered = cv2.medianBlur(original, 3)
    gaussian_filtered = cv2.GaussianBlur(original, (3, 3), 0.5, borderType=cv2.BORDER_REPLICATE)
    speckled = cv2.multiply(original, SPECKLE, dtype=cv2.CV_8U)
    return original, median_filtered, gaussian_filtered, speckled


def _extract_frame_features(frame: Image) -> Array:
    counts = np.stack([_count_codes(variant) for variant in create_frame_variants(frame)]).astype(np.float32)
    rotated_histograms = counts[0] @ _BIN_MATRICES
    filtered_histograms = counts[1:] @ _BIN_MATRICES[0]
    histograms = np.concatenate([rotated_histograms, filtered_histograms])
    features: Array = (histograms / np.linalg.norm(histograms, axis=-1, keepdims=True)).ravel()
    return features


@njit(cache=True, nogil=True)
def _count_codes(image: Array) -> Array:
    """Return the (LEVEL_COUNT, 256) counts of 3 x 3 LBP codes. Bits run clockwise from the top-left neighbour."""
    # Two sets of counters, because adjacent pixels often have the same code and consecutive increments would stall.
    counts = np.zeros((LEVEL_COUNT, 2, 256), np.int32)
    codes = np.empty(FRAME_SIDE_PX, np.uint8)
    for level in range(LEVEL_COUNT):
        side = len(image)
        even_counts, odd_counts = counts[level, 0], counts[level, 1]
        for y in range(1, side - 1):
            above, row, below = image[y - 1], image[y], image[y + 1]
            for x in range(side - 2):
                centre = row[x + 1]
                codes[x] = (
                    (above[x] >= centre)
                    | (above[x + 1] >= centre) << 1
                    | (above[x + 2] >= centre) << 2
                    | (row[x + 2] >= centre) << 3
                    | (below[x + 2] >= centre) << 4
                    | (below[x + 1] >= centre) << 5
                    | (below[x] >= centre) << 6
                    | (row[x] >= centre) << 7
                )
            for x in range(side // 2 - 1):
                even_counts[codes[2 * x]] += 1
                odd_counts[codes[2 * x + 1]] += 1
        pooled = np.empty((side // 2, side // 2), np.uint8)
        for y in range(side // 2):
            above, below = image[2 * y], image[2 * y + 1]
            pooled_row = pooled[y]
            for x in range(side // 2):
                pooled_row[x] = max(above[2 * x], above[2 * x + 1], below[2 * x], below[2 * x + 1])
        image = pooled
    total_counts: Array = counts[:, 0] + counts[:, 1]
    return total_counts
