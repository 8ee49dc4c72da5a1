"""Projection from jaw space to image pixels, for intraoral films and panoramic machines."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from matching.engine.types.geometry import Array, Points, Size, Transform, transform_points
from matching.lab.synthetic.dental.person import RandomStream

_ARCH_SAMPLES_MM = np.linspace(-180, 180, 361)  # the positions along the arch at which a beam is tabulated
_OCCLUSAL_CURVE = _ARCH_SAMPLES_MM**2 / (
    1 + (_ARCH_SAMPLES_MM / 75) ** 2
)  # the occlusal plane rises posteriorly, and levels off
_PANORAMIC_SIZE_MM = (230, 124)
_MAX_ANGLE_DEGREES = 45


@dataclass(frozen=True)
class Beam:
    """A projection of (s, y, d) to `to_pixels` of (across(s) + d slant(s), rise(s) + y + d pitch)."""

    across: Array
    slant: Array
    rise: Array
    pitch: float
    bite: tuple[float, float]  # the mandible's shift along the arch and its opening, in mm
    to_pixels: Transform
    size: Size
    pixels_per_mm: float

    def project(self, points: Array, *, lower: bool | Array) -> Points:
        """Project `points`, shape (count, 3), to pixels. `lower` flags the mandible, for all points or per point."""
        s = points[:, 0] + self.bite[0] * lower
        y = points[:, 1] + self.bite[1] * lower
        d = points[:, 2]
        u = np.interp(s, _ARCH_SAMPLES_MM, self.across) + d * np.interp(s, _ARCH_SAMPLES_MM, self.slant)
        return transform_points(
            np.stack([u, np.interp(s, _ARCH_SAMPLES_MM, self.rise) + y + d * self.pitch], axis=1), self.to_pixels
        )

    def back_project(self, pixels: Points, depth: float = 0) -> tuple[Array, Array]:
        """Back-project `pixels` to `depth`. Return points, shape (count, 3), and a mask of those in the mandible."""
        u, v = transform_points(pixels, np.linalg.inv(self.to_pixels).astype(float)).T
        s = np.interp(u, self.across + depth * self.slant, _ARCH_SAMPLES_MM)
        y = v - np.interp(s, _ARCH_SAMPLES_MM, self.rise) - depth * self.pitch
        lower = y > self.bite[1] / 2
        return np.stack([s - self.bite[0] * lower, y - self.bite[1] * lower, np.full_like(s, depth)], axis=1), lower

    def is_in_bounds(self, pixels: Points) -> Array:
        """Return a mask of the `pixels` that are within the image bounds."""
        return np.asarray(((pixels >= 0) & (pixels <= np.subtract(self.size, 1))).all(axis=1))


def create_film_beam(
    seed: int,
    rng: np.random.Generator,
    *,
    centre: tuple[float, float],
    film_mm: tuple[float, float],
    horizontal: float,
    vertical: float,
    gape: float,
    pixels_per_mm: float,
) -> Beam:
    """Return a parallel beam aimed at `centre`, an (s, y) pair in mm.

    `horizontal` is in degrees from the arch normal, `vertical` in degrees downwards, and `gape` is the jaw opening in
    mm.
    """
    if max(abs(horizontal), abs(vertical)) > _MAX_ANGLE_DEGREES:
        raise ValueError(f"Expected angles of at most {_MAX_ANGLE_DEGREES} degrees, got {horizontal=}, {vertical=}.")
    spee, _ = _sample_arch_curvature(seed)
    heading = compute_arch_heading(seed, _ARCH_SAMPLES_MM)
    # Beyond the film's edge the arch would turn back on itself.
    incidence = np.clip(heading - np.interp(centre[0], _ARCH_SAMPLES_MM, heading) - np.radians(horizontal), -0.8, 0.8)
    pitch = float(np.tan(np.radians(vertical)))
    across = cumulative_trapezoid(np.cos(incidence), _ARCH_SAMPLES_MM, initial=0)
    rise = -spee * _OCCLUSAL_CURVE - pitch * cumulative_trapezoid(np.sin(incidence), _ARCH_SAMPLES_MM, initial=0)
    target = np.interp(centre[0], _ARCH_SAMPLES_MM, across), np.interp(centre[0], _ARCH_SAMPLES_MM, rise) + centre[1]
    elongation = rng.normal(1, 0.035)  # a film that is not parallel to the teeth lengthens or shortens them
    to_pixels, size = _compute_detector_transform(target, film_mm, rng.normal(0, 3.5), elongation, pixels_per_mm)
    return Beam(across, np.sin(incidence), rise, pitch, (rng.normal(0, 0.4), gape), to_pixels, size, pixels_per_mm)


def create_panoramic_beam(seed: int, rng: np.random.Generator, *, pixels_per_mm: float) -> Beam:
    """Return a beam that rotates around the arch, with random head positioning errors."""
    spee, _ = _sample_arch_curvature(seed)
    posterior_offset, head_yaw, head_pitch = rng.normal((0, 0, 0.0008), (0.07, 0.03, 0.0009))
    anterior_weight, molar_weight = (
        np.exp(-((_ARCH_SAMPLES_MM / 28) ** 2)),
        np.exp(-(((np.abs(_ARCH_SAMPLES_MM) - 48) / 22) ** 2)),
    )
    magnification = rng.normal(0.98, 0.02) + posterior_offset * anterior_weight + rng.uniform(0.08, 0.28) * molar_weight
    magnification += head_yaw * np.tanh(_ARCH_SAMPLES_MM / 30)
    across = cumulative_trapezoid(magnification, _ARCH_SAMPLES_MM, initial=0)
    # The beam is most oblique to the arch at the premolars, which therefore overlap.
    premolar_weight = np.exp(-(((np.abs(_ARCH_SAMPLES_MM) - 30) / 16) ** 2))
    slant = (
        np.tanh(_ARCH_SAMPLES_MM / 15) * (rng.normal(0.05, 0.06) + rng.uniform(0.1, 0.45) * premolar_weight)
        + 2 * head_yaw
    )
    target = np.interp(0, _ARCH_SAMPLES_MM, across) + rng.normal(0, 2), rng.normal(-5, 2)
    to_pixels, size = _compute_detector_transform(
        target, _PANORAMIC_SIZE_MM, rng.normal(0, 0.9), rng.normal(1.13, 0.03), pixels_per_mm
    )
    bite = rng.normal(0, 0.7), rng.uniform(-0.5, 3.5)
    rise = -(spee + head_pitch) * _OCCLUSAL_CURVE
    return Beam(across, slant, rise, rng.normal(0.09, 0.04), bite, to_pixels, size, pixels_per_mm)


def create_orthogonal_beam(seed: int, *, size_mm: tuple[float, float], pixels_per_mm: float) -> Beam:
    """Return a beam that is normal to the arch everywhere and does not magnify, centred on the incisal edges."""
    spee, _ = _sample_arch_curvature(seed)
    to_pixels, size = _compute_detector_transform((0, 0), size_mm, 0, 1, pixels_per_mm)
    slant = np.zeros_like(_ARCH_SAMPLES_MM)
    return Beam(_ARCH_SAMPLES_MM, slant, -spee * _OCCLUSAL_CURVE, 0, (0, 0), to_pixels, size, pixels_per_mm)


def compute_arch_heading(seed: int, positions_mm: Array) -> Array:
    """Return the angle in radians by which the arch has turned posteriorly at `positions_mm` from the midline."""
    _, curvature_length = _sample_arch_curvature(seed)
    heading: Array = 1.3 * np.tanh(positions_mm / curvature_length)
    return heading


def _sample_arch_curvature(seed: int) -> Array:
    """Return the coefficient of the curve of Spee and the length in mm over which the arch curves."""
    return RandomStream.ARCH.create_rng(seed, 1).uniform((0.0015, 24), (0.0035, 32))


def _compute_detector_transform(
    target: tuple[float, float], extent: tuple[float, float], roll: float, elongation: float, pixels_per_mm: float
) -> tuple[Transform, Size]:
    size = round(extent[0] * pixels_per_mm), round(extent[1] * pixels_per_mm)
    cos, sin = np.cos(np.radians(roll)), np.sin(np.radians(roll))
    transform = np.eye(3)
    transform[:2, :2] = pixels_per_mm * np.array([[cos, -sin * elongation], [sin, cos * elongation]])
    transform[:2, 2] = np.subtract(size, 1) / 2 - transform[:2, :2] @ target
    return transform, size
