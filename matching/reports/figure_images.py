"""Rendering of a report figure's three images: PM, AM, and their overlay."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont
from PIL.Image import Image as PilImage

from matching.engine.types.geometry import (
    Array,
    Image,
    Points,
    Size,
    Transform,
    compute_resize_transform,
    get_size,
    transform_points,
)
from matching.reports.contents import ImagePairEntry
from matching.reports.overlay import SIDE_COLOURS, Side

MAX_SIDE_PX = 1100  # more than 150 dpi at the width of a page
_MARGIN_FRACTION = 0.08
_MIN_VIEWPORT_SIDE_PX = 8
_MIN_WARP_SCALE = 0.7  # warping aliases below this scale, so the image is downsampled first
_NEGATIVE_CORRELATION = -0.5  # below this, one image is treated as a negative of the other
_AM_TINT = np.array([0.0, 0.45, 1.0])  # RGB; the PM tint is its complement, so equal intensities sum to grey


@dataclass(frozen=True)
class FigureInput:
    """One radiograph of a figure."""

    image: Image
    polylines: Sequence[Points] = ()  # contours of teeth and restorations, or vessel centrelines


@dataclass(frozen=True)
class FigureImages:
    """The RGB images of one figure."""

    pm: PilImage
    am: PilImage
    overlay: PilImage | None  # None if the pair is not aligned


def render_figure_images(pair: ImagePairEntry, pm: FigureInput, am: FigureInput) -> FigureImages:
    """Render the whole PM radiograph as received, the part of the AM radiograph that it covers, and their overlay."""
    pm_points = np.array([point["pm"] for point in pair["points"]]).reshape(-1, 2)
    am_points = np.array([point["am"] for point in pair["points"]]).reshape(-1, 2)
    labels = [point["label"] for point in pair["points"]]
    pm_to_am = None if pair["transform"] is None else np.array(pair["transform"])

    pm_corners = _get_corner_pixels(pm.image)
    pm_to_canvas, pm_canvas_size = _compute_viewport(pm_corners, pm.image)
    pm_output = _convert_to_pil(_warp_image(pm.image, pm_to_canvas, pm_canvas_size))
    _draw_point_markers(pm_output, transform_points(pm_points, pm_to_canvas), labels, Side.PM)

    footprint = _get_corner_pixels(am.image) if pm_to_am is None else transform_points(pm_corners, pm_to_am)
    am_to_canvas, am_canvas_size = _compute_viewport(np.vstack([footprint, am_points]), am.image)
    am_crop = _warp_image(am.image, am_to_canvas, am_canvas_size)
    am_output = _convert_to_pil(am_crop)
    _draw_point_markers(am_output, transform_points(am_points, am_to_canvas), labels, Side.AM)

    overlay = None if pm_to_am is None else _render_overlay(pm, am_crop, am_to_canvas @ pm_to_am)
    return FigureImages(pm_output, am_output, overlay)


def _get_corner_pixels(image: Image) -> Points:
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (np.array(get_size(image)) - 1.0)


def _compute_viewport(points: Points, image: Image) -> tuple[Transform, Size]:
    """Return the image-to-canvas transform and the canvas size that show `points` with a margin."""
    margin = _MARGIN_FRACTION * np.ptp(points, axis=0).max()
    image_size = np.array(get_size(image), float)
    top_left = np.maximum(points.min(axis=0) - margin, 0)
    bottom_right = np.minimum(points.max(axis=0) + margin + 1, image_size)
    if (bottom_right - top_left < _MIN_VIEWPORT_SIDE_PX).any():
        top_left = np.zeros(2)
        bottom_right = image_size
    extent = bottom_right - top_left
    scale = MAX_SIDE_PX / extent.max()
    width, height = np.maximum(np.round(extent * scale), 1).astype(int).tolist()
    offset_x, offset_y = (0.5 - top_left) * scale - 0.5
    return np.array([[scale, 0, offset_x], [0, scale, offset_y], [0, 0, 1]]), (width, height)


def _warp_image(image: Image, transform: Transform, size: Size, fill_value: float | None = None) -> Array:
    """Resample `image` onto a canvas of `size`. If `fill_value` is None, the border pixels are replicated."""
    scale = np.sqrt(abs(np.linalg.det(transform[:2, :2])))
    if scale < _MIN_WARP_SCALE:
        reduced_size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
        transform = transform @ compute_resize_transform(reduced_size, get_size(image))
        image = cv2.resize(image, reduced_size, interpolation=cv2.INTER_AREA)
    border_mode = cv2.BORDER_REPLICATE if fill_value is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, transform[:2], size, borderMode=border_mode, borderValue=fill_value or 0)


def _convert_to_pil(unit_values: Array) -> PilImage:
    return PIL.Image.fromarray(np.round(255 * np.clip(unit_values, 0, 1)).astype(np.uint8)).convert("RGB")


def _render_overlay(pm: FigureInput, am_crop: Array, pm_to_canvas: Transform) -> PilImage:
    """Blend the warped PM image and `am_crop` in complementary tints, and draw the PM polylines."""
    warped_pm = _warp_image(pm.image, pm_to_canvas, get_size(am_crop), fill_value=np.nan)
    overlap = ~np.isnan(warped_pm)
    if overlap.any() and warped_pm[overlap].std() > 0:
        warped_pm[overlap] = _match_intensity(warped_pm[overlap], am_crop[overlap])
    warped_pm[~overlap] = am_crop[~overlap]
    overlay = _convert_to_pil(am_crop[..., None] * _AM_TINT + warped_pm[..., None] * (1 - _AM_TINT))
    draw = ImageDraw.Draw(overlay)
    for polyline in pm.polylines:
        coordinates = transform_points(polyline, pm_to_canvas).ravel().tolist()
        draw.line(coordinates, SIDE_COLOURS[Side.PM], width=3, joint="curve")
    return overlay


def _match_intensity(values: Array, reference: Array) -> Array:
    """Return `values` with the mean, standard deviation and polarity of `reference`, which differ between exposures."""
    centred_values = values - values.mean()
    centred_reference = reference - reference.mean()
    covariance = (centred_values * centred_reference).mean()
    if covariance < _NEGATIVE_CORRELATION * centred_values.std() * centred_reference.std():
        centred_values = -centred_values
    matched_values: Array = centred_values * centred_reference.std() / centred_values.std() + reference.mean()
    return matched_values


def _draw_point_markers(image: PilImage, points: Points, labels: Iterable[str], side: Side) -> None:
    """Draw a labelled circle around each of `points` on `image`."""
    draw = ImageDraw.Draw(image)
    colour = ImageColor.getrgb(SIDE_COLOURS[side])
    radius = min(image.size) / 26
    font = ImageFont.load_default(max(2.2 * radius, 1))
    for (x, y), label in zip(points.tolist(), labels, strict=True):
        draw.circle((x, y), radius + 3, outline="black", width=12)
        draw.circle((x, y), radius, outline=colour, width=6)
        fits_on_right = x < image.width - 5 * radius
        label_x = x + radius * (2.6 if fits_on_right else -2.6)
        label_y = max(y - radius, 1.2 * radius)
        draw.text((label_x, label_y), label, colour, font, anchor="mm", stroke_width=6, stroke_fill="black")
