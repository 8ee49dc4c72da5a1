"""Solids made of tubes, and the path lengths of parallel rays through them.

A tube is a stack of ellipses, shape (SECTION_COUNT, 5), in a tooth's frame: z runs from the cusps to the apex, x
distally and d buccally. A solid is a union of tubes, shape (count, SECTION_COUNT, 5).
"""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from matching.engine.types.geometry import Array, Image
from matching.lab.synthetic.dental.curves import sample_spline

Solid = Array
SECTION_COUNT = 40
Z, X, D, HALF_WIDTH, HALF_DEPTH = range(5)


def create_tube(*controls: ArrayLike) -> Solid:
    """Return a one-tube solid from `controls`, rows of (z, x, d, half width, half depth) in ascending z."""
    return sample_spline(np.array(controls), SECTION_COUNT)[None]


def create_rounded_block(top: float, bottom: float, x: float, d: float, half_width: float, half_depth: float) -> Solid:
    """Return a block with rounded edges, centred on (x, d), from z = `top` to z = `bottom`."""
    outline = ((0, 0), (0, 0.8), (0.35, 1.05), (0.7, 1.05), (1, 0.85), (1, 0))
    return create_tube(
        *(
            (top + (bottom - top) * height_fraction, x, d, half_width * scale, half_depth * scale)
            for height_fraction, scale in outline
        )
    )


def merge_solids(*solids: Solid) -> Solid:
    return np.concatenate(solids)


def dilate_solid(solid: Solid, margin: float) -> Solid:
    """Return a copy of `solid` enlarged by `margin` mm in every direction."""
    result = solid.copy()
    result[..., HALF_WIDTH:] += margin
    result[..., Z] += margin * np.linspace(-1, 1, SECTION_COUNT)
    return result


def clip_solid(solid: Solid, top: float, bottom: float) -> Solid:
    """Return the part of `solid` with z in [`top`, `bottom`]."""
    result = solid.copy()
    result[..., Z] = np.clip(solid[..., Z], top, bottom)
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_path_lengths(
    solid: Solid, slope_x: float, slope_z: float, left: float, top: float, step: float, width: int, height: int
) -> Image:
    """Return the path length in mm through `solid` per pixel, shape (height, width).

    (x, z, d) projects to (x + d slope_x, z + d slope_z). Within one z level, an image column intersects each ellipse in
    a chord, and the union of the chords projects to a run of rows. Runs are stored as differences and prefix-summed, so
    the cost is proportional to the projected area and not to the volume.
    """
    row_deltas = np.zeros((height + 2, width), np.float32)
    chord_starts = np.empty((width, len(solid)))
    chord_ends = np.empty((width, len(solid)))
    chord_counts = np.zeros(width, np.int64)
    section_indices = np.zeros(len(solid), np.int64)
    ellipse = np.empty(5)
    rows_per_mm = slope_z / step
    level = -height
    while level < 2 * height:
        z = top + level * step
        first_column, last_column = width, -1
        for tube_index in range(len(solid)):
            if not solid[tube_index, 0, Z] <= z < solid[tube_index, SECTION_COUNT - 1, Z]:
                continue
            while solid[tube_index, section_indices[tube_index] + 1, Z] <= z:
                section_indices[tube_index] += 1
            section_index = section_indices[tube_index]
            fraction = (z - solid[tube_index, section_index, Z]) / (
                solid[tube_index, section_index + 1, Z] - solid[tube_index, section_index, Z]
            )
            for field in range(5):
                ellipse[field] = solid[tube_index, section_index, field] + fraction * (
                    solid[tube_index, section_index + 1, field] - solid[tube_index, section_index, field]
                )
            a, b = ellipse[HALF_WIDTH], ellipse[HALF_DEPTH]
            if a <= 0 or b <= 0:
                continue
            radius_squared = a * a + (slope_x * b) ** 2
            radius, centre = np.sqrt(radius_squared), ellipse[X] + slope_x * ellipse[D] - left
            start, stop = max(int((centre - radius) / step) + 1, 0), min(int((centre + radius) / step), width - 1)
            first_column, last_column = min(first_column, start), max(last_column, stop)
            chord_scale, skew = a * b / radius_squared, slope_x * b * b / radius_squared
            for column in range(start, stop + 1):
                offset = column * step - centre
                half_chord = chord_scale * np.sqrt(max(radius_squared - offset * offset, 0.0))
                chord_start, chord_end = (
                    ellipse[D] + skew * offset - half_chord,
                    ellipse[D] + skew * offset + half_chord,
                )
                kept_count = 0
                for other in range(chord_counts[column]):
                    if chord_starts[column, other] <= chord_end and chord_start <= chord_ends[column, other]:
                        chord_start, chord_end = (
                            min(chord_start, chord_starts[column, other]),
                            max(chord_end, chord_ends[column, other]),
                        )
                    else:
                        chord_starts[column, kept_count], chord_ends[column, kept_count] = (
                            chord_starts[column, other],
                            chord_ends[column, other],
                        )
                        kept_count += 1
                chord_starts[column, kept_count], chord_ends[column, kept_count] = chord_start, chord_end
                chord_counts[column] = kept_count + 1
        for column in range(first_column, last_column + 1):
            for chord in range(chord_counts[column]):
                length = chord_ends[column, chord] - chord_starts[column, chord]
                middle = level + 0.5 + rows_per_mm * (chord_starts[column, chord] + length / 2)
                run_length = max(abs(rows_per_mm) * length, 1.0)
                weight = length / run_length
                for sign in (1.0, -1.0):
                    row = min(max(middle - sign * run_length / 2, 0.0), height)
                    row_index = int(row)
                    row_deltas[row_index, column] += sign * weight * (1 - row + row_index)
                    row_deltas[row_index + 1, column] += sign * weight * (row - row_index)
            chord_counts[column] = 0
        level += 1
    for line in range(1, height):
        for column in range(width):
            row_deltas[line, column] += row_deltas[line - 1, column]
    return row_deltas[:height]
