"""Vessel maps of a cine run without the thin structures that neither fill nor move, such as sternal wires."""

from collections.abc import Sequence

import cv2
import numpy as np

from matching.engine.extraction.angiography.vessels import MIN_COMPONENT_AREA_PX, compute_vessel_map, segment_arteries
from matching.engine.types.geometry import Array, Frames, Image

MIN_FRAME_COUNT = 4  # in fewer frames, too much of a beating tree overlaps itself in all of them
MAX_STRUCTURE_WIDTH_PX = 13
NOISE_ATTENUATION = 0.03  # lower estimates are discarded
STABILITY_RANGE = (0.65, 0.85)  # ratios of minimum to median attenuation over time, from not removed to fully removed
STABILITY_SIGMA_PX = 3
OPAQUE_ATTENUATION = 0.5  # pixels behind more than this are interpolated from their neighbours
INTERPOLATION_SIGMA_PX = 2
BLACK_LEVEL = 0.02  # keeps the logarithm of a black pixel finite
MOTION_TOLERANCE_PX = 3
MIN_MOVING_FRACTION = 0.1  # of the tree's area, for the heart to count as beating
MIN_FILLING_FRACTION = 0.75  # of a motionless tree's area, for the run to count as starting or ending empty


def compute_vessel_maps(frames: Frames) -> list[Image]:
    """Return a vessel map for each working frame, with static structures removed where the run can reveal them.

    The frames are mapped unchanged if there are fewer than MIN_FRAME_COUNT, or if the arteries themselves are static,
    as in a postmortem tree that is filled throughout. The network alone then rejects devices, by their appearance.
    """
    if len(frames) >= MIN_FRAME_COUNT:
        attenuation = estimate_static_attenuation(frames)
        maps = [compute_vessel_map(remove_attenuation(frame, attenuation)) for frame in frames]
        if _has_dynamic_tree(frames, [segment_arteries(frame_map) for frame_map in maps]):
            return maps
    return [compute_vessel_map(frame) for frame in frames]


def estimate_static_attenuation(frames: Frames) -> Image:
    """Return the attenuation, -log(transmission), of the thin dark structures that are present in all `frames`."""
    margin = MAX_STRUCTURE_WIDTH_PX
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (MAX_STRUCTURE_WIDTH_PX,) * 2)
    # Padding keeps a narrow collimator border from counting as a thin structure.
    log_frames = np.pad(np.log(frames + BLACK_LEVEL), ((0, 0), (margin, margin), (margin, margin)), "edge")
    # The black top-hat is relative to the surroundings, so exposure changes between frames cancel.
    padded_top_hats = np.array([cv2.morphologyEx(frame, cv2.MORPH_BLACKHAT, kernel) for frame in log_frames])
    top_hats = padded_top_hats[:, margin:-margin, margin:-margin]
    minimum = top_hats.min(axis=0)
    minimum *= np.clip(minimum / NOISE_ATTENUATION - 1, 0, 1)
    median = np.maximum(np.median(top_hats, axis=0) - NOISE_ATTENUATION, 0)
    # An artery that slides along its own axis covers some pixels in every frame, but its outline varies.
    local_minimum = cv2.GaussianBlur(minimum, (0, 0), STABILITY_SIGMA_PX)
    local_median = cv2.GaussianBlur(median, (0, 0), STABILITY_SIGMA_PX)
    stability = local_minimum / (local_median + 1e-3)
    attenuation: Image = minimum * np.interp(stability, STABILITY_RANGE, (0, 1)).astype(np.float32)
    return attenuation


def remove_attenuation(frame: Image, attenuation: Image) -> Image:
    """Return `frame` without `attenuation`, so that an artery stays continuous where it crosses a wire."""
    restored = (frame + BLACK_LEVEL) * np.exp(attenuation) - BLACK_LEVEL
    is_translucent = attenuation < OPAQUE_ATTENUATION
    weights = np.where(is_translucent, np.float32(1), np.float32(1e-4))
    weighted_sum = cv2.GaussianBlur(restored * weights, (0, 0), INTERPOLATION_SIGMA_PX)
    interpolated = weighted_sum / cv2.GaussianBlur(weights, (0, 0), INTERPOLATION_SIGMA_PX)
    return np.where(is_translucent, restored, interpolated).clip(0, 1)


def _has_dynamic_tree(frames: Frames, dynamic_masks: Sequence[Array]) -> bool:
    """Return whether the arteries beat or fill, given their masks after the removal of static structures."""
    areas = [np.count_nonzero(mask) for mask in dynamic_masks]
    fullest_index = int(np.argmax(areas))
    reference_mask = segment_arteries(compute_vessel_map(frames[fullest_index])) | dynamic_masks[fullest_index]
    reference_area = np.count_nonzero(reference_mask)
    if areas[fullest_index] > MIN_FILLING_FRACTION * reference_area:
        return True
    # A motionless tree stays inside its fullest mask, however it fills or empties.
    kernel = np.ones((2 * MOTION_TOLERANCE_PX + 1,) * 2, np.uint8)
    is_outside = cv2.dilate(reference_mask.astype(np.uint8), kernel) == 0
    moved_area = max(np.count_nonzero(mask & is_outside) for mask in dynamic_masks)
    return bool(moved_area > max(MIN_MOVING_FRACTION * reference_area, 2 * MIN_COMPONENT_AREA_PX))
