"""Synthetic implanted and external chest devices, as projected in a coronary angiogram.

Coordinates and widths are pixels of a frame of `SIDE` x `SIDE`, in which one pixel is about 0.4 mm.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from matching.engine.types.geometry import Array, Image, Points
from matching.lab.synthetic.chest import SIDE

SUPERSAMPLING = 2
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class DevicePart:
    """Polylines of one width and material."""

    polylines: Sequence[Points]
    width: float
    attenuation: float  # -log(transmission); negative for the lumen of a tube
    moves_with_heart: bool = False


DeviceFactory = Callable[[np.random.Generator], list[DevicePart]]


def render_devices(parts: Sequence[DevicePart], side: int = SIDE, heart_shift: tuple[float, float] = (0, 0)) -> Image:
    """Return the attenuation of `parts`, shape (side, side), with the moving ones displaced by `heart_shift`."""
    canvas_side = SIDE * SUPERSAMPLING
    attenuation = np.zeros((side, side), np.float32)
    for part in parts:
        offset = heart_shift if part.moves_with_heart else (0, 0)
        polylines = [((line + offset) * SUPERSAMPLING * 2**SUBPIXEL_BITS).astype(np.int32) for line in part.polylines]
        thickness = max(1, round(part.width * SUPERSAMPLING) - 1)
        canvas = np.zeros((canvas_side, canvas_side), np.uint8)
        cv2.polylines(canvas, polylines, False, (255,), thickness, cv2.LINE_AA, SUBPIXEL_BITS)
        coverage = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
        attenuation += part.attenuation * coverage
    return np.maximum(attenuation, 0)


def create_sternal_wires(rng: np.random.Generator) -> list[DevicePart]:
    """Return a column of loops or figures of eight, most of them closed by a twisted end."""
    radii = rng.uniform([8, 4], [48, 26])
    spacing = rng.uniform(28, 75)
    irregularity = rng.uniform(0, 0.2) * (rng.random() < 0.75)
    figure_of_eight_probability = rng.choice([0, 0, 0.3, 1])
    twist_probability = rng.choice([0, 0.8, 1, 1])
    wire_count = int(rng.integers(2, 9))
    polylines = []
    for row in np.arange(wire_count) - wire_count / 2:
        angles = np.linspace(0, 2 * np.pi, 13) + rng.uniform(0, 2 * np.pi)
        if rng.random() < figure_of_eight_probability:
            knots = np.column_stack([np.sin(2 * angles), 1.6 * np.sin(angles)])
        else:
            knots = np.column_stack([np.cos(angles), np.sin(angles)])
        knots += rng.normal(0, irregularity, knots.shape)
        loop = _interpolate_spline(knots * radii * rng.lognormal(0, 0.15, 2))
        wire = [loop[: int(len(loop) * min(1, rng.uniform(0.6, 2.5)))]]
        if rng.random() < twist_probability:
            wire += _transform(_create_twist(rng), rng.uniform(0, 2 * np.pi), loop[0])
        polylines += _transform(wire, rng.normal(0, 0.3), np.array([rng.normal(0, 5), row * spacing]))
    polylines = _transform(polylines, rng.normal(0, 0.3), rng.uniform([0, 100], [SIDE, SIDE - 100]))
    return [DevicePart(polylines, rng.uniform(1.2, 4.8), _sample_attenuation(rng))]


def create_pacing_leads(rng: np.random.Generator) -> list[DevicePart]:
    """Return one to three leads from the frame's edge to the heart, with electrodes and sometimes a shock coil."""
    entry = _sample_edge_point(rng)
    width = rng.uniform(1.8, 7.5)
    attenuation = _sample_attenuation(rng)
    parts = []
    for _ in range(rng.integers(1, 4)):
        tip = rng.uniform(30, SIDE - 30, 2)
        knots = np.linspace(entry + rng.normal(0, 8, 2), tip, int(rng.integers(3, 7)))
        knots[1:-1] += rng.normal(0, rng.uniform(10, 55), knots[1:-1].shape)
        lead = _interpolate_spline(knots)
        parts.append(DevicePart([lead], width, attenuation, moves_with_heart=True))
        if width > 4 and rng.random() < 0.3:
            parts.append(DevicePart([lead], width / 2, -attenuation / 2, moves_with_heart=True))
        if rng.random() < 0.7:
            electrodes = [lead[-3:], lead[-10:-7]]
            if rng.random() < 0.3:
                electrodes.append(lead[-45:-15])
            parts.append(DevicePart(electrodes, width * rng.uniform(1, 1.9), rng.uniform(0.3, 1.5), True))
    return parts


