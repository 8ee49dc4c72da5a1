"""Blurred polygons and polylines in jaw space, which model all anatomy other than teeth."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from matching.engine.types.geometry import Array, Image, compute_resize_transform, transform_points
from matching.lab.synthetic.dental.beam import Beam

BLUR_SHARP_MM, BLUR_SOFT_MM, BLUR_HAZY_MM, BLUR_DIFFUSE_MM = 0.25, 0.55, 1.3, 3.5  # sigmas
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Shape:
    points: Array  # (count, 3)
    attenuation: float  # negative for a cavity
    blur: float
    width: float | None = None  # of a ridge along the points; None fills them
    lower: bool = False  # moves with the lower jaw
    fades: bool = False  # intensity varies along the ridge, like thin bone at a varying angle to the beam


def render_shapes(shapes: Iterable[Shape], beam: Beam) -> Image:
    """Return the summed attenuation of `shapes`. For speed, each blur level is drawn at its minimum resolution."""
    layers: dict[float, _Layer] = {}
    for shape in shapes:
        if shape.blur not in layers:
            layers[shape.blur] = _Layer(beam, shape.blur)
        layers[shape.blur].draw(shape)
    total = np.zeros(beam.size[::-1], np.float32)
    for layer in layers.values():
        total += layer.render_blurred()
    return total


def _compute_ridge_intensities(points: Array) -> list[float]:
    """Return an intensity in [0, 255] per point. It depends on position only, so gaps repeat across exposures."""
    s, y = points[:, 0], points[:, 1]
    distance_to_end = np.minimum(np.arange(len(points)), np.arange(len(points))[::-1]) + 8 * (np.abs(s) < 8)
    intensities: list[float] = (np.minimum(distance_to_end / 7, 1) * (190 + 65 * np.sin(0.23 * s + 0.41 * y))).tolist()
    return intensities


class _Layer:
    """An accumulation buffer for all shapes with the same blur."""

    def __init__(self, beam: Beam, blur: float) -> None:
        self._beam, self._blur = beam, blur
        self._pixels_per_mm = min(beam.pixels_per_mm, 1.8 / blur)
        width, height = (max(round(side * self._pixels_per_mm / beam.pixels_per_mm), 1) for side in beam.size)
        self._to_layer = compute_resize_transform(beam.size, (width, height))
        self._sum = np.zeros((height, width), np.float32)

    def draw(self, shape: Shape) -> None:
        points = transform_points(self._beam.project(shape.points, lower=shape.lower), self._to_layer)
        thickness = max(round((shape.width or 0) * self._pixels_per_mm), 1)
        left, top = np.maximum(points.min(axis=0) - thickness - 1, 0).astype(int)
        right, bottom = np.maximum(points.max(axis=0) + thickness + 2, 0).astype(int)
        window = self._sum[top:bottom, left:right]
        if window.size == 0:
            return
        mask = np.zeros(window.shape, np.uint8)
        path = [np.round((points - (left, top)) * 2**_SUBPIXEL_BITS).astype(np.int32)]
        if shape.width is None:
            cv2.fillPoly(mask, path, 255, cv2.LINE_AA, _SUBPIXEL_BITS)
        elif shape.fades:
            for endpoints, intensity in zip(
                pairwise(path[0].tolist()), _compute_ridge_intensities(shape.points), strict=False
            ):
                cv2.line(mask, *endpoints, intensity, thickness, cv2.LINE_8, _SUBPIXEL_BITS)
        else:
            cv2.polylines(mask, path, False, 255, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        window += mask * np.float32(shape.attenuation / 255)

    def render_blurred(self) -> Array:
        smooth = cv2.GaussianBlur(self._sum, (0, 0), self._blur * self._pixels_per_mm)
        return cv2.resize(smooth, self._beam.size)
