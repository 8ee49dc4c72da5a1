"""Digitally reconstructed radiographs: line integrals through the slab of a scan that holds the jaws."""

import cv2
import numpy as np

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.sampling import sample_rays
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image, Size
from matching.engine.types.projection import Beam
from matching.engine.types.volume import Arch, Scan

RAYS_PER_MM = 4.0  # finer than any CT resolves
SAMPLE_STEP_MM = 0.5
SAMPLES_PER_LAYER = 4
LAYER_COUNT_BY_VIEW = {View.FILM: 16, View.PANORAMIC: 12}  # slabs of 32 mm and 24 mm, centred on the arch
FADE_MM = 5.0  # over which a slab fades out, so that its faces draw no edge across a bone
MAX_RAYS_PER_BLOCK = 40_000  # bounds the memory of a panoramic
# Densities are 0 at JawModel.background_level and 1 at dense_level. The floor removes the dark streaks of metal, and
# the outline of the air in the mouth, which differs between life and death.
MIN_DENSITY, MAX_DENSITY = -0.15, 6.0
ATTENUATION_PER_MM = 0.09  # at density 1
SCATTER_FRACTION = 0.05
SHARPENING_SIGMA_MM, SHARPENING_GAIN = 0.8, 0.8  # offsets part of the scanner's blur
WINDOW_PERCENTILES = (0.5, 99.8)
MIN_WINDOW_WIDTH = 0.5  # of attenuation; keeps an empty field from being stretched to noise


def project_scan(scan: Scan, beam: Beam) -> Image:
    """Return the radiograph of `scan` for `beam`, at `beam.pixels_per_mm`."""
    return render_layers(project_layers(scan, beam), beam)


def render_layers(layers: Array, beam: Beam) -> Image:
    """Return the radiograph of the `layers` that `project_layers` gave for `beam`."""
    image = _simulate_detector(layers.sum(axis=0))
    resized = cv2.resize(image, get_image_size(beam, beam.pixels_per_mm), interpolation=cv2.INTER_CUBIC)
    return np.asarray(resized.clip(0, 1), np.float32)


def project_layers(scan: Scan, beam: Beam) -> Array:
    """Return the attenuation of each layer of the slab at RAYS_PER_MM, shape (layers, height, width).

    In an open mouth each jaw is projected from its own arch, so the image shows the mouth shut.
    """
    width, height = get_image_size(beam, RAYS_PER_MM)
    offsets = (np.arange(width) - (width - 1) / 2) / RAYS_PER_MM
    heights = beam.height_mm - (np.arange(height) - (height - 1) / 2) / RAYS_PER_MM
    rows_per_block = max(MAX_RAYS_PER_BLOCK // width, 1)
    blocks = []
    for jaw, jaw_heights in ((Jaw.UPPER, heights[heights > 0]), (Jaw.LOWER, heights[heights <= 0])):
        arch = scan.jaw_model.get_arch(jaw)
        for start in range(0, len(jaw_heights), rows_per_block):
            blocks.append(_integrate_rays(scan, arch, beam, offsets, jaw_heights[start : start + rows_per_block]))
    return np.ascontiguousarray(np.concatenate(blocks).transpose(2, 0, 1))


def get_layer_depths(view: View) -> Array:
    """Return the buccal distance in mm of each layer of `project_layers` from the image plane."""
    layer_count = LAYER_COUNT_BY_VIEW[view]
    return (np.arange(layer_count) - (layer_count - 1) / 2) * SAMPLES_PER_LAYER * SAMPLE_STEP_MM


def get_image_size(beam: Beam, pixels_per_mm: float) -> Size:
    """Return the size in pixels. It is a whole number of rays, so that every resolution covers the same field."""
    width, height = (round(round(side * RAYS_PER_MM) * pixels_per_mm / RAYS_PER_MM) for side in beam.size_mm)
    return width, height


def interpolate_angles(degrees: tuple[float, ...], fractions: Array) -> Array:
    """Return a beam's angles in degrees at `fractions` of the image's width."""
    angles: Array = np.interp(fractions, np.linspace(0, 1, len(degrees)), degrees)
    return angles


def _simulate_detector(attenuation: Array) -> Image:
    """Return the image of a detector behind `attenuation`, windowed to its own range."""
    signal = -np.log(np.exp(-attenuation) + np.float32(SCATTER_FRACTION))
    signal += SHARPENING_GAIN * (signal - cv2.GaussianBlur(signal, (0, 0), SHARPENING_SIGMA_MM * RAYS_PER_MM))
    black, white = np.percentile(signal, WINDOW_PERCENTILES)
    return np.asarray(np.clip((signal - black) / max(white - black, MIN_WINDOW_WIDTH), 0, 1), np.float32)


def _integrate_rays(scan: Scan, arch: Arch, beam: Beam, offsets: Array, heights: Array) -> Array:
    """Return the attenuation by layer at each of `heights` and `offsets`, shape (heights, offsets, layers)."""
    curve = ArchCurve(arch)
    if beam.view == View.PANORAMIC:
        points, tangents, normals = curve.get_frames(beam.position_mm + offsets)
    else:
        centre, tangents, normals = curve.get_frames(beam.position_mm)
        points = centre + offsets[:, None] * tangents
    fractions = np.linspace(0, 1, len(offsets))[:, None]
    superior = np.array([0, 0, 1])
    directions = normals - np.tan(np.radians(interpolate_angles(beam.horizontal_degrees, fractions))) * tangents
    directions += np.tan(np.radians(interpolate_angles(beam.vertical_degrees, fractions))) * superior

    sample_count = LAYER_COUNT_BY_VIEW[beam.view] * SAMPLES_PER_LAYER
    depths = (np.arange(sample_count) - (sample_count - 1) / 2) * SAMPLE_STEP_MM
    origins = points + depths[0] * directions + heights[:, None, None] * superior
    background = scan.jaw_model.background_level
    contrast = scan.jaw_model.dense_level - background
    values = sample_rays(scan.volume, arch.to_patient, origins, directions * SAMPLE_STEP_MM, sample_count, background)
    values -= background
    values.clip(MIN_DENSITY * contrast, MAX_DENSITY * contrast, out=values)

    fades = np.minimum((depths[-1] + SAMPLE_STEP_MM - np.abs(depths)) / FADE_MM, 1)
    is_in_layer = np.arange(sample_count)[:, None] // SAMPLES_PER_LAYER == np.arange(LAYER_COUNT_BY_VIEW[beam.view])
    weights = is_in_layer * fades[:, None] * ATTENUATION_PER_MM * SAMPLE_STEP_MM / contrast
    layers: Array = values @ weights.astype(np.float32)
    return layers
