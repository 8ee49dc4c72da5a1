"""Curves through landmarks, which are (s, y) pairs in mm for the left side of an average-sized person."""

from collections.abc import Sequence

import numpy as np

from matching.engine.types.geometry import Array
from matching.lab.synthetic.dental.arch import compute_arch_length
from matching.lab.synthetic.dental.curves import sample_spline
from matching.lab.synthetic.dental.person import RandomStream

Landmarks = Sequence[tuple[float, float]]


class LandmarkSampler:
    """Samples curves for one side of a face: mean landmarks, scaled by its proportions and randomly jittered."""

    def __init__(self, seed: int, side: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self._proportions = RandomStream.BONES.create_rng(seed).normal((1, 1, 0, 0), (0.02, 0.04, 1.2, 0.9))
        self._scale = side * compute_arch_length(seed) / 65

    def sample_curve(
        self, landmarks: Landmarks, depth: float = 0, *, jitter_mm: float = 0.8, closed: bool = False
    ) -> Array:
        """Return a spline through the jittered `landmarks` as jaw-space points, shape (count, 3)."""
        breadth, height, upper_bow, lower_bow = self._proportions
        s, y = np.array(landmarks, dtype=float).T
        jitter_std = jitter_mm * np.minimum(np.abs(s) / 8, 1)  # the two sides must meet at the midline
        y = y * height + np.where(y < 0, upper_bow, lower_bow) * np.cos(s / 22) * np.minimum(np.abs(y) / 30, 1)
        s, y = np.array([s * breadth, y]) + jitter_std * self.rng.standard_normal((2, len(s)))
        controls = np.stack([s * self._scale, y, np.full_like(s, depth)], axis=1)
        if closed:
            seam = (controls[0] + controls[-1]) / 2
            controls = np.vstack([seam, controls, seam])
        return sample_spline(controls, 8 * len(controls))

    def sample_ellipse(self, s: float, y: float, half_width: float, half_height: float, depth: float = 0) -> Array:
        angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
        ring = list(zip(s + half_width * np.cos(angles), y + half_height * np.sin(angles), strict=True))
        return self.sample_curve(ring, depth, jitter_mm=0.12 * min(half_width, half_height), closed=True)
