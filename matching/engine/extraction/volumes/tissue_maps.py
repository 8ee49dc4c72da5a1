"""Coarse maps of bone and of teeth. They use no absolute grey value, since those of a CBCT are arbitrary."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage, signal

from matching.engine.extraction.volumes.sampling import sample_rays
from matching.engine.types.geometry import Array
from matching.engine.types.volume import Volume, to_vector

COARSE_SPACING_MM = 2.0
# The densest part of any head, and more than its metal. Its lowest grey value is about that of dentine.
DENSE_VOLUME_MM3 = 9_000
MAX_DENSE_FRACTION = 0.02  # of a small field of view
BIN_COUNT, MODE_RADIUS_BINS = 50, 2  # of the histogram up to the dense level
UNIFORM_SIZE_MM = 16  # thicker than the bones of the head
MIN_BACKGROUND_MM3, MIN_BACKGROUND_FRACTION = 200_000, 0.15  # the background fills at least one of these
# From 0 to 1 in each map, as densities, which are 0 at the background level and 1 at the dense level
BONE_RAMP = (0.1, 0.3)
TOOTH_RAMP = (0.55, 1.05)
BONE_SIGMA_MM = 2.0  # fills the marrow between the cortical plates
MAP_SCALE = 1000  # the int16 value of 1


@dataclass(frozen=True)
class TissueMaps:
    """How far each voxel of about COARSE_SPACING_MM is bone or denser, and how far it is as dense as a crown."""

    bone: Volume
    tooth: Volume
    background_level: float
    dense_level: float


def compute_tissue_maps(volume: Volume) -> TissueMaps:
    coarse = _downsample(volume)
    dense_level = _estimate_dense_level(volume)
    background_level = _estimate_background_level(coarse, dense_level)
    dense_level = max(dense_level, background_level + 1)
    densities = (coarse.voxels.astype(np.float32) - background_level) / (dense_level - background_level)

    def build_map(ramp: tuple[float, float], sigma_mm: float) -> Volume:
        values = ((densities - ramp[0]) / (ramp[1] - ramp[0])).clip(0, 1) * MAP_SCALE
        smoothed = ndimage.gaussian_filter(values, sigma_mm / np.array(coarse.spacing_mm[::-1]), truncate=2)
        return Volume(smoothed.astype(np.int16), coarse.spacing_mm, coarse.origin_mm, coarse.directions)

    return TissueMaps(build_map(BONE_RAMP, BONE_SIGMA_MM), build_map(TOOTH_RAMP, 0), background_level, dense_level)


def sample_map(tissue_map: Volume, points: Array, fill: float = 0) -> Array:
    """Return a map's values from 0 to 1 at `points` in patient coordinates, shape (..., 3), and `fill` outside it."""
    return sample_rays(tissue_map, np.eye(4), points, np.zeros(3), 1, fill * MAP_SCALE)[..., 0] / np.float32(MAP_SCALE)


def _get_block_shape(volume: Volume) -> Array:
    """Return the number of slices, rows and columns that make one coarse voxel."""
    counts = np.round(COARSE_SPACING_MM / np.array(volume.spacing_mm[::-1])).astype(int)
    return counts.clip(1, volume.voxels.shape)


def _downsample(volume: Volume) -> Volume:
    """Return the means of blocks of voxels. It reads a few slices at a time, since a head may fill the memory."""
    block_shape = _get_block_shape(volume)
    shape = volume.voxels.shape // block_shape
    slice_count, row_count, column_count = shape * block_shape
    voxels = np.empty(shape, np.int16)
    for index, start in enumerate(range(0, slice_count, block_shape[0])):
        mean = volume.voxels[start : start + block_shape[0], :row_count, :column_count].mean(axis=0, dtype=np.float32)
        voxels[index] = cv2.resize(mean, shape[:0:-1].tolist(), interpolation=cv2.INTER_AREA)
    origin = volume.to_patient[:3] @ (*((block_shape[::-1] - 1) / 2), 1)
    return Volume(voxels, to_vector(volume.spacing_mm * block_shape[::-1]), to_vector(origin), volume.directions)


def _estimate_dense_level(volume: Volume) -> float:
    slice_step, row_step, column_step = _get_block_shape(volume)
    fraction = min(DENSE_VOLUME_MM3 / (volume.voxels.size * float(np.prod(volume.spacing_mm))), MAX_DENSE_FRACTION)
    return float(np.quantile(volume.voxels[::slice_step, ::row_step, ::column_step], 1 - fraction))


def _estimate_background_level(coarse: Volume, dense_level: float) -> float:
    """Return the brightest mode of the thick, uniform regions: soft tissue, or the air round a dry specimen."""
    lowest = min(float(np.quantile(coarse.voxels, 0.01)), dense_level - 1)
    bins = (coarse.voxels.astype(np.float32).clip(lowest, dense_level) - lowest) * (BIN_COUNT / (dense_level - lowest))
    box_shape = np.ceil(UNIFORM_SIZE_MM / np.array(coarse.spacing_mm[::-1])).astype(int)
    uniform_bins = bins[np.abs(bins - ndimage.uniform_filter(bins, box_shape)) < MODE_RADIUS_BINS]
    counts, _ = np.histogram(uniform_bins, BIN_COUNT, (0, BIN_COUNT))
    mode_counts = np.convolve(counts, np.ones(2 * MODE_RADIUS_BINS + 1), "same")
    min_count = min(MIN_BACKGROUND_FRACTION * counts.sum(), MIN_BACKGROUND_MM3 / np.prod(coarse.spacing_mm))
    smoothed = ndimage.gaussian_filter1d(np.pad(counts.astype(float), 1), 0.8, mode="constant")
    peaks = signal.find_peaks(smoothed)[0] - 1
    peak = max(peaks[mode_counts[peaks] >= min_count], default=counts.argmax())
    return float(lowest + (peak + 0.5) * (dense_level - lowest) / BIN_COUNT)
