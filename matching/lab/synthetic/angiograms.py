"""Cine runs of a synthetic coronary tree: a C-arm's projection, the injection, the catheter and the detector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation

from matching.engine.types.coronary_view import Artery
from matching.engine.types.geometry import Array, Frames, Image, Points
from matching.lab.synthetic.chest import render_chest
from matching.lab.synthetic.chest_devices import DevicePart, render_devices
from matching.lab.synthetic.coronaries import DisplacementField, Tree, build_coronary_tree

SOURCE_DISTANCE_MM = 750.0  # from the tube to the heart
DEVICE_MOTION_PX = 8  # amplitude for devices attached to the heart, in the pixels of `chest_devices`

# Degrees to the patient's left (LAO; negative is RAO) and towards the head (cranial; negative is caudal).
USUAL_ANGLES = {
    Artery.LEFT: ((-25, 30), (-25, -22), (0, 34), (0, -28), (35, 25), (42, -26), (-32, 0), (75, 0)),
    Artery.RIGHT: ((38, 0), (18, 24), (-30, 0)),
}


@dataclass(frozen=True)
class Gantry:
    """The position of the C-arm and the table."""

    left: float  # degrees
    cranial: float
    field: float = 135  # mm across the frame, at the heart
    roll: float = 0
    pan: tuple[float, float] = (0, 0)  # mm

    def project(self, points: Array, side: int) -> tuple[Points, Array]:
        """Return the pixels of `points`, given in mm from the isocentre, and the pixels per mm at each."""
        rotation = Rotation.from_euler("yxz", [-self.left, -self.cranial, self.roll], degrees=True).as_matrix()
        rotated = points @ rotation.T
        scale = side / self.field * SOURCE_DISTANCE_MM / (SOURCE_DISTANCE_MM + rotated[:, 2])
        return (rotated[:, :2] + self.pan) * scale[:, None] + (side - 1) / 2, scale


class Projection(NamedTuple):
    """Millimetres of contrast along each ray, and the projected points of the tree."""

    arteries: Image
    catheter: Image  # with the contrast that spills back into the aorta
    points: Points
    visible: Array  # for each point, the depth of contrast in it


class Injection:
    """One run's catheter and dose, which are independent of the person."""

    def __init__(self, tree: Tree, rng: np.random.Generator) -> None:
        self.tree = tree
        self.posture = DisplacementField.sample(rng, 0.8)
        diastolic_points = tree.compute_points(0)
        self.isocentre = (
            diastolic_points.mean(axis=0) + (diastolic_points.max(axis=0) + diastolic_points.min(axis=0)) / 2
        ) / 2
        # Blood dilutes the contrast downstream, and unevenly from branch to branch.
        branch_gains = rng.uniform(0.65, 1.1, tree.branch[-1] + 1)[tree.branch]
        self.strength = branch_gains * np.exp(-tree.points.distance_from_ostium / rng.uniform(180, 900))
        # The catheter comes down the aorta and curls back from the far wall or the valve into the ostium.
        direction = -1 if tree.artery is Artery.LEFT else 1
        knots = np.array(
            [
                [0, 0, 0],
                [14 * direction, 6, -4 * direction],
                [32 * direction, 24, 0],
                [12 * direction, -45, 0],
                [15, -150, 0],
            ]
        )
        knots = knots + rng.normal(0, 1, (5, 3)) * np.array([[0], [5], [15], [12], [20]])
        self.catheter = BPoly(knots[:, None], [0, 1])(np.linspace(0, 1, 500) ** 0.8)
        self.catheter_radius, self.opacity = rng.uniform(0.8, 1.15), rng.uniform(0.4, 1.3)
        self.reflux_points = self.catheter[:200:40] + rng.normal(0, 2.5, (5, 3)) + [0, 4, 0]
        self.reflux_opacity = rng.uniform(0, 0.25) * (rng.random() < 0.5)

    def render_projection(
        self, gantry: Gantry, phase: float, side: int, *, front: float = 1000, tail: float = -100
    ) -> Projection:
        """Return the projection at a cardiac `phase`, with contrast from `tail` to `front` mm beyond the ostium."""
        tree = self.tree
        points = tree.compute_points(phase)
        points += self.posture.compute_displacement(points) - self.isocentre
        distances, radii = tree.points.distance_from_ostium, tree.points.radii
        filling = np.clip((front - distances) / 30, 0, 1) * np.clip((distances - tail) / 60, 0, 1) * self.strength
        lengths = np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1)
        lengths[np.diff(tree.branch, prepend=-1) != 0] = 0
        pixels, scale = gantry.project(points, side)
        arteries = _splat_discs(pixels, radii * scale, np.pi * radii**2 * lengths * filling * scale**2, side)

        tube, scale = gantry.project(points[0] + np.vstack([self.catheter, self.reflux_points]), side)
        lengths = np.linalg.norm(np.gradient(self.catheter, axis=0), axis=1)
        widths = np.concatenate(
            [np.full(len(lengths), self.catheter_radius), np.linspace(5, 9, len(self.reflux_points))]
        )
        volumes = np.concatenate(
            [
                np.pi * self.catheter_radius**2 * lengths * self.opacity,
                widths[len(lengths) :] ** 3 * self.reflux_opacity,
            ]
        )
        return Projection(
            arteries, _splat_discs(tube, widths * scale, volumes * scale**2, side), pixels, 2 * radii * filling
        )


