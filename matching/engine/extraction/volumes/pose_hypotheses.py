"""Poses in which a horseshoe of bone or teeth may lie, found without assuming how the head lies."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from matching.engine.extraction.volumes.jaw_template import (
    CURVE,
    STATIONS_MM,
    compute_floor_penalty,
    compute_shape_cost,
    sample_template,
    score_wall,
)
from matching.engine.extraction.volumes.tissue_maps import MAP_SCALE, TissueMaps
from matching.engine.types.geometry import Array

CELL_SIZE_MM = 7  # each cell gives at most one point
SURROUND_SIZE_MM = 22  # of the box against which a ridge of bone stands out
MIN_RIDGE_CONTRAST = 0.15
MAX_POINT_COUNT, DENSEST_POINT_COUNT, BONE_POINT_COUNT = 8000, 400, 1000
SHEET_RADIUS_MM = 25
MAX_SHEET_THICKNESS_MM, MIN_SHEET_WIDTH_MM = 4.5, 10  # standard deviations of the points within that radius
TOOTH_PRIORITY = 6  # how much more often a point on a crown is drawn than one on bone
PAIR_COUNT = 4000
MOLAR_POSITION_MM = 46
WIDTH_SCALES, DEPTH_SCALES = (0.8, 1.35), (0.8, 1.2)  # the ranges of real arches, relative to the template
MAX_ASYMMETRY_MM = 5  # between the distances from the incisors to the two molars
MAX_TRIPLE_COUNT = 40_000
SCREENED_COUNT = 3000
FLOOR_TEST_COUNT = 700
UPSIDE_DOWN = np.diag([-1, 1, -1, 1])
FREE_POSE_COUNT, UPRIGHT_POSE_COUNT = 12, 6
UPRIGHT_POINT_COUNT = 150
MIN_POSE_DISTANCE_MM = 9


def find_wall_poses(maps: TissueMaps, rng: np.random.Generator) -> Array:
    """Return distinct poses with a high `score_wall`, shape (count, 4, 4). Each may be upside down."""
    points, priorities = _find_ridge_points(maps)
    if not len(points):
        return np.empty((0, 4, 4))
    poses = [_select_walls(maps, _build_upright_poses(points[:UPRIGHT_POINT_COUNT]), UPRIGHT_POSE_COUNT)]
    # The densest points find teeth. Without teeth they lie on the braincase, so a second sample leaves sheets out.
    for indices in (
        np.arange(len(points))[:DENSEST_POINT_COUNT],
        np.flatnonzero(~_is_on_sheet(points))[:BONE_POINT_COUNT],
    ):
        free_poses = _sample_triple_poses(points[indices], priorities[indices], rng)
        if not len(free_poses):
            continue
        screening_points, _, _ = CURVE.get_frames((-30, -15, 15, 30))
        bone = sample_template(maps.bone, free_poses, np.vstack([screening_points, (0, 24, 0)]))
        screened = np.argsort(bone[:, -1] - bone[:, :-1].mean(axis=1))[:SCREENED_COUNT]
        poses.append(_select_walls(maps, free_poses[screened], FREE_POSE_COUNT))
    return np.concatenate(poses)


def select_distinct(landmarks: Array, scores: Array, count: int) -> list[int]:
    """Return the indices of up to `count` best poses whose `landmarks`, shape (poses, points, 3), are well apart."""
    remaining = np.argsort(-scores, kind="stable")
    selected: list[int] = []
    while len(remaining) and len(selected) < count:
        selected.append(int(remaining[0]))
        distances = np.linalg.norm(landmarks[remaining] - landmarks[remaining[0]], axis=-1).max(axis=-1)
        remaining = remaining[distances > MIN_POSE_DISTANCE_MM]
    return selected


def transform_landmarks(poses: Array, points: Array) -> Array:
    """Return the template's `points`, shape (count, 3), in each pose: shape (poses, count, 3)."""
    landmarks: Array = points @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]
    return landmarks


def _select_walls(maps: TissueMaps, poses: Array, count: int) -> Array:
    # The incisors and the midpoint of the molars do not depend on which way up a pose is.
    landmarks = transform_landmarks(poses, np.array([(0, 0, 0), (0, 35, 0)]))
    scores = score_wall(maps, poses) - compute_shape_cost(poses)
    leaders = np.argsort(-scores, kind="stable")[:FLOOR_TEST_COUNT]
    # Without this the braincase, which offers thousands of walls, would displace a jaw that has no teeth.
    floor_penalties = [compute_floor_penalty(maps, poses[leaders] @ flip) for flip in (np.eye(4), UPSIDE_DOWN)]
    scores = scores[leaders] - np.min(floor_penalties, axis=0)
    return poses[leaders[select_distinct(landmarks[leaders], scores, count)]]


