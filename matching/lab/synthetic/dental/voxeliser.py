"""Simulated CT and CBCT scans of a synthetic person, whose anatomy is that of the person's simulated radiographs."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from matching.engine.extraction.volumes.sampling import sample_grid
from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array
from matching.engine.types.volume import Vector, Volume, build_transform, to_vector
from matching.lab.synthetic.dental.head_voxels import AIR, voxelise_head
from matching.lab.synthetic.dental.jaw_voxels import voxelise_jaw
from matching.lab.synthetic.dental.person import Person, RandomStream

_HINGE_MM = np.array([0, 85, 42])  # the axis through the condyles, from the incisal edges
_MAX_ANATOMY_SPACING_MM = 1.0
_DRY_GAIN = 1.6  # bone stands out more from air than from soft tissue
_METAL_LEVEL, _SATURATION_LEVEL = 5000, 3071
_STREAK_COUNT, _STREAK_AMPLITUDE, _STREAK_RANGE_MM, _FULL_STREAK_AREA_MM2 = 14, 700, 10, 40


@dataclass(frozen=True)
class HeadPose:
    """The pose of a head in the scanner. Head coordinates are (left, posterior, superior) from the incisal edges."""

    rotation_degrees: Vector = (0, 0, 0)  # about the left, posterior and superior axes, in that order
    opening_degrees: float = 0  # of the mandible, about the condyles

    def compute_transform(self, jaw: Jaw = Jaw.UPPER) -> Array:
        """Return the (4, 4) transform to patient coordinates from the head coordinates of `jaw` in a shut mouth."""
        head = build_transform(Rotation.from_euler("xyz", self.rotation_degrees, degrees=True).as_matrix(), 0)
        opening = Rotation.from_euler("x", self.opening_degrees * (jaw is Jaw.LOWER), degrees=True).as_matrix()
        transform: Array = head @ build_transform(opening, _HINGE_MM - opening @ _HINGE_MM)
        return transform


def voxelise(
    person: Person,
    *,
    spacing_mm: float = 0.5,
    size_mm: Vector = (120, 120, 100),
    centre_mm: Vector = (0, 35, 0),
    pose: HeadPose = HeadPose(),
    jaws: tuple[Jaw, ...] = (Jaw.UPPER, Jaw.LOWER),
    is_dry: bool = False,
    grey_scale: tuple[float, float] = (1, 0),
    noise_std: float = 25,
    seed: int = 0,
) -> Volume:
    """Return a scan of `size_mm` along the patient's axes, centred on `centre_mm` in head coordinates.

    Only `jaws` are present, and nothing else if `is_dry`. Hounsfield units are multiplied by the first of `grey_scale`
    and offset by the second, as in a CBCT. Metal casts streaks within its slices. `seed` determines the noise.
    """
    rng = RandomStream.EXPOSURE.create_rng(person.seed, seed, 0, 4)
    column_count, row_count, slice_count = (round(side / spacing_mm) for side in size_mm)
    shape = (slice_count, row_count, column_count)
    origin = pose.compute_transform()[:3, :3] @ centre_mm - np.divide(size_mm, 2)
    to_patient = build_transform(np.eye(3) * spacing_mm, origin)

    values = np.full(shape, AIR, np.float32)
    if not is_dry:
        values = sample_grid(
            voxelise_head(person.seed), np.linalg.solve(pose.compute_transform(), to_patient), shape, AIR
        )
    for jaw in jaws:
        anatomy = voxelise_jaw(person, lower=jaw is Jaw.LOWER, spacing_mm=min(spacing_mm, _MAX_ANATOMY_SPACING_MM))
        excess = sample_grid(anatomy, np.linalg.solve(pose.compute_transform(jaw), to_patient), shape, 0)
        values += excess * np.float32(_DRY_GAIN if is_dry else 1)
    _add_streaks(values, spacing_mm, rng)
    values += noise_std * rng.standard_normal(shape, np.float32)
    gain, offset = grey_scale
    voxels = (values.clip(AIR - 24, _SATURATION_LEVEL) * gain + offset).astype(np.int16)
    return Volume(voxels, (spacing_mm, spacing_mm, spacing_mm), to_vector(origin))


def _add_streaks(values: Array, spacing_mm: float, rng: np.random.Generator) -> None:
    """Add bright and dark rays round each piece of metal within each slice, in proportion to its cross-section."""
    rows, columns = np.indices(values.shape[1:], np.float32)
    phase = rng.uniform(0, 2 * np.pi)
    for axial_slice in values:
        _, _, statistics, centroids = cv2.connectedComponentsWithStats((axial_slice > _METAL_LEVEL).astype(np.uint8))
        areas_mm2 = statistics[1:, cv2.CC_STAT_AREA] * spacing_mm**2
        for area_mm2, (column, row) in zip(areas_mm2, centroids[1:].tolist(), strict=True):
            amplitude = _STREAK_AMPLITUDE * min(float(area_mm2) / _FULL_STREAK_AREA_MM2, 1)
            x = columns - column
            y = rows - row
            rays = np.sin(_STREAK_COUNT * np.arctan2(y, x) + phase)
            axial_slice += amplitude * rays / (1 + np.hypot(x, y) * spacing_mm / _STREAK_RANGE_MM)
