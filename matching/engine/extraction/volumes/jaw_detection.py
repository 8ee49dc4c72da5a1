"""The entry point of the search for the jaws in a volume."""

import numpy as np

from matching.engine.extraction.volumes import jaw_template
from matching.engine.extraction.volumes.jaw_fitting import JawFits, fit_jaws, score_jaws
from matching.engine.extraction.volumes.pose_hypotheses import find_wall_poses
from matching.engine.extraction.volumes.tissue_maps import TissueMaps, compute_tissue_maps
from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array
from matching.engine.types.volume import CONTROL_POINT_COUNT, Arch, JawModel, Volume, to_axes, to_vector

# Template scores over the root of the fraction in view: for the better jaw, and for the other beside it
MIN_FIRST_JAW_SCORE, MIN_SECOND_JAW_SCORE = 1.0, 0.4
MIN_COVERAGE = 0.25
MAX_UPRIGHT_ANGLE = np.radians(35)
MAX_SHUT_OPENING = np.radians(4)
CUSP_CLEARANCE_MM = 2.5  # by which the plane of an open jaw is moved off its cusps, so that no view cuts them
ARCH_END_MM = 59  # the position of the template's third molar
PROFILE_STATIONS_MM = np.linspace(-ARCH_END_MM, ARCH_END_MM, 31)
PROFILE_OFFSETS_MM = np.arange(-7.0, 8)
PROFILE_LEVELS_MM = (3, 6, 9, 12, 16)
CORRECTION_DEGREE, CORRECTION_RIDGE = 4, 0.3  # of the polynomial that moves the template onto the teeth

NO_JAWS_MESSAGE = "No jaws were found in this scan. It must show the teeth, or the bone that held them."


class NoJawsError(ValueError):
    """The volume shows no jaws. The message is worded for examiners."""


def find_jaws(volume: Volume) -> JawModel:
    """Return the occlusal plane and the arch of each jaw in `volume`, in any pose. Raise NoJawsError if it has none."""
    maps = compute_tissue_maps(volume)
    rng = np.random.default_rng(0)
    wall_poses = find_wall_poses(maps, rng)
    if not len(wall_poses):
        raise NoJawsError(NO_JAWS_MESSAGE)
    fit = fit_jaws(maps, wall_poses, rng)
    scores = {jaw: _score_visible_part(maps, fit, jaw) for jaw in Jaw}
    if max(scores.values()) < MIN_FIRST_JAW_SCORE:
        raise NoJawsError(NO_JAWS_MESSAGE)
    jaws = tuple(jaw for jaw in Jaw if scores[jaw] >= MIN_SECOND_JAW_SCORE)
    groups = [jaws] if fit.openings[0] <= MAX_SHUT_OPENING else [(jaw,) for jaw in jaws]
    return JawModel(tuple(_build_arch(maps, fit, group) for group in groups), maps.background_level, maps.dense_level)


def _score_visible_part(maps: TissueMaps, fit: JawFits, jaw: Jaw) -> float:
    """Return the score of `jaw`, with an allowance for a small field of view if the head is upright, as in a CBCT."""
    is_upright = np.diagonal(fit.frames[0]).min() > np.cos(MAX_UPRIGHT_ANGLE)
    coverage = jaw_template.compute_coverage(maps, jaw, fit.get_poses(jaw))[0] if is_upright else 1
    return float(score_jaws(maps, fit)[jaw][0] / np.sqrt(max(coverage, MIN_COVERAGE)))


def _build_arch(maps: TissueMaps, fit: JawFits, jaws: tuple[Jaw, ...]) -> Arch:
    """Return the arch of one jaw, or the common arch of both if the mouth is shut."""
    frame = np.mean([fit.get_frames(jaw)[0] for jaw in jaws], axis=0)
    axes = frame[:3, :3] / np.linalg.norm(frame[:3, :3], axis=0)
    clearance = -CUSP_CLEARANCE_MM * sum(jaw_template.APICAL_SIGNS[jaw] for jaw in jaws)
    positions = np.linspace(-ARCH_END_MM, ARCH_END_MM, CONTROL_POINT_COUNT)
    points, _, normals = jaw_template.CURVE.get_frames(positions)
    profiles = sum(_sample_profiles(maps, fit, jaw) for jaw in jaws) / len(jaws)
    corrected = (points + _fit_buccal_offsets(np.asarray(profiles), positions)[:, None] * normals)[:, :2] * fit.scales[
        0
    ]
    midline = corrected[CONTROL_POINT_COUNT // 2]
    origin = frame[:3, 3] + axes @ (*midline, clearance)
    control_points = tuple((left, posterior) for left, posterior in (corrected - midline).tolist())
    return Arch(jaws, to_vector(origin), to_axes(axes.T), control_points)


def _sample_profiles(maps: TissueMaps, fit: JawFits, jaw: Jaw) -> Array:
    """Return the mean of teeth and bone across the wall, shape (PROFILE_OFFSETS_MM, PROFILE_STATIONS_MM)."""
    _, _, normals = jaw_template.CURVE.get_frames(PROFILE_STATIONS_MM)
    centres = jaw_template.get_wall_points(jaw, PROFILE_LEVELS_MM, PROFILE_STATIONS_MM)
    points = centres[:, None] + np.multiply.outer(PROFILE_OFFSETS_MM, normals)
    samples = [
        jaw_template.sample_template(values, fit.get_poses(jaw), points)[0] for values in (maps.bone, maps.tooth)
    ]
    profiles: Array = np.mean(samples, axis=(0, 1))
    return profiles


def _fit_buccal_offsets(profiles: Array, positions: Array) -> Array:
    """Return a smooth offset in mm at `positions` that follows the profiles' peaks, and the template across gaps."""
    peaks = np.maximum(profiles - profiles.max(axis=0) / 2, 0)
    centroids = PROFILE_OFFSETS_MM @ peaks / np.maximum(peaks.sum(axis=0), 1e-6)
    weights = np.ptp(profiles, axis=0)
    basis = np.polynomial.legendre.legvander(PROFILE_STATIONS_MM / ARCH_END_MM, CORRECTION_DEGREE)
    normal_matrix = (basis.T * weights) @ basis + CORRECTION_RIDGE * np.eye(CORRECTION_DEGREE + 1)
    coefficients = np.linalg.solve(normal_matrix, (basis.T * weights) @ centroids)
    return np.asarray(np.polynomial.legendre.legval(positions / ARCH_END_MM, coefficients))
