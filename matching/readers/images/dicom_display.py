"""Conversion of DICOM stored values to display grey levels: padding, LUTs, windows, shutters and aspect ratio."""

import numpy as np
import pydicom
from PIL import Image, ImageDraw
from pydicom.pixels.processing import apply_modality_lut

from matching.engine.types.geometry import Array
from matching.readers.images import limits, tones
from matching.readers.images.dicom_tags import get_first_number, get_numbers, get_pixel_aspect_ratio
from matching.readers.images.tones import convert_to_uint16, scale_to_unit_range

_MAX_CLIPPED_FRACTION = 0.1  # of the content; a window or LUT that clips more was not made for this image
_LOGARITHMIC_MODALITIES = {"XA", "RF"}  # their modality LUT is for measurement, not display (PS3.3 C.8.7.1.1.2)


def convert_for_display(stored_values: Array, dataset: pydicom.Dataset) -> Array:
    """Return the (frames, height, width) `stored_values` as uint8 or uint16 brightness.

    Integers pass through a lookup table, so that a long cine run is never converted to float.
    """
    stored_values = _replace_padding(stored_values, dataset)
    content = tones.sample_content(stored_values)
    if stored_values.dtype.itemsize > 2:
        return convert_to_uint16(_compute_brightness(stored_values, content, dataset))
    levels = np.arange(int(stored_values.min()), int(stored_values.max()) + 1)
    lookup_table = np.zeros(1 << 16, np.uint16)
    # Negative levels index from the end of the table, both here and in the lookup.
    lookup_table[levels] = convert_to_uint16(_compute_brightness(levels, content, dataset))
    if stored_values.dtype == np.uint8:
        lookup_table = np.rint(lookup_table / 257).astype(np.uint8)
    return np.stack([lookup_table[frame] for frame in stored_values])


def apply_shutter(frames: Array, dataset: pydicom.Dataset) -> Array:
    """Return `frames` with black outside the display shutter (PS3.3 C.7.6.11). A malformed shape is ignored."""
    shapes = str(dataset.get("ShutterShape") or "")
    for shape in ("RECTANGULAR", "CIRCULAR", "POLYGONAL"):
        if shape in shapes and (aperture := _draw_aperture(shape, dataset)).any():
            frames = frames * aperture
    return frames


def resample_to_square_pixels(frames: Array, dataset: pydicom.Dataset) -> Array:
    """Return `frames` enlarged along the axis with the coarser spacing, so that no detail is lost."""
    frame_count, height, width = frames.shape
    aspect_ratio = get_pixel_aspect_ratio(dataset)
    size = round(width * max(1, 1 / aspect_ratio)), round(height * max(1, aspect_ratio))
    if size == (width, height):
        return frames
    limits.check_pixel_count(*size, frames=frame_count)
    return np.stack([np.asarray(Image.fromarray(frame).resize(size, Image.Resampling.BICUBIC)) for frame in frames])


def _draw_aperture(shape: str, dataset: pydicom.Dataset) -> Array:
    """Return a (height, width) mask of the pixels that the shutter `shape` leaves visible."""
    # The tags count rows and columns from 1, so the mask is drawn with an extra first row and column.
    mask = Image.new("1", (dataset.Columns + 1, dataset.Rows + 1))
    draw = ImageDraw.Draw(mask)
    if shape == "RECTANGULAR":
        edges = ("LeftVertical", "UpperHorizontal", "RightVertical", "LowerHorizontal")
        left, top, right, bottom = (get_first_number(dataset, f"Shutter{edge}Edge") for edge in edges)
        if left < right and top < bottom:
            draw.rectangle((left, top, right, bottom), fill=1)
    elif shape == "CIRCULAR":
        centre = get_numbers(dataset, "CenterOfCircularShutter")
        radius_x = get_first_number(dataset, "RadiusOfCircularShutter")
        radius_y = radius_x / get_pixel_aspect_ratio(dataset)
        if len(centre) == 2 and radius_x > 0:
            y, x = centre
            draw.ellipse((x - radius_x, y - radius_y, x + radius_x, y + radius_y), fill=1)
    else:
        coordinates = get_numbers(dataset, "VerticesOfThePolygonalShutter")
        vertices = list(zip(coordinates[1::2], coordinates[::2]))
        if len(vertices) >= 3:
            draw.polygon(vertices, fill=1)
    return np.asarray(mask)[1:, 1:]


