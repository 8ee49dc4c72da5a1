"""A geometric template of each jaw, and how well it fits a volume in a given pose.

Both jaws are a horseshoe-shaped wall of bone with soft tissue on each side, which ends in a row of crowns. A palate
spans the upper horseshoe. The lower one is open, ends at the chin and continues into the rami. Those cues tell up from
down, and so left from right.

A pose is a (4, 4) transform from template coordinates, which are those of an Arch, to patient coordinates. It may scale
the width and the depth. Functions take any number of poses, shape (count, 4, 4), and return a score for each.
"""

import numpy as np
from numpy.typing import ArrayLike

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.tissue_maps import TissueMaps, sample_map
from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array
from matching.engine.types.volume import IDENTITY_AXES, Arch, Volume

# A mean adult arch, through the canines, the first molars and the third molars
CONTROL_POINTS = ((-32.0, 45.0), (-26.0, 24.0), (-16.0, 7.0), (0.0, 0.0), (16.0, 7.0), (26.0, 24.0), (32.0, 45.0))
CURVE = ArchCurve(Arch((), (0, 0, 0), IDENTITY_AXES, CONTROL_POINTS))
STATIONS_MM = np.linspace(-50, 50, 11)  # positions along the arch
HINGE_MM = np.array([0, 85, 38])  # the axis through the condyles
APICAL_SIGNS = {Jaw.UPPER: 1, Jaw.LOWER: -1}
# The buccal shift of the wall per mm of apical distance, at the incisors and at the molars
INCLINATIONS = {Jaw.UPPER: (-0.35, -0.05), Jaw.LOWER: (-0.1, 0.25)}
SIDE_DISTANCE_MM = 11  # from the middle of the wall to the soft tissue beside it
CROWN_LEVEL_MM, ROOT_LEVEL_MM = 4, 15  # apical distances from the occlusal plane
WALL_LEVELS_MM = {Jaw.UPPER: (11, 15, 19), Jaw.LOWER: (13, 20, 27)}
FULL_WALL_SCORE = 0.35
CHIN_LEVEL_MM = 54  # below any mandible
CHIN_OFFSETS_MM = (-15, -9, -3, 3)
OCCLUSAL_LEVEL_MM, OCCLUSAL_OFFSETS_MM = 8, (0, 6, 12)
FLOOR_POINTS = ((0, 20), (-12, 28), (12, 28))
FLOOR_LEVELS_MM = tuple(range(5, 48, 6))
INTERIOR_POINTS = ((0, 22), (0, 38), (-9, 32), (9, 32))
PALATE_LEVELS_MM = (13, 17, 21, 25, 29)
TONGUE_LEVELS_MM = (0, 5)
RAMUS_POINTS = [[(side * left, 66, height) for left in (38, 44, 50)] for side in (-1, 1) for height in (-5, 12)]
# Of each cue, relative to the wall; chosen on synthetic heads
CROWN_WALL_WEIGHT, CROWN_WEIGHT, ROOT_WEIGHT = 0.2, 0.7, 0.45
SHAPE_WEIGHT = 2.0
PALATE_WEIGHT, TONGUE_WEIGHT, FLOOR_WEIGHT, CHIN_WEIGHT, RAMUS_WEIGHT = 0.4, 1.0, 0.7, 0.8, 0.4


def score_wall(maps: TissueMaps, poses: Array) -> Array:
    """Score a short upright horseshoe of bone or teeth, which fits either jaw at any height and either way up."""
    points, _, normals = CURVE.get_frames(STATIONS_MM)
    centres = points + np.multiply.outer((-6, 6), (0, 0, 1))[:, None]
    walls = _compute_wall_contrast(maps, poses, centres, normals).mean(axis=(1, 2))
    scores: Array = walls + CROWN_WEIGHT * sample_template(maps.tooth, poses, points).mean(axis=1)
    return scores


def score_jaw(maps: TissueMaps, jaw: Jaw, poses: Array) -> Array:
    """Score the whole template of `jaw`. A dentate jaw reaches about 1, and what lies outside the volume adds 0."""
    _, _, normals = CURVE.get_frames(STATIONS_MM)
    walls = _compute_wall_contrast(maps, poses, get_wall_points(jaw, (CROWN_LEVEL_MM, *WALL_LEVELS_MM[jaw])), normals)
    wall_scores = walls[:, 1:].mean(axis=(1, 2))
    # The other cues count only beside a wall: any flat bone resembles a palate, and crowns could be the other jaw's.
    wall_presence = (wall_scores / FULL_WALL_SCORE).clip(0, 1)
    scores = wall_scores + CROWN_WALL_WEIGHT * wall_presence * walls[:, 0].mean(axis=1)

    tooth_points = (
        get_wall_points(jaw, (CROWN_LEVEL_MM, ROOT_LEVEL_MM)) + np.multiply.outer((-2.5, 2.5), normals)[:, None]
    )
    crowns, roots = sample_template(maps.tooth, poses, tooth_points).max(axis=1).mean(axis=-1).T
    scores += CROWN_WEIGHT * wall_presence * crowns - ROOT_WEIGHT * roots
    tongue = sample_template(maps.bone, poses, _get_interior_points(jaw, TONGUE_LEVELS_MM, INTERIOR_POINTS))
    scores -= TONGUE_WEIGHT * tongue.mean(axis=(1, 2))

    if jaw is Jaw.UPPER:
        palate = sample_template(maps.bone, poses, _get_interior_points(jaw, PALATE_LEVELS_MM, INTERIOR_POINTS))
        scores += PALATE_WEIGHT * wall_presence * palate.max(axis=1).mean(axis=1)
    else:
        rami = sample_template(maps.bone, poses, np.array(RAMUS_POINTS))
        scores += RAMUS_WEIGHT * wall_presence * rami.max(axis=2).mean(axis=1)
    return np.asarray(scores)