def create_ecg_leads(rng: np.random.Generator) -> list[DevicePart]:
    """Return cables that cross the frame, curl, or end at a snap electrode."""
    polylines = []
    for _ in range(rng.integers(1, 4)):
        end = _sample_edge_point(rng) if rng.random() < 0.6 else rng.uniform(0, SIDE, 2)
        knots = np.linspace(_sample_edge_point(rng), end, int(rng.integers(3, 9)))
        knots += rng.normal(0, rng.uniform(0, 50), knots.shape)
        polylines.append(_interpolate_spline(knots))
        polylines.append(_create_ellipse(np.full(2, rng.uniform(2, 13))) + knots[-1])
    return [DevicePart(polylines, rng.uniform(1, 5), _sample_attenuation(rng))]


def create_clips(rng: np.random.Generator) -> list[DevicePart]:
    """Return ligation clips scattered along the course of a graft."""
    course = _interpolate_spline(rng.uniform(0, SIDE, (3, 2)))
    polylines = []
    for position in rng.choice(course, int(rng.integers(3, 18))):
        length = rng.uniform(5, 20)
        opening = rng.uniform(0, 4)
        clip = np.array([[length, -opening], [0, 0], [length, opening]])
        polylines += _transform([clip], rng.uniform(0, 2 * np.pi), position + rng.normal(0, 10, 2))
    return [DevicePart(polylines, rng.uniform(1.2, 3.5), _sample_attenuation(rng), rng.random() < 0.5)]


def create_valve(rng: np.random.Generator) -> list[DevicePart]:
    """Return an annuloplasty ring, a stented or caged valve, or a transcatheter mesh, seen from a random angle."""
    radius = rng.uniform(20, 48)
    tilt = rng.uniform(0, np.pi / 2)
    height = radius * rng.uniform(0.7, 2.2) * np.sin(tilt)
    ring = _create_ellipse(radius * np.array([1, np.cos(tilt)]))
    angles = np.linspace(0, 2 * np.pi, len(ring))
    width = rng.uniform(1, 3.5)
    design = rng.choice(["ring", "stent", "cage", "mesh"])
    if design == "ring":
        polylines = [ring[: int(len(ring) * min(1, rng.uniform(0.65, 1.6)))]]
        width = rng.uniform(2, 9)
    elif design == "stent":
        posts = 1 - np.abs(np.sin(1.5 * angles + rng.uniform(0, np.pi)))
        polylines = [ring, ring + np.outer(posts, [0, height])]
    elif design == "cage":
        apex = np.array([0, height])
        struts = [np.array([base, 0.85 * base + 0.7 * apex, apex]) for base in ring[:-1:30]]
        polylines = [ring, 0.9 * ring, *map(_interpolate_spline, struts)]
    else:
        zigzag = np.abs(np.arange(len(ring)) % 10 - 5) / 5
        levels = [(row + (-1) ** row * (zigzag - 0.5)) / 4 for row in range(4)]
        polylines = [ring + np.outer(level, [0, height]) for level in levels]
        width = rng.uniform(0.8, 1.8)
    polylines = _transform(polylines, rng.uniform(0, 2 * np.pi), rng.uniform(40, SIDE - 40, 2))
    return [DevicePart(polylines, width, _sample_attenuation(rng), moves_with_heart=True)]


