"""The fused matcher's features of a dental radiograph, extracted at one anatomical scale."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from matching.engine.extraction.feature_maps import extract_feature_map
from matching.engine.types.enums import View
from matching.engine.types.feature_map import (
    CELL_SIZE_PX,
    KEYPOINT_STRIDE_PX,
    MAX_SIDE_PX,
    FeatureMap,
    compute_cell_centres,
)
from matching.engine.types.geometry import Array, Image, Transform, compute_resize_transform, get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate

NETWORK_NAME = "dental-descriptor"
PIXELS_PER_MM = 4.0
JAW_REGION_HALF_SIZE_PX = np.array([88, 56]) * PIXELS_PER_MM  # of the tooth-bearing part of a panoramic
JAW_REGION_CENTRE = (0.5, 0.56)  # as fractions of the width and height


class FilmPose(NamedTuple):
    """A change to an upright film that the descriptor does not tolerate, with the log odds against it in nats."""

    penalty: float
    tilt_degrees: float = 0
    orientation: Orientation = Orientation()


def extract_dental_feature_maps(image: Image, view_estimate: ViewEstimate) -> tuple[FeatureMap, ...]:
    """Return the feature map of `image` in its upright pose. A search derives the other poses of its probes."""
    size = get_size(image)
    scale = min(PIXELS_PER_MM / view_estimate.pixels_per_mm, 1.5 * MAX_SIDE_PX / max(size))
    working_size = (max(round(size[0] * scale), 1), max(round(size[1] * scale), 1))
    resized = cv2.resize(image, working_size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    orientation = view_estimate.upright
    canvas, pixel_mask, to_canvas = _warp_to_canvas(orientation.apply(resized), 0, view_estimate.view)
    to_upright = orientation.compute_transform(working_size) @ compute_resize_transform(size, working_size)
    canvas_to_image = np.linalg.inv(to_canvas @ to_upright).astype(float)
    cell_mask = _create_jaw_mask(canvas) if view_estimate.view == View.PANORAMIC else None
    feature_map = extract_feature_map(NETWORK_NAME, canvas, pixel_mask, canvas_to_image, cell_mask)
    return (replace(feature_map, orientation=orientation),)


def extract_film_pose(upright: FeatureMap, pose: FilmPose) -> FeatureMap:
    """Return the feature map of a film in `pose`, from the pixels of its `upright` map."""
    left, top, width, height = cv2.boundingRect(upright.image)
    film = upright.image[top : top + height, left : left + width] / np.float32(255)
    canvas, pixel_mask, to_canvas = _warp_to_canvas(pose.orientation.apply(film), pose.tilt_degrees, View.FILM)
    to_film = np.array([[1.0, 0, -left], [0, 1, -top], [0, 0, 1]])
    upright_to_canvas = to_canvas @ pose.orientation.compute_transform((width, height)) @ to_film
    canvas_to_image = upright.transform @ np.linalg.inv(upright_to_canvas)
    return replace(
        extract_feature_map(NETWORK_NAME, canvas, pixel_mask, canvas_to_image),
        frame=upright.frame,
        orientation=upright.orientation.compose_with(pose.orientation),
        pose_penalty=upright.pose_penalty + pose.penalty,
    )


def _warp_to_canvas(image: Array, tilt_degrees: float, view: View) -> tuple[Image, Array, Transform]:
    """Rotate `image` and centre it on a canvas whose sides are multiples of KEYPOINT_STRIDE_PX.

    Return the canvas, the mask of its pixels that lie inside `image`, and the transform from `image` to the canvas.
    """
    size = np.array(get_size(image))
    transform = np.vstack([cv2.getRotationMatrix2D((0, 0), tilt_degrees, 1), [0, 0, 1]])
    extent = np.minimum(np.abs(transform[:2, :2]) @ size, MAX_SIDE_PX)
    centre = (size - 1) / 2
    if view == View.PANORAMIC:
        extent = np.minimum(extent, 2 * JAW_REGION_HALF_SIZE_PX)
        centre = np.clip(size * JAW_REGION_CENTRE, extent / 2, size - extent / 2) - 0.5
    canvas_size = np.ceil(extent / KEYPOINT_STRIDE_PX).astype(int) * KEYPOINT_STRIDE_PX
    # An integer translation, so that interpolation does not blur an untilted image.
    transform[:2, 2] = np.round((canvas_size - 1) / 2 - transform_points(centre, transform))
    canvas = cv2.warpAffine(
        image, transform[:2], canvas_size.tolist(), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    pixel_mask = cv2.warpAffine(np.ones_like(image), transform[:2], canvas_size.tolist()) > 0.99
    return canvas.clip(0, 1), pixel_mask, transform


def _create_jaw_mask(image: Image) -> Array:
    """Return a superelliptical cell mask that excludes the corners, which show the spine, the ears and logos."""
    height, width = image.shape
    offsets = compute_cell_centres((height // CELL_SIZE_PX, width // CELL_SIZE_PX)) - (width / 2, height / 2)
    mask: Array = (np.abs(offsets / JAW_REGION_HALF_SIZE_PX) ** 3).sum(-1) < 1
    return mask
