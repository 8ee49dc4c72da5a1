"""Parallel slices in patient space, whose pixels are loaded on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from matching.engine.types.geometry import Array

_MISSING_GAP_RATIO = 1.5  # a gap this much wider than the gaps around it has lost a slice
_GAP_WINDOW = 7  # gaps from which the local slice spacing is estimated


@dataclass(frozen=True)
class SliceStack:
    """Coordinates are in millimetres towards the patient's left, back and head.

    Stack coordinates are (depth, down a column, along a row) in millimetres, the order of the axes of an array.
    """

    description: str
    shape: tuple[int, int]  # rows and columns of a slice
    row_step: Array  # (3,) from one row to the next
    column_step: Array  # (3,) from one column to the next
    positions: Array  # (count, 3) the first pixel of each slice, in order of strictly increasing or decreasing depth
    has_patient_orientation: bool
    # Yields (index, float32 pixels) for each of the ascending indices, omitting a slice that cannot be decoded.
    load_slices: Callable[[Sequence[int]], Iterator[tuple[int, Array]]]
    is_reconstruction: bool = False

    @cached_property
    def pixel_spacing_mm(self) -> Array:
        """The distances between rows and between columns."""
        return np.linalg.norm([self.row_step, self.column_step], axis=1)

    @cached_property
    def axes(self) -> Array:
        """The (3, 3) unit vectors of the stack coordinates, as rows. Depth increases with the slice index."""
        normal = np.cross(self.column_step, self.row_step)
        if normal @ (self.positions[-1] - self.positions[0]) < 0:
            normal = -normal
        vectors = np.array([normal, self.row_step, self.column_step])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    @cached_property
    def origins(self) -> Array:
        """`positions` in stack coordinates. With a tilted gantry the last two columns vary from slice to slice."""
        return self.positions @ np.linalg.inv(self.axes)

    @property
    def depths_mm(self) -> Array:
        return self.origins[:, 0]

    @cached_property
    def slice_spacing_mm(self) -> float:
        return float(np.median(np.diff(self.depths_mm)))

    @cached_property
    def bounds(self) -> Array:
        """The (2, 3) minimum and maximum stack coordinates of the pixel centres."""
        slice_extent_mm = [0, *((np.array(self.shape) - 1) * self.pixel_spacing_mm)]
        return np.array([self.origins.min(axis=0), self.origins.max(axis=0) + slice_extent_mm])

    def select_depths(self, bounds: Array) -> Array:
        """Return a mask of the slices within the (2, 3) `bounds`."""
        return (self.depths_mm >= bounds[0, 0]) & (self.depths_mm <= bounds[1, 0])


def find_missing_slices(depths_mm: Array) -> tuple[int, float]:
    """Return how many slices are missing between the ascending `depths_mm`, and the widest resulting gap in mm.

    A change of slice spacing along the scan is no gap.
    """
    gaps_mm = np.diff(depths_mm)
    ratios = gaps_mm / ndimage.median_filter(gaps_mm, _GAP_WINDOW, mode="mirror")
    is_incomplete = ratios > _MISSING_GAP_RATIO
    return int(np.sum(np.rint(ratios[is_incomplete]) - 1)), float(gaps_mm[is_incomplete].max(initial=0))
