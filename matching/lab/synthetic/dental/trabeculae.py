"""Trabecular bone texture: layers at several depths, which show parallax as the beam angle changes."""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from matching.engine.types.geometry import Array, Image, compute_resize_transform, transform_points
from matching.lab.synthetic.dental.beam import Beam
from matching.lab.synthetic.dental.person import RandomStream

_DEPTHS, _WEIGHTS = (-2.6, 0.0, 2.6), (0.52, 0.68, 0.52)
_TILE_SIZE_PX, _TILE_PIXELS_PER_MM = 1024, 9
_GRID_MM = 1.5  # rays are traced this far apart, and interpolated between


def render_trabeculae(seed: int, beam: Beam) -> Image:
    """Return a texture of about unit standard deviation."""
    texture = np.zeros(beam.size[::-1], np.float32)
    for _, layer in generate_trabecular_layers(seed, beam):
        texture += layer
    return texture


def generate_trabecular_layers(seed: int, beam: Beam) -> Iterator[tuple[float, Array]]:
    """Yield each layer's buccal depth in mm and its texture. Layers sample one tile, rotated and warped by `seed`."""
    rng = RandomStream.TRABECULAE.create_rng(seed)
    coarseness = rng.uniform(0.85, 1.25)
    columns, rows = (round(side / beam.pixels_per_mm / _GRID_MM) + 1 for side in beam.size)
    nodes = np.stack(np.meshgrid(np.arange(-1, columns + 1.0), np.arange(-1, rows + 1.0)), axis=-1)
    to_pixels = compute_resize_transform((columns, rows), beam.size)
    from_nodes = (to_pixels @ [[1, 0, -1], [0, 1, -1], [0, 0, 1]])[:2]
    tile = _build_tile(max(round(_TILE_PIXELS_PER_MM / beam.pixels_per_mm), 1))

    def interpolate_nodes(node_values: Array) -> Array:
        return cv2.warpAffine(node_values.reshape(nodes.shape[:2]).astype(np.float32), from_nodes, beam.size)

    for depth, weight in zip(_DEPTHS, _WEIGHTS, strict=True):
        points, _ = beam.back_project(transform_points(nodes.reshape(-1, 2), to_pixels), depth)
        u, v = _map_to_tile(points[:, :2] / coarseness, rng).T
        layer = cv2.remap(
            tile, interpolate_nodes(u), interpolate_nodes(v), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        yield depth, interpolate_nodes(weight * _compute_contrast(points)) * layer


def _compute_contrast(points: Array) -> Array:
    """Return the contrast at `points`: low in the ramus, and 0 at the occlusal plane where the jaws' layers meet."""
    s, y = np.abs(points[:, :2]).T
    contrast: Array = np.interp(s, (58, 78), (1, 0.45)) * np.interp(y, (2, 5), (0, 1))
    return contrast


def _map_to_tile(points: Array, rng: np.random.Generator) -> Array:
    s, y = points.T
    # The texture is fine in the maxilla; in the mandible it is coarser and elongated along the body.
    warped = np.stack([s * np.where(y < 0, 1.1, 0.74), y], axis=1)
    warped += 0.9 * np.sin(warped @ rng.normal(0, 0.2, (2, 2)) + rng.uniform(0, 2 * np.pi, 2))
    angle = rng.uniform(0, 2 * np.pi)
    rotated = warped @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    tile_coordinates: Array = rotated * _TILE_PIXELS_PER_MM + rng.uniform(0, _TILE_SIZE_PX, 2)
    return tile_coordinates


@cache
def _build_tile(reduction: int) -> Image:
    """Return struts along the zero crossings of band-limited noise, low-passed for subsampling by `reduction`."""
    rng = RandomStream.TRABECULAE.create_rng()
    frequency = np.hypot(np.fft.fftfreq(_TILE_SIZE_PX)[:, None], np.fft.rfftfreq(_TILE_SIZE_PX)) * _TILE_PIXELS_PER_MM

    def sample_band_noise(wavelength: float) -> Array:
        band = frequency * np.exp(-((frequency * wavelength) ** 2))
        field: Array = np.fft.irfft2(band * np.exp(2j * np.pi * rng.random(frequency.shape)))
        field /= field.std()
        return field

    struts = np.exp(-((sample_band_noise(2.9) / 0.55) ** 2)) * (1 + 0.45 * sample_band_noise(3))
    tile = struts + 0.12 * sample_band_noise(1) + 0.2 * sample_band_noise(2.5) + 0.15 * sample_band_noise(8)
    tile = ((tile - tile.mean()) / tile.std()).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(tile, (0, 0), 0.36 * reduction), np.float32)
