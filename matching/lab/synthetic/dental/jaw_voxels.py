"""The teeth and jaws of a synthetic person as voxels, in Hounsfield units above those of soft tissue."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.spatial import KDTree

from matching.engine.types.geometry import Array
from matching.engine.types.volume import Volume
from matching.lab.synthetic.dental.arch import get_tooth_pose
from matching.lab.synthetic.dental.beam import Beam, compute_arch_heading, create_orthogonal_beam
from matching.lab.synthetic.dental.bones import build_jaws
from matching.lab.synthetic.dental.person import Person, Presence, RandomStream, is_upper
from matching.lab.synthetic.dental.restorations import generate_restorations
from matching.lab.synthetic.dental.shapes import render_shapes
from matching.lab.synthetic.dental.solids import Solid, Z, dilate_solid, merge_solids
from matching.lab.synthetic.dental.tooth_form import build_tooth_form
from matching.lab.synthetic.dental.trabeculae import generate_trabecular_layers

_JAW_SPACE_SIZE_MM = (236, 116)
_HALF_DEPTH_MM = 10
_HEAD_BOUNDS_MM = ((-64, 64), (-14, 104))  # left and posterior
_UNITS_PER_ATTENUATION = 17_400  # Hounsfield units for an attenuation of 1 per mm, which puts dentine at 1,600
_DENTINE, _ENAMEL, _LAMINA_DURA, _MAX_VALUE = 1600, 2750, 1100, 20_000
_LIGAMENT_MM, _LAMINA_DURA_MM = 0.18, 0.35
_TRABECULAR_CONTRAST, _TRABECULAR_SIGMA_MM = 330, 1.1


def compute_arch_points(seed: int, positions_mm: Array) -> Array:
    """Return the (left, posterior) coordinates in mm of the arch at `positions_mm`, shape (count, 2)."""
    samples = np.linspace(-150, 150, 601)
    heading = compute_arch_heading(seed, samples)
    coordinates = [
        cumulative_trapezoid(component, samples, initial=0) for component in (np.cos(heading), np.sin(heading))
    ]
    return np.column_stack([np.interp(positions_mm, samples, values - values[300]) for values in coordinates])


def voxelise_jaw(person: Person, *, lower: bool, spacing_mm: float) -> Volume:
    """Return one jaw with its teeth. The origin is between the incisal edges, and the axes are the head's."""
    beam = create_orthogonal_beam(person.seed, size_mm=_JAW_SPACE_SIZE_MM, pixels_per_mm=1 / spacing_mm)
    depths = np.arange(-_HALF_DEPTH_MM, _HALF_DEPTH_MM, spacing_mm, dtype=np.float32)
    values = _build_bone(person, beam, depths, lower)
    for fdi, state in person.teeth.items():
        if is_upper(fdi) != lower and state.presence is not Presence.EXTRACTED:
            _paint_tooth(values, person, fdi, beam, depths)
    return _bend_to_arch(values, person.seed, beam, lower)


def _build_bone(person: Person, beam: Beam, depths: Array, lower: bool) -> Array:
    """Return the bone in jaw space, shape (y, s, d): a cortex round the trabecular layers of the radiographs."""
    shapes = build_jaws(person)
    coverage = render_shapes([shape for shape in shapes.alveolar if shape.lower == lower], beam).clip(0, 1)
    detail = render_shapes([shape for shape in shapes.detail if shape.lower == lower], beam)
    positions = (np.arange(beam.size[0]) - (beam.size[0] - 1) / 2) / beam.pixels_per_mm
    rng = RandomStream.BONES.create_rng(person.seed, 20 + lower)
    thickness_scale, density_scale = rng.uniform((0.85, 0.7), (1.15, 1.15)).tolist()
    half_thickness = coverage * np.interp(np.abs(positions), (5, 45), (5, 6.5)).astype(np.float32) * thickness_scale
    cortex_mm, cortex_value = (1.7, 1500) if lower else (1.0, 1000)
    depth_in_bone = half_thickness[..., None] - np.abs(depths) - 0.3
    values = np.zeros(depth_in_bone.shape, np.float32)
    values += (400 * density_scale + _UNITS_PER_ATTENUATION * detail / np.maximum(2 * half_thickness, 8))[..., None]
    for depth, layer in generate_trabecular_layers(person.seed, beam):
        values += (
            layer[..., None] * _TRABECULAR_CONTRAST * np.exp(-(((depths - depth) / _TRABECULAR_SIGMA_MM) ** 2) / 2)
        )
    values += (cortex_value * density_scale - 400) * ((cortex_mm - depth_in_bone) * beam.pixels_per_mm + 0.5).clip(0, 1)
    values *= (depth_in_bone * beam.pixels_per_mm + 0.5).clip(0, 1) * (coverage > 0.05)[..., None]
    return values


def _generate_tooth_parts(person: Person, fdi: int) -> Iterator[tuple[Solid, float]]:
    """Yield the solids within a tooth's outline and their values, each replacing those before it."""
    form = build_tooth_form(person.seed, fdi)
    yield form.crown, _ENAMEL
    yield merge_solids(form.core, form.roots), _DENTINE
    yield merge_solids(form.chamber, form.canals), 0
    for restoration in generate_restorations(person, fdi, form):
        yield restoration.solid, min(_DENTINE + _UNITS_PER_ATTENUATION * restoration.attenuation, _MAX_VALUE)


