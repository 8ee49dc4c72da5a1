"""Encodes radiographs for the browser: JPEG thumbnails, JPEG display images and 16-bit samples."""

import io
import math

import numpy as np
from django.core.cache import cache
from PIL import Image, ImageDraw

from matching.engine.types.geometry import Array, Frames, compute_resize_transform, transform_points
from matching.engine.types.orientation import Orientation
from matching.models import Radiograph
from matching.readers.images.parsed_file import Film
from matching.readers.images.tones import MAX_UINT16
from matching.reports.overlay import SIDE_COLOURS, Side
from matching.services.storage import pixel_data

THUMBNAIL_SIDE_PX = 400
DISPLAY_SIDE_PX = 2000
JPEG_QUALITY = 92
# Limits on browser memory. Only very large scans and very long cine runs are downsampled to meet them.
MAX_SAMPLE_COUNT = 80_000_000
MAX_SIDE_PX = 8192


def render_thumbnail(radiograph: Radiograph, *, outlined: bool) -> bytes:
    """Return a JPEG of at most THUMBNAIL_SIDE_PX per side, in the current orientation, with outlines if `outlined`.

    The result is cached on the server, because list pages request it repeatedly and browsers may not cache it.
    """
    cache_key = f"thumbnail:{radiograph.uuid}:{radiograph.version}:{radiograph.analysis_id}:{outlined}"
    content: bytes | None = cache.get(cache_key)
    if content is not None:
        return content
    frame_index = radiograph.representative_frame
    image = _render_frame(radiograph, radiograph.orientation, frame_index, THUMBNAIL_SIDE_PX)
    if outlined and radiograph.analysis:
        image = image.convert("RGB")
        to_thumbnail = compute_resize_transform(radiograph.size, image.size)
        draw = ImageDraw.Draw(image)
        colour = SIDE_COLOURS[Side(radiograph.owner.side)]
        for polyline in radiograph.analysis.get_polylines(frame_index):
            draw.line(transform_points(polyline, to_thumbnail).ravel().tolist(), colour, width=2)
    content = _encode_jpeg(image)
    cache.set(cache_key, content)
    return content


def render_display_image(radiograph: Radiograph, orientation: Orientation, frame_index: int) -> bytes:
    """Return one frame in `orientation`, as a JPEG of at most DISPLAY_SIDE_PX per side, or a whole photograph."""
    max_side_px = max(radiograph.size) if radiograph.is_photograph else DISPLAY_SIDE_PX
    return _encode_jpeg(_render_frame(radiograph, orientation, frame_index, max_side_px))


def render_page(pixels: Array, turn_count: int = 0) -> bytes:
    """Return a decoded page, after `turn_count` clockwise quarter turns, as a JPEG of at most DISPLAY_SIDE_PX."""
    frame = np.rot90(Film(pixels).middle_frame, -turn_count)
    image = Image.fromarray(np.rint(frame * 255).astype(np.uint8))
    image.thumbnail((DISPLAY_SIDE_PX, DISPLAY_SIDE_PX))
    return _encode_jpeg(image)


def encode_samples(radiograph: Radiograph, orientation: Orientation) -> bytes:
    """Return all frames in `orientation` as little-endian uint16: frame count, height, width, then the samples."""
    frames = _load_oriented_frames(radiograph, orientation)
    sample_count_factor = math.sqrt(frames.size / MAX_SAMPLE_COUNT)
    side_factor = max(frames.shape[1:]) / MAX_SIDE_PX
    downsampling_factor = math.ceil(max(sample_count_factor, side_factor))
    if downsampling_factor > 1:
        frames = np.stack([np.asarray(Image.fromarray(frame).reduce(downsampling_factor)) for frame in frames])
    header = np.array(frames.shape, "<u2")
    samples = np.rint(frames * MAX_UINT16).astype("<u2")
    return header.tobytes() + samples.tobytes()


def _load_oriented_frames(radiograph: Radiograph, orientation: Orientation, frame_slice: slice = slice(None)) -> Frames:
    """Return the frames in `orientation`, which is relative to the file as received."""
    orientation_change = radiograph.orientation.get_inverse().compose_with(orientation)
    return orientation_change.apply(pixel_data.load_frames(radiograph, frame_slice))


def _render_frame(radiograph: Radiograph, orientation: Orientation, frame_index: int, max_side_px: int) -> Image.Image:
    if radiograph.is_photograph:
        image = Image.fromarray(pixel_data.load_photograph(radiograph, orientation))
    else:
        (frame,) = _load_oriented_frames(radiograph, orientation, slice(frame_index, frame_index + 1))
        image = Image.fromarray(np.rint(frame * 255).astype(np.uint8))
    image.thumbnail((max_side_px, max_side_px))
    return image


def _encode_jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()
