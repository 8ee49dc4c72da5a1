"""Perturbations of a cine run that preserve its arteries and remove other identifying features."""

import cv2
import numpy as np

from matching.engine.extraction.angiography.vessels import compute_vessel_map, resize_to_working_size, segment_arteries
from matching.engine.types.geometry import Frames, Image, get_size

CROP_FRACTION = 0.08  # of each side: more than the widest collimator border


def crop_borders(frames: Frames) -> Frames:
    """Return `frames` without a margin on each side."""
    margin_x, margin_y = (round(CROP_FRACTION * side) for side in get_size(frames))
    return frames[:, margin_y:-margin_y, margin_x:-margin_x]


def replace_background(frames: Frames, donor: Frames) -> Frames:
    """Return the arteries of `frames` over the background, borders and noise of `donor`, at the size of `frames`."""
    composites = []
    for index, frame in enumerate(frames):
        _, transmission = _separate_layers(frame)
        background, _ = _separate_layers(cv2.resize(donor[index * len(donor) // len(frames)], get_size(frame)))
        composites.append(background * transmission)
    return np.clip(composites, 0, 1).astype(np.float32)


def _separate_layers(frame: Image) -> tuple[Image, Image]:
    """Return `frame` with its arteries inpainted, and the transmission of the arteries."""
    images, to_frame = resize_to_working_size(frame[None])
    mask = cv2.dilate(segment_arteries(compute_vessel_map(images[0])).astype(np.uint8), np.ones((3, 3), np.uint8))
    mask = cv2.warpAffine(mask.astype(np.float32), to_frame[:2], get_size(frame)) > 0.1
    outside = (~mask).astype(np.float32)
    inpainted = np.full_like(frame, frame.mean())
    # Inpaint from coarse to fine, so that the nearest pixels have the most weight.
    for kernel_width in (41, 17, 7):
        size = (1 + round(kernel_width * to_frame[0, 0]),) * 2
        inpainted = (cv2.blur(frame * outside, size) + 0.05 * inpainted) / (cv2.blur(outside, size) + 0.05)
    background = np.where(mask, inpainted, frame)
    return background, np.where(mask, frame / np.maximum(inpainted, 0.02), 1)