def _paint_tooth(values: Array, person: Person, fdi: int, beam: Beam, depths: Array) -> None:
    """Draw the socket of tooth `fdi` into `values`, and the tooth if it is in the mouth."""
    pose = get_tooth_pose(person, fdi)
    form = build_tooth_form(person.seed, fdi)
    length = form.size.crown + 1.15 * form.size.root
    corners = np.array([pose.to_jaw_space(x, z) for x in (-8, 8) for z in (-1, length)])
    corner_pixels = beam.project(corners, lower=False)
    left, top = corner_pixels.min(axis=0).astype(int)
    right, bottom = corner_pixels.max(axis=0).astype(int)
    block = values[top:bottom, left:right]
    pixels = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1).reshape(-1, 2)
    jaw_points = beam.back_project(pixels.astype(float))[0][:, None] + np.outer(depths, (0, 0, 1))
    points = ((jaw_points - pose.origin) @ np.linalg.inv(pose.axes).T).astype(np.float32).reshape(-1, 3)

    outline = merge_solids(form.crown, form.roots)
    socket = dilate_solid(outline, _LIGAMENT_MM)
    lining = _compute_occupancy(dilate_solid(socket, _LAMINA_DURA_MM), points, beam.pixels_per_mm)
    is_near = lining > 0
    points = points[is_near]
    indices = np.nonzero(is_near.reshape(block.shape))
    painted = block[indices]
    painted += lining[is_near] * (painted > 100) * (_LAMINA_DURA - painted)
    painted *= 1 - _compute_occupancy(socket, points, beam.pixels_per_mm)
    if person.teeth[fdi].in_mouth:
        tooth = np.full(len(points), _DENTINE, np.float32)
        for solid, value in _generate_tooth_parts(person, fdi):
            tooth += _compute_occupancy(solid, points, beam.pixels_per_mm) * (value - tooth)
        painted += _compute_occupancy(outline, points, beam.pixels_per_mm) * (tooth - painted)
    block[indices] = painted


def _compute_occupancy(solid: Solid, points: Array, voxels_per_mm: float) -> Array:
    """Return the fraction of the voxel at each of `points`, (x, z, d) in the tooth's frame, that `solid` fills."""
    occupancy = np.zeros(len(points), np.float32)
    for tube in solid:
        indices = np.flatnonzero((points[:, 1] > tube[0, Z]) & (points[:, 1] < tube[-1, Z]))
        x, z, d = points[indices].T
        _, centre_x, centre_d, half_width, half_depth = (np.interp(z, tube[:, Z], column) for column in tube.T)
        half_width = np.maximum(half_width, 0.01)
        half_depth = np.maximum(half_depth, 0.01)
        radius = np.hypot((x - centre_x) / half_width, (d - centre_d) / half_depth)
        half_size = np.minimum(half_width, half_depth) * voxels_per_mm
        fractions = ((1 - radius) * half_size + 0.5).clip(0, np.minimum(2 * half_size, 1))
        occupancy[indices] = np.maximum(occupancy[indices], fractions)
    return occupancy


def _bend_to_arch(values: Array, seed: int, beam: Beam, lower: bool) -> Volume:
    """Resample `values` from jaw space to the head's axes, with the inclination of a real jaw."""
    spacing = 1 / beam.pixels_per_mm
    width, height = beam.size
    positions = (np.arange(width) - (width - 1) / 2) * spacing
    arch_points = compute_arch_points(seed, positions)
    grid = np.stack(np.meshgrid(*(np.arange(*bounds, spacing) for bounds in _HEAD_BOUNDS_MM)), axis=-1)
    _, columns = KDTree(arch_points).query(grid)
    heading = compute_arch_heading(seed, positions)[columns]
    left, posterior = np.moveaxis(grid - arch_points[columns], -1, 0)
    depth = left * np.sin(heading) - posterior * np.cos(heading)
    column_map = (columns + (left * np.cos(heading) + posterior * np.sin(heading)) / spacing).astype(np.float32)

    # Incisors lean forwards, and the mandible widens below the molars and towards the ramus.
    distance = np.abs(positions[columns])
    anterior, posterior_inclination = RandomStream.ARCH.create_rng(seed, 2 + lower).normal(0, (0.12, 0.06))
    inclinations = (anterior - 0.15, posterior_inclination + 0.22) if lower else (anterior - 0.4, posterior_inclination)
    inclination = np.interp(distance, (8, 45, 62, 80), (*inclinations, inclinations[1], 0))
    depth -= np.interp(distance, (55, 80), (0, 7 * lower)) - 1.2 * lower + 0.6
    heights = (np.arange(height) - (height - 1) / 2) * spacing
    slices = []
    for row, y in zip(values, heights, strict=True):
        depth_map = (depth - inclination * min(abs(y), 24) + _HALF_DEPTH_MM) / spacing
        slices.append(cv2.remap(row, depth_map.astype(np.float32), column_map, cv2.INTER_LINEAR).astype(np.int16))
    origin = (_HEAD_BOUNDS_MM[0][0], _HEAD_BOUNDS_MM[1][0], -float(heights[-1]))
    return Volume(np.stack(slices[::-1]), (spacing, spacing, spacing), origin)
