"""Three-dimensional coronary artery trees and their motion over the cardiac cycle.

Lengths are in mm. Trees are built in heart coordinates (apical, superior, lateral) and transformed to patient
coordinates (left, inferior, anterior).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from matching.engine.types.coronary_view import Artery
from matching.engine.types.geometry import Array

STEP = 0.5
HEART = np.array([82.0, 46.0, 53.0])  # half-axes of the ellipsoid that the arteries lie on
APEX = np.array([1.0, 0, 0])
HEART_TO_PATIENT = np.array([[0.68, 0.31, 0.66], [0.42, -0.91, 0], [0.6, 0.28, -0.75]])


class Branch(NamedTuple):
    centreline: Array  # (count, 3), smooth
    tortuosity_offsets: Array  # (count, 3), added to the course; they deepen as the muscle shortens
    radii: Array
    distance_from_ostium: Array  # how far contrast has travelled from the ostium


class DisplacementField(NamedTuple):
    """A smooth random displacement field: a sum of sinusoidal plane waves."""

    waves: Array
    phases: Array
    shifts: Array

    @classmethod
    def sample(cls, rng: np.random.Generator, size: float) -> "DisplacementField":
        return cls(rng.normal(0, 1 / 32, (3, 4)), rng.uniform(0, 2 * np.pi, 4), rng.normal(0, size / 1.4, (4, 3)))

    def compute_displacement(self, points: Array) -> Array:
        return np.sin((points @ self.waves + self.phases).astype(np.float32)) @ self.shifts


@dataclass(frozen=True)
class Tree:
    artery: Artery
    points: Branch  # all branches end to end, the ostium first
    branch: Array  # which branch each point is on
    heart_to_patient: Array  # (3, 3), the heart's axes to the patient's
    systolic_shortening: Array  # the fraction by which each axis shortens in systole
    twist: float  # radians, of the apex in systole
    systolic_displacement: DisplacementField

    def compute_points(self, phase: float) -> Array:
        """Return the points in patient coordinates at cardiac `phase`, where 0 and 1 are end diastole."""
        phase %= 1
        # Systole takes the first third of the beat; the heart then relaxes quickly and rests.
        systole = np.sin(np.pi * np.interp(phase, [0, 0.35, 0.7, 1], [0, 0.5, 0.9, 1])) ** 2
        points = self.points.centreline + self.points.tortuosity_offsets * (1 + 0.35 * systole)
        twist_angle = self.twist * systole * points[:, :1] / HEART[0]
        points = points + twist_angle * points[:, [0, 2, 1]] * [0, -1, 1]
        points = points + systole * (
            self.systolic_displacement.compute_displacement(points)
            - self.systolic_shortening * (points - 0.8 * HEART * APEX)
        )
        return points @ self.heart_to_patient.T


def build_coronary_tree(person: int, artery: Artery = Artery.LEFT) -> Tree:
    """Return the tree of `artery`, which is deterministic in the seed `person`."""
    rng = np.random.default_rng([person, list(Artery).index(artery)])
    builder = _TreeBuilder(rng)
    (builder.build_left_tree if artery is Artery.LEFT else builder.build_right_tree)()
    course, bends, radii, reach = (np.concatenate(part) for part in zip(*builder.branches))
    course = (
        (course + DisplacementField.sample(rng, 3.5).compute_displacement(course))
        * rng.normal(1, 0.07, 3)
        * rng.normal(1, 0.06)
    )
    return Tree(
        artery,
        Branch(course, bends, radii * rng.uniform(0.8, 1.3), reach),
        np.repeat(np.arange(len(builder.branches)), [len(branch.radii) for branch in builder.branches]),
        Rotation.from_rotvec(rng.normal(0, 0.16, 3)).as_matrix() @ HEART_TO_PATIENT,
        rng.uniform([0.05, 0.07, 0.07], [0.15, 0.2, 0.2]),
        rng.uniform(0.05, 0.22),
        DisplacementField.sample(rng, 2.0),
    )


def _normalize(vectors: Array) -> Array:
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-12)


def _compute_unit_cross(first: Array, second: Array) -> Array:
    # np.cross spends most of its time on argument handling at these sizes.
    return _normalize(first[..., [1, 2, 0]] * second[..., [2, 0, 1]] - first[..., [2, 0, 1]] * second[..., [1, 2, 0]])


class _TreeBuilder:
    """Builds the main arteries along their anatomical grooves, then adds side branches recursively."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.branches: list[Branch] = []
        self.tortuosity = rng.uniform(0.4, 1.25) ** 1.4
        self.branch_density = rng.uniform(0.5, 1.5)

    def build_left_tree(self) -> None:
        rng = self.rng
        stem = self.add_trunk([(rng.uniform(112, 124), -32, rng.uniform(0.62, 0.85)), (108, -8, 0.96)], 2.2, 2.0)
        groove = rng.normal(-16, 7)
        path = [(90, groove, 1.03), (68, groove - 4, 1), (44, groove - 6, 1), (20, groove - 6, 1), (-12, groove, 1)]
        descending = self.add_trunk(path[: rng.choice([4, 5])], 1.8, 0.6, stem)
        groove_knots = [(112, 22, 1), (114, 55, 1), (113, 88, 1), (110, 120, 1), (104, 155, 1), (65, 172, 1)]
        circumflex = self.add_trunk(groove_knots[: rng.choice([3, 4, 4, 5, 6])], rng.uniform(1.2, 1.8), 0.6, stem)
        if rng.random() < 0.3:
            self.add_side_branch(descending, 0.01, rng.uniform(0.4, 0.9), rng.uniform(55, 115), rng.uniform(0.7, 1.2))
        for position in rng.uniform(0.1, 0.6, rng.integers(2, 5)):  # diagonals
            self.add_side_branch(
                descending, position, rng.uniform(0.6, 1.3), rng.uniform(45, 125) * (1.1 - position), 1.35 - position
            )
        for position in rng.uniform(0.15, 0.95, rng.integers(2, 5)):  # obtuse marginals
            self.add_side_branch(
                circumflex, position, -rng.uniform(0.5, 1.4), rng.uniform(50, 120), rng.uniform(0.7, 1.4)
            )
        for position in rng.uniform(0.12, 0.8, rng.integers(3, 11)):  # septal perforators
            length, radius = rng.uniform(18, 78) * (1.1 - position), rng.uniform(0.45, 0.95) * (1.1 - position / 2)
            self.add_side_branch(
                descending, position, rng.normal(0, 0.5), length, radius, inward_slope=rng.uniform(0.8, 3)
            )
        self.add_minor_branches(descending, 0.5)
        self.add_minor_branches(circumflex, 0.6)

    def build_right_tree(self) -> None:
        rng = self.rng
        groove_knots = [(114, -42, 0.72), (107, -62, 1.05), (108, -92, 1.15), (108, -122, 1.15), (110, -152, 1.05)]
        main = self.add_trunk([*groove_knots, (110, -180, 0.95)], rng.uniform(1.4, 2.1), rng.uniform(1, 1.5))
        if rng.random() < 0.88:  # a dominant right artery supplies the underside
            lateral = self.add_trunk([(115, -198, 0.85), (108, -222, 0.95), (88, -240, 1)], 1.2, 0.45, main)
            for position in rng.uniform(0.2, 0.9, rng.integers(1, 4)):
                self.add_side_branch(
                    lateral, position, rng.uniform(0.7, 1.4), rng.uniform(25, 65), rng.uniform(0.5, 0.9)
                )
            self.add_side_branch(main, rng.uniform(0.85, 0.99), rng.uniform(0.8, 1.4), rng.uniform(55, 100), 1.1)
        for position in rng.uniform(0.2, 0.7, rng.integers(1, 4)):  # acute marginals
            self.add_side_branch(main, position, rng.uniform(0.8, 1.7), rng.uniform(35, 100), rng.uniform(0.45, 0.9))
        for side in (1, -1):  # the conus and sinus node branches
            self.add_side_branch(main, rng.uniform(0.03, 0.2), side * rng.uniform(1.2, 2.2), rng.uniform(15, 55), 0.5)
        self.add_minor_branches(main, 0.5)

    def add_trunk(
        self,
        knots: Sequence[tuple[float, float, float]],
        start_radius: float,
        end_radius: float,
        parent: Branch | None = None,
    ) -> Branch:
        """Add an artery through `knots`: (degrees from the apex, azimuth in degrees, relative depth)."""
        polar, azimuth, depth = (np.array(knots) + self.rng.normal(0, [4, 5, 0.035], (len(knots), 3))).T
        polar, azimuth = np.radians(polar), np.radians(azimuth)
        directions = np.column_stack([np.cos(polar), np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth)])
        points = directions * depth[:, None] * HEART
        if parent:
            points = np.vstack([parent.centreline[-1], points])
        course = CubicSpline(np.linspace(0, 1, len(points)), points, bc_type="natural")(np.linspace(0, 1, 60))
        return self.add_vessel(course, start_radius, end_radius, parent, -1)

    def add_side_branch(
        self, parent: Branch, position: float, angle: float, length: float, radius: float, inward_slope: float = 0
    ) -> None:
        """Add a branch at `position` in [0, 1] along `parent`, leaving at `angle` radians and curving to the apex.

        It follows the epicardial surface if `inward_slope` is 0.
        """
        rng = self.rng
        parent_index = int(position * (len(parent.radii) - 2))
        start = parent.centreline[parent_index]
        tangent, normal = _normalize(parent.centreline[parent_index + 1] - start), _normalize(start / HEART**2)
        heading = _normalize(
            np.cos(angle) * tangent + np.sin(angle) * _compute_unit_cross(tangent, normal) - inward_slope * normal
        )
        distal_direction = _normalize(heading + rng.uniform(0, 1.3) * APEX + rng.normal(0, 0.3, 3))
        fraction = np.linspace(0, 1, 24)[:, None]
        course = start + length * (heading * (fraction - 0.6 * fraction**2) + distal_direction * 0.6 * fraction**2)
        depth = np.linalg.norm(course / HEART, axis=1, keepdims=True)
        if not inward_slope and depth[0] > 0.85:
            course *= (depth[0] + (1 - depth[0]) * fraction) / depth
        radius = min(radius * rng.uniform(0.8, 1.2), 0.9 * parent.radii[parent_index])
        branch = self.add_vessel(
            course,
            radius,
            rng.uniform(0.18, 0.3) + 0.15 * radius,
            parent,
            parent_index,
            is_intramural=bool(inward_slope),
        )
        if length > 24 and radius > 0.45:
            self.add_minor_branches(branch, 0.75 * radius)

    def add_minor_branches(self, parent: Branch, radius: float) -> None:
        rng = self.rng
        length = len(parent.radii) * STEP
        for position in rng.uniform(0.15, 0.92, rng.poisson(self.branch_density * length / 34)):
            size = rng.uniform(0.35, 1)
            angle = rng.choice([-1, 1]) * rng.uniform(0.5, 1.4)
            inward_slope = rng.uniform(0.3, 1.5) * (rng.random() < 0.25)
            self.add_side_branch(
                parent, position, angle, 6 + size**2 * min(45, 0.6 * length), radius * (0.4 + 0.6 * size), inward_slope
            )

    def add_vessel(
        self,
        course: Array,
        start_radius: float,
        end_radius: float,
        parent: Branch | None,
        parent_index: int,
        *,
        is_intramural: bool = False,
    ) -> Branch:
        """Resample the centreline `course`, add tortuosity, taper and stenoses, and append the branch."""
        rng = self.rng
        arc_lengths = np.concatenate([[0], np.linalg.norm(np.diff(course, axis=0), axis=1).cumsum()])
        steps = np.linspace(0, arc_lengths[-1], max(4, int(arc_lengths[-1] / STEP)))
        course = np.column_stack([np.interp(steps, arc_lengths, axis) for axis in course.T])

        def sample_smooth_noise(knot_spacing: float) -> Array:
            knots = int(arc_lengths[-1] / knot_spacing) + 2
            return np.interp(steps / knot_spacing, np.arange(knots), rng.normal(size=knots))

        radii = (
            start_radius + (end_radius - start_radius) * (steps / arc_lengths[-1]) ** rng.uniform(0.8, 1.8)
        ) * np.exp(0.08 * sample_smooth_noise(5))
        tangent, normal = _normalize(np.gradient(course, axis=0)), _normalize(course / HEART**2)
        binormal = _compute_unit_cross(tangent, normal)
        bends = np.zeros_like(course)
        # A long-wavelength component, then a short one whose wavelength decreases with the radius.
        meander = self.tortuosity * rng.uniform(0.03, 0.05 if is_intramural else 0.2) / (0.55 + 0.75 * radii**2)
        for wavelength, slope in (
            (rng.uniform(30, 65), rng.uniform(0.02, 0.05)),
            (rng.uniform(5, 11) + 11 * radii, meander),
        ):
            phase = rng.uniform(0, 2 * np.pi) + np.cumsum(
                2 * np.pi * STEP / wavelength * np.exp(0.4 * sample_smooth_noise(7))
            )
            amplitude = (slope * wavelength * np.abs(0.75 + 0.55 * sample_smooth_noise(13)))[:, None]
            lift = 0.45 * np.sin(phase * rng.uniform(0.6, 1.2) + rng.uniform(0, 2 * np.pi))[:, None]
            phase = phase[:, None]
            bends += amplitude * (np.sin(phase) * binormal + 0.2 * np.sin(2 * phase) * tangent + lift * normal)
        bends += ((parent.tortuosity_offsets[parent_index] if parent else 0) - bends[0]) * np.exp(-steps / 6)[:, None]
        for _ in range(rng.poisson(arc_lengths[-1] * start_radius / 220)):
            lesion = (steps - rng.uniform(0, arc_lengths[-1])) / rng.uniform(1.5, 6)
            radii *= 1 - rng.uniform(0.2, 0.7) * np.exp(-(lesion**2))
        self.branches.append(
            Branch(course, bends, radii, steps + (parent.distance_from_ostium[parent_index] if parent else 0))
        )
        return self.branches[-1]