def create_generator(rng: np.random.Generator) -> list[DevicePart]:
    """Return a pulse generator or loop recorder: its housing, battery, circuit and coiled spare lead."""
    width = rng.uniform(18, 110)
    axis = np.array([[-1.0, 0], [1, 0]]) * rng.uniform(8, 40)
    circuit = list(rng.uniform(-0.3, 0.3, (8, 1, 2)) * width + rng.integers(-1, 2, (8, 3, 2)) * 6)
    coils = [_create_ellipse(rng.uniform(30, 75, 2)) + rng.normal(0, 10, 2) for _ in range(rng.integers(1, 3))]
    parts = [
        ([axis], width, rng.uniform(0.15, 1.2)),
        ([axis + np.array([0, width / 5])], width / 2, rng.uniform(0, 1)),
        (circuit, rng.uniform(1, 5), rng.uniform(0, 0.8)),
        (coils, rng.uniform(2, 6), _sample_attenuation(rng) * (rng.random() < 0.6)),
    ]
    angle = rng.uniform(0, 2 * np.pi)
    centre = _sample_edge_point(rng) + rng.normal(0, 50, 2)
    return [
        DevicePart(_transform(polylines, angle, centre), width_px, attenuation)
        for polylines, width_px, attenuation in parts
    ]


def create_catheter(rng: np.random.Generator) -> list[DevicePart]:
    """Return a central line, drain or pigtail catheter: a tube of constant width that may end in a curl."""
    entry = _sample_edge_point(rng)
    direction = rng.uniform(60, SIDE - 60, 2) - entry
    curvature = np.full(120, rng.normal(0, 0.012))
    curvature[-int(rng.integers(10, 45)) :] += rng.normal(0, 0.15)
    headings = np.arctan2(direction[1], direction[0]) + np.cumsum(curvature)
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * rng.uniform(1.5, 3.2)
    tube = [entry + np.cumsum(steps, axis=0)]
    width = rng.uniform(3, 9)
    attenuation = rng.uniform(0.1, 0.7)
    lumen_attenuation = -attenuation * rng.uniform(0, 0.7)
    return [DevicePart(tube, width, attenuation, True), DevicePart(tube, 0.55 * width, lumen_attenuation, True)]


DEVICE_PROBABILITIES: dict[DeviceFactory, float] = {
    create_sternal_wires: 0.6,
    create_pacing_leads: 0.45,
    create_ecg_leads: 0.25,
    create_clips: 0.25,
    create_valve: 0.25,
    create_generator: 0.12,
    create_catheter: 0.2,
}


def sample_devices(rng: np.random.Generator) -> list[DevicePart]:
    """Return the parts of a random set of devices, each kind drawn independently by `DEVICE_PROBABILITIES`."""
    factories = [factory for factory, probability in DEVICE_PROBABILITIES.items() if rng.random() < probability]
    return [part for factory in factories for part in factory(rng)]


def _sample_attenuation(rng: np.random.Generator) -> float:
    """Sample log-uniformly, from as faint as a thin artery to nearly opaque."""
    return float(np.exp(rng.uniform(np.log(0.16), np.log(1.8))))


def _sample_edge_point(rng: np.random.Generator) -> Array:
    """Return an (x, y) point just outside the frame."""
    return rng.permutation([rng.uniform(0, SIDE), rng.choice([-10, SIDE + 10])])


def _create_twist(rng: np.random.Generator) -> list[Points]:
    """Return two strands wound around each other along the x axis, starting at the origin."""
    x = np.linspace(0, rng.uniform(6, 32), 40)
    y = rng.uniform(0.5, 3.5) * np.sin(x * rng.uniform(0.5, 1.4))
    bend = rng.normal(0, 0.015) * x**2
    return [np.column_stack([x, bend + y]), np.column_stack([x, bend - y])]


def _create_ellipse(radii: Array) -> Points:
    angles = np.linspace(0, 2 * np.pi, 121)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radii


def _interpolate_spline(knots: Points) -> Points:
    spline = CubicSpline(np.linspace(0, 1, len(knots)), knots)
    return np.asarray(spline(np.linspace(0, 1, 120)))


def _transform(polylines: Sequence[Points], angle: float, offset: Array) -> list[Points]:
    """Rotate `polylines` about the origin by `angle` radians, then translate them by `offset`."""
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    return [line @ rotation + offset for line in polylines]