def compute_floor_penalty(maps: TissueMaps, poses: Array) -> Array:
    """Return the cost of bone below the tongue and the chin. Unlike a braincase, a mouth has no bony floor."""
    floor = sample_template(maps.bone, poses, _get_interior_points(Jaw.LOWER, FLOOR_LEVELS_MM, FLOOR_POINTS))
    points, _, normals = CURVE.get_frames(STATIONS_MM[2:-2])
    chin = sample_template(
        maps.bone, poses, points + np.multiply.outer(CHIN_OFFSETS_MM, normals) - (0, 0, CHIN_LEVEL_MM)
    )
    penalties: Array = FLOOR_WEIGHT * floor.max(axis=1).mean(axis=1) + CHIN_WEIGHT * chin.max(axis=1).mean(axis=1)
    return penalties


def compute_shape_cost(poses: Array) -> Array:
    """Return the cost of each pose's scales. A very large or a very wide arch is more often a braincase."""
    log_scales = np.log(np.linalg.norm(poses[:, :3, :2], axis=1))
    costs: Array = SHAPE_WEIGHT * np.square(log_scales).sum(axis=1)
    return costs


def measure_occlusal_bone(maps: TissueMaps, upper_poses: Array) -> Array:
    """Return how far the wall continues below the upper crowns, where a lone maxilla ends and a dome does not."""
    points, _, normals = CURVE.get_frames(STATIONS_MM)
    below = points + np.multiply.outer(OCCLUSAL_OFFSETS_MM, normals) - (0, 0, OCCLUSAL_LEVEL_MM)
    fractions: Array = sample_template(maps.bone, upper_poses, below).max(axis=1).mean(axis=1)
    return fractions


def compute_coverage(maps: TissueMaps, jaw: Jaw, poses: Array) -> Array:
    """Return the fraction of the wall of `jaw` that lies within the volume."""
    points = get_wall_points(jaw, (CROWN_LEVEL_MM, *WALL_LEVELS_MM[jaw]))
    coverage: Array = (sample_template(maps.bone, poses, points, fill=-1) >= 0).mean(axis=(1, 2))
    return coverage


def get_wall_points(jaw: Jaw, levels_mm: ArrayLike, stations_mm: Array = STATIONS_MM) -> Array:
    """Return the middle of the wall at each apical distance in `levels_mm`, shape (levels, stations, 3)."""
    points, _, normals = CURVE.get_frames(stations_mm)
    inclinations = np.interp(np.abs(stations_mm), (10, 45), INCLINATIONS[jaw])
    apical_steps = inclinations[:, None] * normals + (0, 0, APICAL_SIGNS[jaw])
    wall_points: Array = points + np.multiply.outer(levels_mm, apical_steps)
    return wall_points


def sample_template(tissue_map: Volume, poses: Array, points: Array, fill: float = 0) -> Array:
    """Return the map's values at the template's `points`, shape (..., 3), in each pose: shape (poses, ...)."""
    homogeneous = np.column_stack([points.reshape(-1, 3), np.ones(points.size // 3)]).astype(np.float32)
    posed = (poses[:, :3].reshape(-1, 4).astype(np.float32) @ homogeneous.T).reshape(len(poses), 3, -1)
    return sample_map(tissue_map, posed.transpose(0, 2, 1), fill).reshape(len(poses), *points.shape[:-1])


def _get_interior_points(jaw: Jaw, levels_mm: tuple[int, ...], points: tuple[tuple[int, int], ...]) -> Array:
    return np.array([[(*point, APICAL_SIGNS[jaw] * level) for point in points] for level in levels_mm])


def _compute_wall_contrast(maps: TissueMaps, poses: Array, centres: Array, normals: Array) -> Array:
    """Return the bone at `centres`, shape (levels, stations, 3), less that on the bonier side of each."""
    offsets = np.multiply.outer((0, -SIDE_DISTANCE_MM, SIDE_DISTANCE_MM), normals)
    bone = sample_template(maps.bone, poses, centres + offsets[:, None])
    contrast: Array = bone[:, 0] - np.maximum(bone[:, 1], bone[:, 2])
    return contrast
