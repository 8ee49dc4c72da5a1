"""A CT or CBCT volume, and the position of the jaws in it.

Patient coordinates are DICOM's, in mm: x towards the patient's left, y posterior and z superior. They are
right-handed whatever the pose of the head, so the side of a jaw follows from its anterior and superior directions.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]

IDENTITY_AXES: Axes = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
CONTROL_POINT_COUNT = 7
MIN_CONTROL_POINT_DISTANCE_MM = 2.0
MAX_CONTROL_POINT_DISTANCE_MM = 50.0


@dataclass(frozen=True, eq=False)
class Volume:
    """A regular grid of grey values, which rise with density and need not be Hounsfield units."""

    voxels: Array  # int16 (slice, row, column)
    spacing_mm: Vector  # between columns, rows and slices
    origin_mm: Vector = (0.0, 0.0, 0.0)  # the centre of voxel (0, 0, 0), in patient coordinates
    # The unit vectors along which column, row and slice increase. With gantry tilt they are not orthogonal.
    directions: Axes = IDENTITY_AXES

    @property
    def to_patient(self) -> Array:
        """The (4, 4) transform from (column, row, slice, 1) to patient coordinates."""
        return build_transform(np.transpose(self.directions) * self.spacing_mm, self.origin_mm)


@dataclass(frozen=True)
class Arch:
    """An occlusal plane, and the dental arch in it. Arch coordinates are mm from `origin_mm` along `axes`."""

    jaws: tuple[Jaw, ...]  # both if the mouth is shut
    origin_mm: Vector  # in patient coordinates; on the plane, between the central incisors
    axes: Axes  # the head's left, posterior and superior unit vectors, in patient coordinates
    # (left, posterior) in mm, from the right third molar through the midline to the left third molar
    control_points: tuple[tuple[float, float], ...]

    @property
    def to_patient(self) -> Array:
        """The (4, 4) transform from (left, posterior, superior, 1) to patient coordinates."""
        return build_transform(np.transpose(self.axes), self.origin_mm)

    def replace_control_points(self, control_points: ArrayLike) -> Self:
        """Return the arch through `control_points`. Raise ValueError, worded for examiners, if they form none."""
        points = np.asarray(control_points, float)
        if points.shape != (CONTROL_POINT_COUNT, 2) or not np.isfinite(points).all():
            raise ValueError(f"An arch needs {CONTROL_POINT_COUNT} points, each with two finite coordinates.")
        segments = np.diff(points, axis=0)
        distances = np.linalg.norm(segments, axis=1)
        if distances.min() < MIN_CONTROL_POINT_DISTANCE_MM or distances.max() > MAX_CONTROL_POINT_DISTANCE_MM:
            raise ValueError(
                f"Neighbouring points of the arch must be {MIN_CONTROL_POINT_DISTANCE_MM:g} to "
                f"{MAX_CONTROL_POINT_DISTANCE_MM:g} mm apart."
            )
        # Points in the reverse order would mirror every projection.
        if points[0, 0] >= points[-1, 0] or ((segments[:-1] * segments[1:]).sum(axis=1) <= 0).any():
            raise ValueError("The arch must run from the right side to the left without turning back.")
        return replace(self, control_points=tuple((left, posterior) for left, posterior in points.tolist()))


@dataclass(frozen=True)
class JawModel:
    """One arch for a shut mouth or a lone jaw; for an open mouth, the upper arch and then the lower."""

    arches: tuple[Arch, ...]
    # The grey values of the soft tissue or air round the jaws, and of dentine and compact bone
    background_level: float
    dense_level: float

    @property
    def jaws(self) -> tuple[Jaw, ...]:
        return tuple(jaw for arch in self.arches for jaw in arch.jaws)

    def get_arch(self, jaw: Jaw) -> Arch:
        """Return the arch of `jaw`, or the other jaw's if the volume shows only that."""
        return next((arch for arch in self.arches if jaw in arch.jaws), self.arches[0])

    def replace_control_points(self, arch_index: int, control_points: ArrayLike) -> Self:
        """Return the model with `Arch.replace_control_points` applied to the arch at `arch_index`."""
        arches = list(self.arches)
        arches[arch_index] = arches[arch_index].replace_control_points(control_points)
        return replace(self, arches=tuple(arches))

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, whose keys are the field names."""
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        arches = tuple(
            Arch(
                jaws=tuple(map(Jaw, arch["jaws"])),
                origin_mm=to_vector(arch["origin_mm"]),
                axes=to_axes(arch["axes"]),
                control_points=tuple((left, posterior) for left, posterior in arch["control_points"]),
            )
            for arch in stored["arches"]
        )
        return cls(arches, stored["background_level"], stored["dense_level"])


@dataclass(frozen=True)
class Scan:
    """A volume with its jaws located, which is all that a projection needs."""

    volume: Volume
    jaw_model: JawModel


def build_transform(linear: ArrayLike, translation: ArrayLike) -> Array:
    """Return the (4, 4) affine transform with a (3, 3) `linear` part, for column vectors."""
    transform = np.eye(4)
    transform[:3, :3] = linear
    transform[:3, 3] = translation
    return transform


def to_vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


def to_axes(rows: ArrayLike) -> Axes:
    first, second, third = map(to_vector, np.asarray(rows))
    return first, second, third
