"""Streaming of a slice stack onto a regular grid, which removes gantry tilt and uneven slice spacing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from matching.engine.types.geometry import Array
from matching.readers.volumes.slice_stack import SliceStack

MAX_VOXEL_COUNT = 200_000_000  # 400 MB as int16
MAX_INTERPOLATED_GAP_MM = 5.5  # a wider gap is left empty, because anatomy in it would be invented
_DEPTH_TOLERANCE = 0.02  # of the grid's slice spacing
_SPACING_QUANTILE = 0.25  # of the gaps, so that the thin part of an unevenly spaced scan keeps its resolution
_PADDING_THRESHOLD = -1100  # lower than air in Hounsfield units
_MIN_VALUE_RANGE = 100  # a narrower range would lose contrast as integers
_RESCALED_VALUE_RANGE = 4000
_INT16 = np.iinfo(np.int16)


@dataclass(frozen=True)
class ValueMap:
    """Maps a scan's values to int16. Hounsfield units are kept, and so is any other scale that fits."""

    air_value: float
    scale: float

    @classmethod
    def from_samples(cls, values: Array) -> "ValueMap":
        air_value = float(values.min())
        if air_value < _PADDING_THRESHOLD and values.max() > air_value:  # the filler outside the field of view
            air_value = float(np.percentile(values[values > air_value], 1))
        max_value = float(values.max())
        value_range = max_value - air_value
        fits_int16 = air_value >= _INT16.min and max_value <= _INT16.max and value_range >= _MIN_VALUE_RANGE
        return cls(air_value, 1 if fits_int16 or not value_range else _RESCALED_VALUE_RANGE / value_range)

    def apply(self, values: Array) -> Array:
        offset = 0 if self.scale == 1 else self.air_value
        scaled_values = (np.maximum(values, self.air_value) - offset) * self.scale
        return np.minimum(np.rint(scaled_values), _INT16.max).astype(np.int16)


@dataclass(frozen=True)
class Grid:
    """A box of voxels in stack coordinates."""

    origin: Array  # (3,) the centre of the first voxel
    spacing_mm: Array  # (3,)
    shape: tuple[int, ...]
    reductions: tuple[int, ...]  # source pixels that one voxel averages, along each axis


@dataclass(frozen=True)
class ResampledStack:
    voxels: Array  # int16
    grid: Grid
    depths_mm: Array  # of the slices that were decoded


def plan_grid(stack: SliceStack, bounds: Array, min_spacing_mm: float = 0) -> Grid:
    """Return the finest grid in the (2, 3) `bounds` that respects `min_spacing_mm` and MAX_VOXEL_COUNT."""
    depths_mm = stack.depths_mm[stack.select_depths(bounds)]
    gap_mm = np.quantile(np.diff(depths_mm), _SPACING_QUANTILE, method="nearest")
    source_spacing_mm = np.array([gap_mm, *stack.pixel_spacing_mm])
    first_pixel = np.array([depths_mm[0], *stack.bounds[0, 1:]])
    lower_corner = first_pixel + np.ceil(np.maximum(bounds[0] - first_pixel, 0) / source_spacing_mm) * source_spacing_mm
    extent_mm = np.array([depths_mm[-1], *bounds[1, 1:]]) - lower_corner
    source_counts = np.floor(extent_mm / source_spacing_mm + _DEPTH_TOLERANCE).astype(int) + 1
    reductions = np.maximum(min_spacing_mm // source_spacing_mm, 1).astype(int)
    while math.prod(int(count) for count in source_counts // reductions) > MAX_VOXEL_COUNT:
        reductions[np.argmin(source_spacing_mm * reductions)] += 1
    reductions = np.minimum(reductions, source_counts)
    return Grid(
        origin=lower_corner + source_spacing_mm * (reductions - 1) / 2,
        spacing_mm=source_spacing_mm * reductions,
        shape=tuple(int(count) for count in source_counts // reductions),
        reductions=tuple(int(reduction) for reduction in reductions),
    )


def resample_stack(stack: SliceStack, grid: Grid, value_map: ValueMap, *, is_preview: bool = False) -> ResampledStack:
    """Fill `grid` from `stack`, with few slices in memory at once. A preview decodes one slice for each plane."""
    plane_depths_mm = grid.origin[0] + grid.spacing_mm[0] * np.arange(grid.shape[0])
    half_spacing_mm = grid.spacing_mm[0] / 2
    depth_range_mm = (plane_depths_mm[0] - half_spacing_mm, plane_depths_mm[-1] + half_spacing_mm)
    first_index, end_index = np.searchsorted(stack.depths_mm, depth_range_mm)
    indices = range(first_index, min(end_index + 1, len(stack.depths_mm)), grid.reductions[0] if is_preview else 1)
    max_gap_mm = max(MAX_INTERPOLATED_GAP_MM, 2 * grid.spacing_mm[0])
    tolerance_mm = _DEPTH_TOLERANCE * grid.spacing_mm[0]

    air = value_map.apply(np.array([value_map.air_value]))[0]
    voxels = np.full(grid.shape, air, np.int16)
    decoded_indices: list[int] = []
    previous_depth_mm = -math.inf
    previous_plane = None
    for group_indices, plane in _iter_planes(stack, grid, indices, value_map.air_value):
        decoded_indices += group_indices
        depth_mm = stack.depths_mm[group_indices].mean()
        gap_mm = depth_mm - previous_depth_mm
        start, stop = np.searchsorted(plane_depths_mm, np.array([previous_depth_mm, depth_mm]) + tolerance_mm)
        for plane_index in range(start, stop):
            distance_mm = depth_mm - plane_depths_mm[plane_index]
            if previous_plane is not None and distance_mm > tolerance_mm and gap_mm <= max_gap_mm:
                weight = distance_mm / gap_mm
                voxels[plane_index] = value_map.apply(cv2.addWeighted(previous_plane, weight, plane, 1 - weight, 0))
            elif distance_mm <= half_spacing_mm:
                voxels[plane_index] = value_map.apply(plane)
        previous_depth_mm = depth_mm
        previous_plane = plane
    return ResampledStack(voxels, grid, stack.depths_mm[decoded_indices])


def _iter_planes(stack: SliceStack, grid: Grid, indices: range, air_value: float) -> Iterator[tuple[list[int], Array]]:
    """Yield the indices and the mean of each run of slices that one plane of `grid` averages."""
    slices = stack.load_slices(indices)
    for _, group in groupby(slices, key=lambda item: (item[0] - indices.start) // grid.reductions[0]):
        planes = {index: _align_slice(pixels, stack, index, grid, air_value) for index, pixels in group}
        yield list(planes), np.mean(list(planes.values()), axis=0)


def _align_slice(pixels: Array, stack: SliceStack, index: int, grid: Grid, air_value: float) -> Array:
    """Shift, crop and reduce the slice `index` to a plane of `grid`."""
    reductions = np.array(grid.reductions[1:])
    row_shift, column_shift = (grid.origin - stack.origins[index])[1:] / stack.pixel_spacing_mm - (reductions - 1) / 2
    height, width = (int(count) for count in grid.shape[1:] * reductions)
    aligned = cv2.warpAffine(
        np.maximum(pixels, air_value, dtype=np.float32),
        np.array([[1, 0, column_shift], [0, 1, row_shift]]),
        (width, height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=air_value,
    )
    return cv2.resize(aligned, (grid.shape[2], grid.shape[1]), interpolation=cv2.INTER_AREA)
