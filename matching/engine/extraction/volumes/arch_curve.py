"""The smooth curve through an arch's control points."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from matching.engine.types.geometry import Array
from matching.engine.types.volume import Arch

SAMPLE_COUNT = 241  # odd, so that one sample lies near the midline
EXTENSION_MM = 120  # beyond each end, along the ramus
EXTENSION_STEP_MM = 2
RAMUS_ANGLE = np.radians(22)  # outwards from the posterior direction
RAMUS_TURN_MM = 15  # over which the curve turns from its end to the ramus


class ArchCurve:
    """Maps a position, in mm along the arch from the midline towards the left, to (left, posterior) coordinates."""

    def __init__(self, arch: Arch) -> None:
        control_points = np.array(arch.control_points)
        knots = _compute_path_lengths(control_points)
        knots -= knots[len(knots) // 2]
        parameters = np.linspace(knots[0], knots[-1], SAMPLE_COUNT)
        points = CubicSpline(knots, control_points, bc_type="natural")(parameters)
        right_extension = _extend_to_ramus(points[::-1], side=-1)
        self._points = np.vstack([right_extension[::-1], points, _extend_to_ramus(points, side=1)])
        positions = _compute_path_lengths(self._points)
        inner = slice(len(right_extension), len(right_extension) + SAMPLE_COUNT)
        self._positions = positions - np.interp(0, parameters, positions[inner])
        self._tangents = np.gradient(self._points, self._positions, axis=0)
        # The positions of the right and left control points
        self.extent_mm = (float(self._positions[inner][0]), float(self._positions[inner][-1]))

    def get_points(self, positions_mm: ArrayLike) -> Array:
        """Return the points at `positions_mm`, shape (..., 2)."""
        return self._interpolate(self._points, positions_mm)

    def get_frames(self, positions_mm: ArrayLike) -> tuple[Array, Array, Array]:
        """Return the points, unit tangents and unit buccal normals in arch coordinates, each of shape (..., 3)."""
        left, posterior = np.moveaxis(self.get_points(positions_mm), -1, 0)
        tangents = self._interpolate(self._tangents, positions_mm)
        tangent_x, tangent_y = np.moveaxis(tangents / np.linalg.norm(tangents, axis=-1, keepdims=True), -1, 0)
        zeros = np.zeros_like(left)
        return (
            np.stack([left, posterior, zeros], axis=-1),
            np.stack([tangent_x, tangent_y, zeros], axis=-1),
            np.stack([tangent_y, -tangent_x, zeros], axis=-1),
        )

    def _interpolate(self, values: Array, positions_mm: ArrayLike) -> Array:
        positions = np.asarray(positions_mm, float)
        return np.stack([np.interp(positions, self._positions, column) for column in values.T], axis=-1)


def _compute_path_lengths(points: Array) -> Array:
    return np.concatenate([[0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()])


def _extend_to_ramus(points: Array, side: int) -> Array:
    """Return the points that continue `points` beyond its last. `side` is 1 for the left end and -1 for the right."""
    left, posterior = points[-1] - points[-2]
    distances = np.arange(0, EXTENSION_MM, EXTENSION_STEP_MM)
    angles = np.interp(distances, (0, RAMUS_TURN_MM), (np.arctan2(left, posterior), side * RAMUS_ANGLE))
    extension: Array = points[-1] + EXTENSION_STEP_MM * np.column_stack([np.sin(angles), np.cos(angles)]).cumsum(axis=0)
    return extension
