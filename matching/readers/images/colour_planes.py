"""The pixel format of photographs."""

import numpy as np
from PIL import Image, ImageOps

from matching.engine.types.geometry import Array

MAX_PHOTOGRAPH_SIDE_PX = 2400  # 300 dpi across a page; the original keeps the full resolution
_MAX_GREY_CHANNEL_RANGE = 2  # in 8-bit levels, between the channels of one pixel


def create_colour_planes(image: Image.Image) -> Array:
    """Return `image` as (3, height, width) uint8 RGB, of at most MAX_PHOTOGRAPH_SIDE_PX per side."""
    rgb_image = image.convert("RGB")
    rgb_image.thumbnail((MAX_PHOTOGRAPH_SIDE_PX, MAX_PHOTOGRAPH_SIDE_PX))
    return np.moveaxis(np.asarray(rgb_image), -1, 0)


def extract_colour_planes(image: Image.Image) -> Array | None:
    """Return the RGB planes of `image`, rotated by its EXIF orientation, or None if it is grey."""
    if Image.getmodebase(image.mode) == "L":
        return None
    samples = np.asarray(image.resize((64, 64), Image.Resampling.NEAREST).convert("RGB"))
    if np.ptp(samples, axis=-1).max() <= _MAX_GREY_CHANNEL_RANGE:
        return None
    return create_colour_planes(ImageOps.exif_transpose(image))
