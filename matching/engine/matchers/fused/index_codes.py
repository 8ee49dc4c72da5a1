"""The 16-byte code of an indexed descriptor, and the scan of inverted lists of such codes.

A unit descriptor is its projection on the nearest centroid plus an orthogonal residual. Its code holds the signs of
the residual's first SIGN_COUNT components, and the projection's length in the last byte. A query's residual is rounded
to three bit planes, so a similarity is estimated from six population counts.
"""

from typing import Any

import numpy as np
from numba import int64, njit, uint64
from numba.extending import intrinsic

from matching.engine.types.feature_map import DESCRIPTOR_SCALE
from matching.engine.types.geometry import Array

CODE_WORDS = 2  # of 64 bits
SIGN_COUNT = 120
CELL_BITS = 12  # an entry's id is slot << CELL_BITS | keypoint cell
_PROJECTION_LEVELS = 255
_PROJECTION_SHIFT = SIGN_COUNT - 64  # within the second word
_MEAN_ABSOLUTE_NORMAL = 0.7979  # E|x| for a standard normal x
_QUERY_STEP = 0.586  # of the optimal uniform 3-bit quantiser of a standard normal


def encode_descriptors(descriptors: Array, centroids: Array) -> tuple[Array, Array]:
    """Return the inverted list, shape (count,), and the uint64 code, (count, CODE_WORDS), of int8 `descriptors`."""
    vectors = descriptors / np.float32(DESCRIPTOR_SCALE)
    similarities = vectors @ centroids.T
    list_indices = similarities.argmax(1)
    projections = similarities[np.arange(len(vectors)), list_indices]
    residuals = vectors - projections[:, None] * centroids[list_indices]
    sign_bytes = np.packbits(residuals[:, :SIGN_COUNT] > 0, axis=1, bitorder="little")
    projection_bytes = (projections.clip(0, 1) * _PROJECTION_LEVELS).round().astype(np.uint8)
    return list_indices, np.column_stack([sign_bytes, projection_bytes]).view("<u8")


@njit(cache=True, nogil=True)
def select_lists(centroid_similarities: Array, list_count: int) -> Array:
    """Return the column indices of the `list_count` largest values in each row, largest first."""
    selected = np.zeros((len(centroid_similarities), list_count), np.int64)
    best = np.empty(list_count, np.float32)
    for row in range(len(selected)):
        best[:] = -np.inf
        for column in range(centroid_similarities.shape[1]):
            if centroid_similarities[row, column] > best[-1]:
                _insert_sorted(best, selected[row], centroid_similarities[row, column], column)
    return selected


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"})
def scan_lists(
    queries: Array,
    query_lists: Array,
    centroids: Array,
    list_starts: Array,
    codes: Array,
    ids: Array,
    is_slot_in_scope: Array,
    id_offset: int,
    best_similarities: Array,
    best_ids: Array,
) -> None:
    """Merge the entries in each query's lists into its row of `best_similarities` and `best_ids`, both best first.

    `queries` are unit vectors. `id_offset` is added to each id, to tell the entries of several scans apart.
    """
    projections = (np.arange(_PROJECTION_LEVELS + 1) / _PROJECTION_LEVELS).astype(np.float32)
    residual_norms = np.sqrt(np.maximum(1 - projections * projections, 0)).astype(np.float32)
    planes = np.empty((3, CODE_WORDS), np.uint64)
    sign_mask = (uint64(1) << uint64(_PROJECTION_SHIFT)) - uint64(1)
    for row in range(len(queries)):
        for list_index in query_lists[row]:
            start, end = list_starts[list_index], list_starts[list_index + 1]
            if start == end:
                continue
            query_projection, gain = _encode_query(queries[row], centroids[list_index], planes)
            worst = best_similarities[row, -1]
            for entry in range(start, end):
                low, high = codes[entry, 0], codes[entry, 1] & sign_mask
                level = codes[entry, 1] >> uint64(_PROJECTION_SHIFT)
                distance = 0
                for plane in range(3):
                    distance += (_count_bits(low ^ planes[plane, 0]) + _count_bits(high ^ planes[plane, 1])) << plane
                agreement = np.float32(7 * SIGN_COUNT - 2 * distance)
                similarity = query_projection * projections[level] + gain * residual_norms[level] * agreement
                if similarity > worst and is_slot_in_scope[ids[entry] >> CELL_BITS]:
                    _insert_sorted(best_similarities[row], best_ids[row], similarity, id_offset + ids[entry])
                    worst = best_similarities[row, -1]


@njit(cache=True, nogil=True, fastmath=True)
def _encode_query(query: Array, centroid: Array, planes: Array) -> tuple[np.float32, np.float32]:
    """Write the bit planes of the query's residual. Return its projection, and the similarity per agreement."""
    projection = np.float32(0)
    for i in range(len(query)):
        projection += query[i] * centroid[i]
    step = _QUERY_STEP * np.sqrt(np.maximum(1 - projection * projection, 1e-6) / len(query))
    inverse_step = np.float32(1 / step)
    for word in range(CODE_WORDS):
        first = second = third = uint64(0)
        for i in range(64 * word, min(64 * word + 64, SIGN_COUNT)):
            level = uint64(min(max(int((query[i] - projection * centroid[i]) * inverse_step + 4), 0), 7))
            bit = uint64(i - 64 * word)
            first |= (level & uint64(1)) << bit
            second |= (level >> uint64(1) & uint64(1)) << bit
            third |= (level >> uint64(2)) << bit
        planes[0, word], planes[1, word], planes[2, word] = first, second, third
    # Taking signs shrinks an inner product by this factor, so dividing by it gives an unbiased estimate.
    sign_gain = _MEAN_ABSOLUTE_NORMAL * SIGN_COUNT / np.sqrt(len(query))
    return projection, np.float32(step / 2 / sign_gain)


@njit(cache=True, nogil=True, inline="always")
def _insert_sorted(values: Array, labels: Array, value: float, label: int) -> None:
    """Insert `value` into the descending `values`, and `label` at the same index of `labels`. The last drop out."""
    index = len(values) - 1
    while index and values[index - 1] < value:
        values[index] = values[index - 1]
        labels[index] = labels[index - 1]
        index -= 1
    values[index] = value
    labels[index] = label


@intrinsic
def _count_bits(typing_context: Any, word: Any) -> Any:
    """Return the population count of a uint64, as an int64."""
    return int64(uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])
