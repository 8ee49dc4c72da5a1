"""Tooth poses in jaw space.

Jaw space is the unrolled dental arch: s runs along it from the midline to the person's left, y down from the occlusal
plane, and d in the buccal direction.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from matching.engine.types.geometry import Array
from matching.lab.synthetic.dental.person import Person, Presence, RandomStream, get_side_sign, is_upper
from matching.lab.synthetic.dental.tooth_form import sample_dimensions

# Distal root angulation, in degrees, from central incisor to third molar.
_UPPER_ANGULATION_DEGREES = (0, 1, 2, 0, -2, -4, -6, -7)
_LOWER_ANGULATION_DEGREES = (0, 1, 3, 5, 7, 11, 16, 20)


@dataclass(frozen=True)
class ToothPose:
    """An affine map from a tooth's frame to jaw space: (x, z, d) maps to `origin + axes @ (x, z, d)`."""

    origin: Array
    axes: Array

    def to_jaw_space(self, x: float, z: float) -> Array:
        point: Array = self.origin + self.axes @ (x, z, 0)
        return point


def get_tooth_pose(person: Person, fdi: int) -> ToothPose:
    """Return the pose of tooth `fdi`. Raise ValueError unless it is a permanent tooth."""
    if fdi not in person.teeth:
        raise ValueError(f"{fdi} is not the FDI number of a permanent tooth.")
    return _compute_tooth_pose(person.seed, fdi, person.teeth[fdi].presence is Presence.UNERUPTED)


def compute_arch_length(seed: int) -> float:
    """Return the distance in mm from the midline to the distal surface of the third molar."""
    return sum(sample_dimensions(seed, fdi).width for fdi in range(31, 39))


@lru_cache(maxsize=2048)
def _compute_tooth_pose(seed: int, fdi: int, unerupted: bool) -> ToothPose:
    position = fdi % 10
    size = sample_dimensions(seed, fdi)
    spacing, crowding = RandomStream.ARCH.create_rng(seed).uniform((-0.2, 0.5), (0.1, 1.5))
    rng = RandomStream.ARCH.create_rng(seed, fdi)
    s = (
        sum(sample_dimensions(seed, mesial_fdi).width + spacing for mesial_fdi in range(fdi - position + 1, fdi))
        + size.width / 2
    )
    s += spacing / 2 + rng.normal(0, 0.1)
    angulation = np.radians(
        (_UPPER_ANGULATION_DEGREES if is_upper(fdi) else _LOWER_ANGULATION_DEGREES)[position - 1]
        + rng.normal(0, 1.7 * crowding)
    )
    tilt, twist = np.radians(rng.normal(0, (1.5, 6)) * crowding)
    infraocclusion, buccal_offset = abs(rng.normal(0, 0.35 * crowding)), rng.normal(0, 0.4 * crowding)
    if unerupted:
        tilt = np.radians(rng.uniform(-25, 15) if is_upper(fdi) else rng.uniform(5, 65))
        infraocclusion, angulation = rng.uniform(6, 9) if is_upper(fdi) else 3 + 5 * np.sin(tilt), 0
        s += 1 - 4 * np.sin(max(tilt, 0)) ** 2
    twist_matrix = np.array([[np.cos(twist), 0, -np.sin(twist)], [0, 1, 0], [np.sin(twist), 0, np.cos(twist)]])
    tilt_matrix = np.array(
        [[np.cos(tilt), np.sin(tilt) + np.tan(angulation), 0], [-np.sin(tilt), np.cos(tilt), 0], [0, 0, 1]]
    )
    axis_signs = np.array([get_side_sign(fdi), -1 if is_upper(fdi) else 1, 1])
    # Contact points are about 3 mm from the occlusal surface, so the angulation pivots at that level.
    return ToothPose(
        axis_signs * (s - 3 * np.tan(angulation), infraocclusion, buccal_offset),
        axis_signs[:, None] * (tilt_matrix @ twist_matrix),
    )
