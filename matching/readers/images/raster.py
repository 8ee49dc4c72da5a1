"""Decoding of JPEG, PNG, BMP, WebP, GIF, JPEG 2000, AVIF and HEIC images to greyscale and RGB."""

from importlib.util import find_spec
from io import BytesIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from matching.engine.types.geometry import Array
from matching.readers.images import limits
from matching.readers.images.colour_planes import extract_colour_planes
from matching.readers.images.jpeg_codestream import is_scan_truncated, read_jpeg_header
from matching.readers.images.parsed_file import DecodedFile, FileKind, FileMetadata, UnreadableFileError
from matching.readers.images.tones import compute_luma, hide_transparent_pixels, scale_to_full_range

_FORMATS = ["JPEG", "PNG", "BMP", "WEBP", "GIF", "JPEG2000", "AVIF"]
_ANIMATED_FORMATS = {"GIF", "PNG", "WEBP"}  # the additional images in a phone's JPEG or HEIC are depth and gain maps
_COLOUR_MODES = {"RGB", "RGBA"}
_TRUNCATED_MESSAGE = "The image data is cut short."
_MAX_RED_FRACTION = 0.25  # a photograph of a film never has this many pixels that are redder than its highlights
_MAX_CHROMA_RESIDUAL = 5  # in 8-bit levels; uneven lighting of a film stays below this

if find_spec("pi_heif"):
    import pi_heif

    pi_heif.register_heif_opener()
    _FORMATS.append("HEIF")


def decode_file(data: bytes) -> DecodedFile:
    """Decode a raster image. The frames of an animation form one page."""
    if jpeg_header := read_jpeg_header(data):
        limits.check_pixel_count(jpeg_header.width, jpeg_header.height)
        if is_scan_truncated(data):
            raise UnreadableFileError(_TRUNCATED_MESSAGE)
        if jpeg_header.precision != 8:  # which Pillow does not read
            return DecodedFile(FileKind.IMAGE, (_convert_deep_samples(imagecodecs.jpeg8_decode(data))[None],))
    try:
        image = Image.open(BytesIO(data), formats=_FORMATS)
    except UnidentifiedImageError:
        if data[4:8] == b"ftyp" and "HEIF" not in _FORMATS:
            message = "Reading HEIC needs Dentweb's `heic` extra. Install it, or send a JPEG."
            raise UnreadableFileError(message) from None
        raise UnreadableFileError("The image's header is damaged.") from None
    frame_count = getattr(image, "n_frames", 1) if image.format in _ANIMATED_FORMATS else 1
    limits.check_pixel_count(*image.size, frames=frame_count)
    source_frames = ImageSequence.Iterator(image) if frame_count > 1 else [image]
    frames = [_convert_to_greyscale(frame, data) for frame in source_frames]
    has_colour_mode = image.mode in _COLOUR_MODES
    kind = FileKind.PHOTOGRAPH if has_colour_mode and _is_colour_photograph(image) else FileKind.IMAGE
    colour_planes = extract_colour_planes(image) if frame_count == 1 else None
    # Messaging programs strip the camera's tags, but the colour cast of a photograph remains.
    has_camera_tags = image.format == "HEIF" or ExifTags.Base.Make in image.getexif()
    is_from_camera = has_colour_mode and (has_camera_tags or colour_planes is not None)
    return DecodedFile(kind, (np.stack(frames),), FileMetadata(has_background=is_from_camera), colour_planes)


def _convert_to_greyscale(image: Image.Image, data: bytes) -> Array:
    """Return `image` as a (height, width) array of uint8 or uint16, rotated by its EXIF orientation."""
    is_16_bit_png = image.format == "PNG" and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))
    if is_16_bit_png and image.mode in _COLOUR_MODES:  # Pillow keeps only the high byte: 16 levels of 12-bit data
        return _convert_deep_samples(imagecodecs.png_decode(data))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return scale_to_full_range(np.asarray(image))
    if not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    luma, alpha = np.moveaxis(np.asarray(image.convert("RGBA").convert("LA")), -1, 0)
    return hide_transparent_pixels(luma, alpha)


def _convert_deep_samples(samples: Array) -> Array:
    """Return the brightness of grey, grey and alpha, RGB or RGBA `samples` of more than 8 bits."""
    samples = np.atleast_3d(samples)
    channel_count = samples.shape[2]
    pixels = scale_to_full_range(compute_luma(samples) if channel_count >= 3 else samples[..., 0])
    return hide_transparent_pixels(pixels, samples[..., -1]) if channel_count in {2, 4} else pixels


def _is_colour_photograph(image: Image.Image) -> bool:
    """Return whether `image` has the red of soft tissue, or chroma that is not a function of its luma.

    A photographed film has at most a tint, which a cubic polynomial in luma predicts.
    """
    thumbnail = image.resize((64, 64), Image.Resampling.BOX).convert("RGB")
    red, green, _ = np.asarray(thumbnail, float).reshape(-1, 3).T
    is_highlight = green >= np.quantile(green, 0.95)  # teeth, or the light behind a film
    red_gain = max(1, red[is_highlight].mean() / (green[is_highlight].mean() + 1))
    red_fraction = np.mean((red > 80) & (red > 1.45 * red_gain * green))
    luma, *chroma_channels = np.asarray(thumbnail.convert("YCbCr"), float).reshape(-1, 3).T
    chroma = np.transpose(chroma_channels)
    design_matrix = np.vander(luma / 255, 4)
    tint_coefficients = np.linalg.lstsq(design_matrix, chroma, rcond=None)[0]
    residuals = chroma - design_matrix @ tint_coefficients
    median_residual = np.median(np.hypot(*residuals.T))
    return bool(red_fraction > _MAX_RED_FRACTION or median_residual > _MAX_CHROMA_RESIDUAL)
