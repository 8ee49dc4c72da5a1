"""Generated images that are no radiograph: notes, charts, stand-ins for photographs, noise and blanks."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from matching.engine.extraction.view_classifier import THUMBNAIL_SIDE_PX, create_thumbnail
from matching.engine.types.geometry import Array

SIDE = 2 * THUMBNAIL_SIDE_PX


def generate_negative_example(seed: int) -> Array:
    """Return the thumbnail of one such image."""
    rng = np.random.default_rng(seed)
    image = (
        _generate_page,
        _generate_page,
        _generate_scene,
        _generate_scene,
        _generate_scene,
        _generate_noise,
        _generate_gradient,
    )[seed % 7](rng)
    return create_thumbnail(image.clip(0, 1).astype(np.float32))


def _generate_texture(rng: Generator, slope: float) -> Array:
    """Return unit-variance noise whose amplitude spectrum falls as frequency ** -slope."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * rng.uniform(0.4, 2.5), np.fft.rfftfreq(SIDE)) + 1 / SIDE
    texture: Array = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / frequency**slope)
    return np.asarray((texture - texture.mean()) / texture.std())


def _generate_page(rng: Generator) -> Array:
    side = int(rng.integers(SIDE, 3 * SIDE))
    page = np.full((side, side), 255, np.uint8)
    size, margin = rng.uniform(0.3, 1.2), int(rng.uniform(0.02, 0.2) * side)
    letters = list(string.ascii_letters + string.digits + " " * 14)
    for y in range(margin, int(side * rng.uniform(0.25, 1)), int(size * rng.uniform(28, 70))):
        line = "".join(rng.choice(letters, int(rng.uniform(0.2, 1) * side / size / 16)))
        cv2.putText(page, line, (margin, y), int(rng.integers(8)), size, (0,), 1, cv2.LINE_AA)
    for _ in range(rng.choice([0, 0, 3, 20])):
        first, second = rng.integers(side, size=(2, 2)).tolist()
        (cv2.rectangle if rng.random() < 0.7 else cv2.line)(page, first, second, (int(rng.integers(160)),), 2)
    ink = cv2.resize(page, (SIDE, SIDE), interpolation=cv2.INTER_AREA) / 255
    return np.asarray(ink * (0.9 + rng.choice([0, 0.05]) * _generate_texture(rng, 2.5)))


def _generate_scene(rng: Generator) -> Array:
    """Return opaque shapes that occlude one another, which distinguishes a photograph from a radiograph."""
    textures = [_generate_texture(rng, rng.uniform(0.5, 2.5)) for _ in range(3)]
    scene = rng.random() + 0.1 * textures[0]
    for _ in range(int(np.exp(rng.uniform(1, 4.5)))):
        mask = np.zeros((SIDE, SIDE), np.uint8)
        centre, radius = rng.uniform(0, SIDE, 2), SIDE * np.exp(rng.uniform(-3.7, -0.9))
        if rng.random() < 0.5:
            box = (centre.tolist(), (radius * rng.uniform(0.1, 3, 2)).tolist(), rng.uniform(0, 180))
            cv2.ellipse(mask, box, (1,), -1)
        else:
            cv2.fillPoly(mask, [(centre + radius * rng.normal(size=(rng.integers(3, 7), 2))).astype(int)], (1,))
        surface = rng.random() + rng.uniform(0, 0.15) * textures[rng.integers(3)]
        scene = np.where(mask, surface, scene)
    return cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.3, 1.6))


def _generate_noise(rng: Generator) -> Array:
    return rng.uniform(0.3, 0.7) + rng.uniform(0.02, 0.4) * _generate_texture(rng, rng.choice([0, 0, 0.5, 1, 1.5]))


def _generate_gradient(rng: Generator) -> Array:
    ramp = np.linspace(-0.5, 0.5, SIDE)
    x_slope, y_slope = rng.uniform(-1, 1, 2) * (rng.random(2) < 0.5)
    return np.asarray(rng.random() + x_slope * ramp + y_slope * ramp[:, None])
