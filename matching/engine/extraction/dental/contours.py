"""Active-contour refinement of tooth outlines on the full-resolution image.

The energy is minimised exactly, by dynamic programming over displacements along the contour's normals (Amini,
Weymouth and Jain 1990). The external term rewards an outward decrease of intensity. The internal terms penalise
bending and distance from the segmenter's outline, which distinguishes a root from the adjacent bone.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

from matching.engine.types.geometry import Array, Image, Points, get_size

POINT_SPACING_MM = 0.5
MIN_POINT_COUNT = 12
STEP_MM = 0.1
DISPLACEMENTS = np.arange(-6, 7)  # in steps along the outward normal
DISPLACEMENT_WEIGHT = 0.03  # energy per squared step from the initial outline; a typical edge contributes -1
STIFFNESS = 0.25  # energy per squared difference between adjacent displacements
BORDER_MM = 0.25  # points within this distance of the image border are snapped to it
BLUR_WIDTH_MM = 0.25
SMOOTHING_SIGMA = 0.8  # in contour points


def refine_outlines(image: Image, outlines: Iterable[Points], pixels_per_mm: float) -> list[Points]:
    """Return `outlines` moved onto the edges in `image`. Points on the image border stay on it.

    Teeth must be brighter than the background, and `outlines` must be clockwise.
    """
    kernel_size = round(BLUR_WIDTH_MM * pixels_per_mm) | 1
    blurred = cv2.blur(image, (kernel_size, kernel_size))
    return [_refine_outline(blurred, outline, pixels_per_mm) for outline in outlines]


def _refine_outline(image: Image, outline: Points, pixels_per_mm: float) -> Points:
    max_coordinates = np.array(get_size(image)) - 1
    points = _resample_outline(outline, POINT_SPACING_MM * pixels_per_mm)
    is_at_min = points < BORDER_MM * pixels_per_mm
    is_at_max = points > max_coordinates - BORDER_MM * pixels_per_mm
    points = gaussian_filter1d(points, SMOOTHING_SIGMA, axis=0, mode="wrap")

    tangents = np.roll(points, -1, 0) - np.roll(points, 1, 0)
    tangent_lengths = np.hypot(*tangents.T)[:, None] + 1e-9
    normal_steps = tangents[:, ::-1] * (1, -1) * (STEP_MM * pixels_per_mm / tangent_lengths)
    energy = _compute_energy(image, points, normal_steps)
    energy[(is_at_min | is_at_max).any(1)] = DISPLACEMENTS**2

    displacements = DISPLACEMENTS[_minimise_energy(energy, STIFFNESS)].astype(float)
    displacements = gaussian_filter1d(displacements, SMOOTHING_SIGMA, mode="wrap")
    refined = np.clip(points + displacements[:, None] * normal_steps, 0, max_coordinates)
    refined = np.where(is_at_max, max_coordinates, refined)
    return np.where(is_at_min, 0, refined)


def _compute_energy(image: Image, points: Points, normal_steps: Points) -> Array:
    """Return the (point count, displacement count) energy of moving each point, excluding the stiffness term."""
    sample_offsets = np.arange(DISPLACEMENTS[0] - 2, DISPLACEMENTS[-1] + 3)
    samples = (points[:, None] + sample_offsets[:, None] * normal_steps[:, None]).astype(np.float32)
    profiles = cv2.remap(image, samples[..., 0], samples[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    intensity_drops = profiles[:, :-4] - profiles[:, 4:]
    # Saturation keeps the edge of a filling from outweighing the edge of the tooth.
    edge_strengths = np.tanh(intensity_drops / (4 * np.abs(intensity_drops).mean() + 1e-4))
    return DISPLACEMENT_WEIGHT * DISPLACEMENTS**2 - 2 * edge_strengths


def _resample_outline(outline: Points, spacing_px: float) -> Points:
    closed_outline = np.vstack([outline, outline[:1]])
    edge_lengths = np.hypot(*np.diff(closed_outline, axis=0).T)
    arc_lengths = np.concatenate([[0], edge_lengths.cumsum()])
    point_count = max(MIN_POINT_COUNT, round(arc_lengths[-1] / spacing_px))
    sample_lengths = np.linspace(0, arc_lengths[-1], point_count, endpoint=False)
    return np.stack([np.interp(sample_lengths, arc_lengths, coordinates) for coordinates in closed_outline.T], axis=1)


@njit(cache=True, nogil=True)
def _minimise_energy(energy: Array, stiffness: float) -> Array:
    """Return the column of `energy` for each point of a closed contour that minimises the total energy.

    The columns (states) of adjacent points differ by at most 2, and cost `stiffness` times the squared difference.
    """
    point_count, state_count = energy.shape
    best_states = np.zeros(point_count, np.int64)
    min_cost = np.inf
    predecessors = np.zeros((point_count + 1, state_count), np.int64)
    costs = np.empty((point_count + 1, state_count))
    for first_state in range(state_count):  # fixing one point's state turns the cycle into a chain
        costs[:] = np.inf
        costs[0, first_state] = 0
        for point in range(1, point_count + 1):
            for state in range(state_count):
                for previous_state in range(max(0, state - 2), min(state_count, state + 3)):
                    cost = costs[point - 1, previous_state] + stiffness * (state - previous_state) ** 2
                    if cost < costs[point, state]:
                        costs[point, state] = cost
                        predecessors[point, state] = previous_state
                costs[point, state] += energy[point % point_count, state]
        if costs[point_count, first_state] < min_cost:
            min_cost = costs[point_count, first_state]
            state = first_state
            for point in range(point_count, 0, -1):
                state = predecessors[point, state]
                best_states[point - 1] = state
    return best_states