def cine_run(
    person: int,
    visit: int = 0,
    *,
    artery: Artery = Artery.LEFT,
    view: int = 0,
    count: int = 12,
    side: int = 512,
    devices: Sequence[DevicePart] = (),
) -> Frames:
    """About two heartbeats of one injection, from one of the artery's `USUAL_ANGLES`.

    Each visit has its own angle within a few degrees, magnification, catheter, dose, background and noise.
    `devices` come from `chest_devices`; those attached to the heart move with its beat.
    """
    rng = np.random.default_rng([person, visit, view, list(Artery).index(artery), 1])
    injection = Injection(build_coronary_tree(person, artery), rng)
    left, cranial = USUAL_ANGLES[artery][view] + rng.normal(0, 3, 2)
    gantry = Gantry(left, cranial, rng.uniform(128, 145), rng.normal(0, 2), (rng.normal(0, 4), rng.normal(0, 4)))
    background, density, start = render_chest(rng, side), rng.uniform(0.17, 0.26), rng.random()
    frames = []
    for time in np.linspace(0, 1, count) if count > 1 else [0.6]:
        phase = start + 1.8 * time
        projection = injection.render_projection(gantry, phase, side, front=50 + 450 * time, tail=450 * time - 430)
        contrast = cv2.GaussianBlur(projection.arteries + projection.catheter, (0, 0), side / 600)
        intensity = 0.5 * np.exp(-0.8 * background - 1.1 * np.tanh(density * contrast / 1.1))
        heart_shift = DEVICE_MOTION_PX * np.sin(2 * np.pi * phase)
        intensity *= np.exp(-render_devices(devices, side, (heart_shift, heart_shift / 2)))
        noise = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), 0.6)
        frames.append(intensity + 0.05 * side / 512 * np.sqrt(intensity) * noise)
    return np.clip(frames, 0, 1).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _splat_discs(centres: Array, radii: Array, amounts: Array, side: int) -> Image:
    """Spread each amount over a disc, so that crossing and foreshortened vessels add up as they do in X-rays."""
    image = np.zeros((side, side), np.float32)
    for i in range(len(centres)):
        x, y = centres[i]
        squared_radius = radii[i] ** 2 + (side / 250) ** 2  # never finer than the points are spaced
        radius, peak = np.sqrt(squared_radius), 1.5 * amounts[i] / (np.pi * squared_radius)
        for row in range(max(0, int(y - radius) + 1), min(side, int(y + radius) + 1)):
            for column in range(max(0, int(x - radius) + 1), min(side, int(x + radius) + 1)):
                image[row, column] += peak * np.sqrt(max(0, 1 - ((column - x) ** 2 + (row - y) ** 2) / squared_radius))
    return image
