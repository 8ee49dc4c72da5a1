"""Scaling of stored pixel values to the full range of an integer type, and setting of levels from the content."""

import math

import numpy as np

from matching.engine.types.geometry import Array

MAX_UINT16 = 65535
LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # ITU-R BT.601
_COMMON_BIT_DEPTHS = (8, 10, 12, 14, 16)
_MAX_SAMPLE_COUNT = 65_536
_OUTLIER_FRACTION = 0.005  # at each end; covers dead pixels and the anti-aliased edges of a label
_MIN_LEVEL_COUNT = 16  # a narrower range of stored values is a blank image, whose noise must not be amplified
# Fractions of the full range. Radiographs as exported for display lie within both limits, and are not altered.
_MAX_BLACK_POINT = 0.35
_MIN_CONTRAST = 0.5


def set_levels(pixels: Array) -> Array:
    """Return the unsigned integer `pixels` unchanged if they are well exposed, else stretched to the range of uint16.

    `pixels` may have any shape. All frames of a cine run must be passed together, so that they share one mapping.
    """
    max_value = np.iinfo(pixels.dtype).max
    black_point, white_point = estimate_levels(sample_content(pixels))
    if is_well_exposed(black_point / max_value, white_point / max_value):
        return pixels
    if white_point - black_point < _MIN_LEVEL_COUNT:
        return pixels
    lookup_table = convert_to_uint16((np.arange(max_value + 1) - black_point) / (white_point - black_point))
    return np.asarray(lookup_table[pixels])


def sample_content(pixels: Array) -> Array:
    """Return a 1D sample of `pixels` without its minimum and maximum, which padding and burnt-in labels take."""
    stride = math.ceil((pixels.size / _MAX_SAMPLE_COUNT) ** 0.5)
    sample = pixels[..., ::stride, ::stride].ravel()
    content = sample[(sample > sample.min()) & (sample < sample.max())]
    return content if content.size else sample


def estimate_levels(content: Array) -> tuple[float, float]:
    """Return the black point and the white point of the sample `content`, in its own units."""
    black_point, white_point = np.quantile(content, [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION])
    return float(black_point), float(white_point)


def is_well_exposed(black_point: float, white_point: float) -> bool:
    """Return whether content between these brightnesses, in [0, 1], is fit for display and analysis as it is."""
    return black_point <= _MAX_BLACK_POINT and white_point - black_point >= _MIN_CONTRAST


def convert_to_uint16(unit_values: Array) -> Array:
    """Clip `unit_values` to [0, 1] and scale them to [0, MAX_UINT16]."""
    return np.rint(np.clip(unit_values, 0, 1) * MAX_UINT16).astype(np.uint16)


def convert_to_uint8(values: Array) -> Array:
    """Return `values` as uint8, scaled by their effective bit depth."""
    return values if values.dtype == np.uint8 else np.rint(scale_to_unit_range(values) * 255).astype(np.uint8)


def scale_to_unit_range(values: Array) -> Array:
    """Return `values` as float32 in [0, 1], scaled by the smallest common bit depth that contains them.

    The declared depth is not used, because 12-bit data is often stored in a file that declares 16 bits.
    """
    values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    min_value = float(values.min())
    max_value = float(values.max())
    if min_value >= 0 and max_value <= 1:
        return values
    for bit_depth in _COMMON_BIT_DEPTHS:
        range_start = -(2 ** (bit_depth - 1)) if min_value < 0 else 0
        if range_start <= min_value and max_value < range_start + 2**bit_depth:
            return (values - range_start) / (2**bit_depth - 1)
    return (values - min_value) / (max_value - min_value or 1)


def scale_to_full_range(values: Array) -> Array:
    """Return uint8 `values` unchanged, and any other type as uint16 scaled by its effective bit depth."""
    return values if values.dtype == np.uint8 else convert_to_uint16(scale_to_unit_range(values))


def compute_luma(colour_pixels: Array) -> Array:
    """Return the luma of the first three channels of the (..., channels) `colour_pixels`, in the same type."""
    luma = colour_pixels[..., :3] @ np.array(LUMA_WEIGHTS, np.float32)
    return np.asarray(luma if colour_pixels.dtype.kind == "f" else np.rint(luma), colour_pixels.dtype)


def hide_transparent_pixels(pixels: Array, alpha: Array) -> Array:
    """Return `pixels` with black where `alpha` is zero. An alpha channel that is zero throughout is unused."""
    return pixels * (alpha > 0) if alpha.any() else pixels
