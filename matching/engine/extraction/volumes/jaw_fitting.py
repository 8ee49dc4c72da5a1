"""The joint fit of both jaws' templates, which a hinge at the condyles joins."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from matching.engine.extraction.volumes.jaw_template import (
    HINGE_MM,
    compute_coverage,
    compute_floor_penalty,
    compute_shape_cost,
    measure_occlusal_bone,
    score_jaw,
)
from matching.engine.extraction.volumes.pose_hypotheses import (
    DEPTH_SCALES,
    WIDTH_SCALES,
    select_distinct,
    transform_landmarks,
)
from matching.engine.extraction.volumes.tissue_maps import TissueMaps
from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array

MAX_OPENING = np.radians(32)
INITIAL_OPENINGS = np.radians((0, 11, 22))
WALL_HEIGHTS_MM = {Jaw.UPPER: (0, 7, 14), Jaw.LOWER: (-7, -14, -22)}  # at which a hypothesis may cut each jaw
ARCH_CENTRE_MM = np.array([0, 22, 0])
LANDMARKS = np.array([(0, 0, 0), (28, 35, 0), (-28, 35, 0)])
OPENING_COST = 0.08  # per radian, so that a jaw that is absent leaves the mouth shut
FULL_LOWER_SCORE = 0.7  # from which a mandible explains the bone below the upper crowns
# For a head that is not upright, by the fraction of the jaw in view. A field that cuts off the arch shows few cues, but
# is that of a dental CBCT, in which the patient stands.
TILT_COSTS = ((0.6, 0.85), (0.5, 0.05))
# Rounds of an evolution strategy: (fits kept, generations, initial step size)
ROUNDS = ((16, 10, 1.0), (4, 24, 0.7))
OFFSPRING_COUNT, PARENT_COUNT = 24, 5
STEP_DECAY = 0.94
# The standard deviations of a step: rotation (radians), translation (mm), width and depth scales, opening (radians)
STEP_STDS = np.array([0.08, 0.06, 0.06, 2, 2, 2, 0.05, 0.04, 0.06])


@dataclass(frozen=True)
class JawFits:
    """Any number of fits of the two templates. The first axis of each array indexes the fits."""

    frames: Array  # (count, 4, 4): the rigid part of the upper jaw's pose
    scales: Array  # (count, 2): of the width and the depth
    openings: Array  # (count,): radians

    def select(self, indices: Array | list[int]) -> Self:
        return type(self)(self.frames[indices], self.scales[indices], self.openings[indices])

    def get_frames(self, jaw: Jaw) -> Array:
        return self.frames if jaw is Jaw.UPPER else self.frames @ _build_hinge_rotations(self.openings)

    def get_poses(self, jaw: Jaw) -> Array:
        poses: Array = self.get_frames(jaw) * np.pad(self.scales, ((0, 0), (0, 2)), constant_values=1)[:, None]
        return poses


def fit_jaws(maps: TissueMaps, wall_poses: Array, rng: np.random.Generator) -> JawFits:
    """Return the one best fit that starts from any of `wall_poses`."""
    fits = _expand_hypotheses(wall_poses)
    for fit_count, generation_count, step_size in ROUNDS:
        landmarks = np.hstack([transform_landmarks(fits.get_poses(jaw), LANDMARKS) for jaw in Jaw])
        fits = fits.select(select_distinct(landmarks, _score_fits(maps, fits), fit_count))
        for generation in range(generation_count):
            fits = _improve_fits(maps, fits, step_size * STEP_DECAY**generation, rng)
    return fits.select([int(_score_fits(maps, fits).argmax())])


def score_jaws(maps: TissueMaps, fits: JawFits) -> dict[Jaw, Array]:
    """Return the score of each jaw in each fit, less the costs that the two share."""
    lower_poses = fits.get_poses(Jaw.LOWER)
    upper_poses = fits.get_poses(Jaw.UPPER)
    costs = compute_floor_penalty(maps, lower_poses) + compute_shape_cost(upper_poses)
    lower_scores = score_jaw(maps, Jaw.LOWER, lower_poses) - costs
    lower_absence = (1 - lower_scores / FULL_LOWER_SCORE).clip(0, 1)
    upper_scores = (
        score_jaw(maps, Jaw.UPPER, upper_poses) - costs - lower_absence * measure_occlusal_bone(maps, upper_poses)
    )
    return {Jaw.UPPER: upper_scores, Jaw.LOWER: lower_scores}


def _score_fits(maps: TissueMaps, fits: JawFits) -> Array:
    # An absent jaw costs nothing, and one good fit outweighs two poor ones that share a lone jaw between them.
    scores: Array = np.hypot(*np.maximum(list(score_jaws(maps, fits).values()), 0))
    coverage = np.maximum(*(compute_coverage(maps, jaw, fits.get_poses(jaw)) for jaw in Jaw))
    scores -= np.interp(coverage, *TILT_COSTS) * (1 - fits.frames[:, 2, 2]) + OPENING_COST * fits.openings
    return scores


def _expand_hypotheses(wall_poses: Array) -> JawFits:
    """Return the fits in which a wall is either way up, at any height of either jaw, with the mouth open or shut."""
    scales = np.linalg.norm(wall_poses[:, :3, :3], axis=1)
    wall_frames = wall_poses.copy()
    wall_frames[:, :3, :3] /= scales[:, None]
    frames = []
    openings = []
    for sign, jaw, opening in product((1, -1), Jaw, INITIAL_OPENINGS):
        for height in WALL_HEIGHTS_MM[jaw]:
            offset = np.diag([sign, 1.0, sign, 1])
            offset[2, 3] = -sign * height
            frames.append(wall_frames @ offset @ _build_hinge_rotations(np.array([-opening * (jaw is Jaw.LOWER)])))
            openings.append(opening)
    return JawFits(np.concatenate(frames), np.tile(scales[:, :2], (len(frames), 1)), np.repeat(openings, len(scales)))


def _improve_fits(maps: TissueMaps, fits: JawFits, step_size: float, rng: np.random.Generator) -> JawFits:
    """Move each fit by the mean of its best random steps."""
    fit_count = len(fits.openings)
    steps = rng.standard_normal((fit_count, OFFSPRING_COUNT // 2, len(STEP_STDS))) * STEP_STDS * step_size
    steps = np.concatenate([steps, -steps], axis=1)
    # Holding one jaw still lets the other search for its place.
    hold_lower = bool(rng.integers(2))
    parents = fits.select(np.repeat(np.arange(fit_count), OFFSPRING_COUNT))
    scores = _score_fits(maps, _apply_steps(parents, steps.reshape(-1, len(STEP_STDS)), hold_lower))
    best = np.argsort(-scores.reshape(fit_count, -1), axis=1)[:, :PARENT_COUNT]
    return _apply_steps(fits, np.take_along_axis(steps, best[..., None], axis=1).mean(axis=1), hold_lower)


def _apply_steps(fits: JawFits, steps: Array, hold_lower: bool) -> JawFits:
    motions = _build_rotations(steps[:, :3], ARCH_CENTRE_MM)
    motions[:, :3, 3] += steps[:, 3:6]
    scales = np.clip(fits.scales + steps[:, 6:8], *np.transpose([WIDTH_SCALES, DEPTH_SCALES]))
    openings = np.clip(fits.openings + steps[:, 8], 0, MAX_OPENING)
    if hold_lower:
        return JawFits(fits.get_frames(Jaw.LOWER) @ motions @ _build_hinge_rotations(-openings), scales, openings)
    return JawFits(fits.frames @ motions, scales, openings)


def _build_hinge_rotations(openings: Array) -> Array:
    return _build_rotations(np.outer(openings, (1, 0, 0)), HINGE_MM)


def _build_rotations(rotation_vectors: Array, centre: Array) -> Array:
    transforms = np.tile(np.eye(4), (len(rotation_vectors), 1, 1))
    transforms[:, :3, :3] = Rotation.from_rotvec(rotation_vectors).as_matrix()
    transforms[:, :3, 3] = centre - transforms[:, :3, :3] @ centre
    return transforms