def _replace_padding(stored_values: Array, dataset: pydicom.Dataset) -> Array:
    """Replace the padding values (PS3.3 C.7.5.1.1.2) with the darkest value of the other pixels."""
    padding_bounds = get_numbers(dataset, "PixelPaddingValue") + get_numbers(dataset, "PixelPaddingRangeLimit")
    if not padding_bounds:
        return stored_values
    # The tags' value representation often has the wrong signedness, which the cast corrects.
    bounds = np.array(padding_bounds).astype(np.int64).astype(stored_values.dtype)
    is_padding = (stored_values >= bounds.min()) & (stored_values <= bounds.max())
    if is_padding.all():
        return stored_values
    image_values = stored_values[~is_padding]
    darkest_value = image_values.max() if _is_inverted(dataset) else image_values.min()
    return np.where(is_padding, darkest_value, stored_values)


def _compute_brightness(stored_values: Array, content: Array, dataset: pydicom.Dataset) -> Array:
    """Return brightness in [0, 1]. The window or LUT is used only if it fits `content`, a sample of the image."""
    brightness = _apply_luts(stored_values, dataset) if _is_window_suitable(content, dataset) else None
    if brightness is None:
        brightness = scale_to_unit_range(stored_values)
        if get_first_number(dataset, "RescaleSlope", default=1) < 0:
            brightness = 1 - brightness
    return 1 - brightness if _is_inverted(dataset) else brightness


def _is_inverted(dataset: pydicom.Dataset) -> bool:
    """Return whether high values are dark. The two tags together still mean one inversion (PS3.4 N.2)."""
    return bool(dataset.PhotometricInterpretation == "MONOCHROME1" or dataset.get("PresentationLUTShape") == "INVERSE")


def _is_window_suitable(content: Array, dataset: pydicom.Dataset) -> bool:
    brightness = _apply_luts(content, dataset)
    if brightness is None:
        return False
    is_clipped = np.zeros(content.shape, bool)
    for extreme in (brightness.min(), brightness.max()):
        is_extreme = brightness == extreme
        if np.ptp(content[is_extreme]) > 0:  # distinct stored values have become one brightness
            is_clipped |= is_extreme
    return bool(is_clipped.mean() <= _MAX_CLIPPED_FRACTION) and tones.is_well_exposed(
        *tones.estimate_levels(brightness)
    )


def _apply_luts(stored_values: Array, dataset: pydicom.Dataset) -> Array | None:
    """Apply the modality LUT, then the VOI LUT or else the window. Return None if there is neither of those two."""
    is_logarithmic = dataset.get("Modality") in _LOGARITHMIC_MODALITIES
    values = stored_values if is_logarithmic else apply_modality_lut(stored_values, dataset)
    values = values.astype(np.float64)
    return _apply_voi_lut(values, dataset) if dataset.get("VOILUTSequence") else _apply_window(values, dataset)


def _apply_voi_lut(values: Array, dataset: pydicom.Dataset) -> Array:
    """Map `values` to [0, 1] with the first VOI LUT (PS3.3 C.11.2).

    pydicom's implementation reports no output range, and its indices overflow for a table of 8-bit entries.
    """
    item = dataset.VOILUTSequence[0]
    entry_count, first_mapped_value, _ = item.LUTDescriptor
    lookup_table = item.LUTData
    if isinstance(lookup_table, bytes):
        lookup_table = np.frombuffer(lookup_table, np.uint8 if len(lookup_table) == entry_count else "<u2")
    # The descriptor's bit depth is not used, because it often exceeds that of the entries.
    lookup_table = scale_to_unit_range(np.asarray(lookup_table))
    indices = np.clip(np.rint(values - first_mapped_value), 0, len(lookup_table) - 1).astype(int)
    return np.asarray(lookup_table[indices])


def _apply_window(values: Array, dataset: pydicom.Dataset) -> Array | None:
    """Map `values` to [0, 1] with the first window (PS3.3 C.11.2), or return None if there is no valid window."""
    centre = get_first_number(dataset, "WindowCenter")
    width = get_first_number(dataset, "WindowWidth")
    window_function = dataset.get("VOILUTFunction")
    if (width <= 1 and window_function != "LINEAR_EXACT") or width <= 0:
        return None
    match window_function:
        case "SIGMOID":
            return np.asarray(0.5 + 0.5 * np.tanh(2 * (values - centre) / width))
        case "LINEAR_EXACT":
            return np.clip((values - centre) / width + 0.5, 0, 1)
        case _:
            return np.clip((values - centre + 0.5) / (width - 1) + 0.5, 0, 1)