def _find_ridge_points(maps: TissueMaps) -> tuple[Array, Array]:
    """Return points in the middle of thin bone or teeth, in patient coordinates, and their descending priorities."""
    spacing = np.array(maps.bone.spacing_mm[::-1])
    bone = maps.bone.voxels / np.float32(MAP_SCALE)
    contrast = bone - ndimage.uniform_filter(bone, np.ceil(SURROUND_SIZE_MM / spacing).astype(int), mode="nearest")
    indices = np.argwhere(contrast > MIN_RIDGE_CONTRAST)
    priorities = contrast[tuple(indices.T)] * (1 + TOOTH_PRIORITY * (maps.tooth.voxels[tuple(indices.T)] / MAP_SCALE))
    order = np.argsort(-priorities, kind="stable")
    cells = (indices[order] * spacing / CELL_SIZE_MM).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    _, first_in_cell = np.unique(cells, return_index=True)
    selected = order[np.sort(first_in_cell)[:MAX_POINT_COUNT]]
    to_patient = maps.bone.to_patient
    return indices[selected, ::-1] @ to_patient[:3, :3].T + to_patient[:3, 3], priorities[selected]


def _is_on_sheet(points: Array) -> Array:
    """Return which of `points` lie within a broad, flat sheet. The body of a mandible is a narrow strip."""
    tree = KDTree(points)
    neighbours = tree.sparse_distance_matrix(tree, SHEET_RADIUS_MM, output_type="coo_matrix")
    neighbours.data[:] = 1
    counts = neighbours @ np.ones((len(points), 1))
    means = neighbours @ points / counts
    moments = neighbours @ (points[:, :, None] * points[:, None]).reshape(-1, 9) / counts
    thicknesses, widths, _ = np.linalg.eigvalsh(moments.reshape(-1, 3, 3) - means[:, :, None] * means[:, None]).T
    is_on_sheet: Array = (thicknesses < MAX_SHEET_THICKNESS_MM**2) & (widths > MIN_SHEET_WIDTH_MM**2)
    return is_on_sheet


def _build_upright_poses(points: Array) -> Array:
    """Return poses along the patient's axes with each point at each station, for a field that cuts off the arch."""
    stations, _, _ = CURVE.get_frames(STATIONS_MM)
    poses = np.tile(np.eye(4), (len(points) * len(stations), 1, 1))
    poses[:, :3, 3] = (points[:, None] - stations).reshape(-1, 3)
    return poses


def _sample_triple_poses(points: Array, priorities: Array, rng: np.random.Generator) -> Array:
    """Return the poses of random triples of `points` that are spaced like the two molars and the incisors."""
    half_width, depth = CURVE.get_points(MOLAR_POSITION_MM)
    distances = cdist(points, points).astype(np.float32)
    min_width, max_width = 2 * half_width * np.array(WIDTH_SCALES)
    pairs = np.argwhere(np.triu((distances > min_width) & (distances < max_width)))
    # The smallest of exponential variates, each divided by its weight, are a weighted sample without replacement.
    pairs = pairs[np.argsort(rng.exponential(size=len(pairs)) / priorities[pairs].prod(axis=1))[:PAIR_COUNT]]
    right, left = pairs.T
    pair_indices, incisors = np.nonzero(np.abs(distances[right] - distances[left]) < MAX_ASYMMETRY_MM)
    molars = points[pairs[pair_indices]]
    posterior_axes = (molars.mean(axis=1) - points[incisors]) / depth
    depth_scales = np.linalg.norm(posterior_axes, axis=1)
    plausible = np.flatnonzero((depth_scales > DEPTH_SCALES[0]) & (depth_scales < DEPTH_SCALES[1]))[:MAX_TRIPLE_COUNT]

    left_axes = (molars[plausible, 1] - molars[plausible, 0]) / (2 * half_width)
    superior_axes = np.cross(left_axes, posterior_axes[plausible])
    superior_axes /= np.linalg.norm(superior_axes, axis=1, keepdims=True)
    posterior_axes = np.cross(superior_axes, left_axes)
    posterior_axes *= (depth_scales[plausible] / np.linalg.norm(posterior_axes, axis=1))[:, None]
    poses = np.tile(np.eye(4), (len(plausible), 1, 1))
    poses[:, :3] = np.stack([left_axes, posterior_axes, superior_axes, points[incisors[plausible]]], axis=-1)
    return poses
