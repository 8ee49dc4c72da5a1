"""Trilinear sampling of a volume."""

import numpy as np
from numba import njit

from matching.engine.types.geometry import Array
from matching.engine.types.volume import Volume


def sample_rays(volume: Volume, to_patient: Array, origins: Array, steps: Array, count: int, fill: float) -> Array:
    """Return float32 values of shape (..., count) at `origins` + i * `steps`, and `fill` outside the volume.

    `origins` has shape (..., 3), and `steps` broadcasts to it. `to_patient` is the transform of their coordinates.
    """
    to_voxels = np.linalg.solve(volume.to_patient, to_patient).astype(np.float32)
    linear = to_voxels[:3, :3].T
    voxel_origins = np.asarray(origins, np.float32).reshape(-1, 3) @ linear + to_voxels[:3, 3]
    voxel_steps = np.broadcast_to(np.asarray(steps, np.float32) @ linear, origins.shape).reshape(-1, 3).copy()
    values: Array = _sample_rays(np.ascontiguousarray(volume.voxels), voxel_origins, voxel_steps, count, float(fill))
    return values.reshape(*origins.shape[:-1], count)


def sample_grid(volume: Volume, to_patient: Array, shape: tuple[int, int, int], fill: float) -> Array:
    """Return float32 values on a grid of `shape`, whose (column, row, slice) maps by `to_patient`."""
    slices, rows = np.indices(shape[:2])
    origins = np.stack([np.zeros_like(rows), rows, slices], axis=-1)
    return sample_rays(volume, to_patient, origins, np.array([1, 0, 0]), shape[2], fill)


@njit(cache=True, nogil=True, fastmath=True)
def _sample_rays(voxels: Array, origins: Array, steps: Array, count: int, fill: float) -> Array:
    slice_count, row_count, column_count = voxels.shape
    values = np.empty((len(origins), count), np.float32)
    for ray in range(len(origins)):
        for index in range(count):
            x = origins[ray, 0] + index * steps[ray, 0]
            y = origins[ray, 1] + index * steps[ray, 1]
            z = origins[ray, 2] + index * steps[ray, 2]
            if not (0 <= x < column_count - 1 and 0 <= y < row_count - 1 and 0 <= z < slice_count - 1):
                values[ray, index] = fill
                continue
            i, j, k = int(z), int(y), int(x)
            right = x - k
            left = 1 - right
            near = (left * voxels[i, j, k] + right * voxels[i, j, k + 1]) * (j + 1 - y)
            near += (left * voxels[i, j + 1, k] + right * voxels[i, j + 1, k + 1]) * (y - j)
            far = (left * voxels[i + 1, j, k] + right * voxels[i + 1, j, k + 1]) * (j + 1 - y)
            far += (left * voxels[i + 1, j + 1, k] + right * voxels[i + 1, j + 1, k + 1]) * (y - j)
            values[ray, index] = near + (far - near) * (z - i)
    return values
