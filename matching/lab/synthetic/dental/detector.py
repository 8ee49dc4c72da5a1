"""The detector model: blur, scatter, photon noise and vendor post-processing."""

import cv2
import numpy as np

from matching.engine.types.geometry import Image, get_size


def simulate_detector(attenuation: Image, pixels_per_mm: float, rng: np.random.Generator, *, panoramic: bool) -> Image:
    """Convert an `attenuation` map to a float32 radiograph of the same shape with values in [0, 1]."""
    blur_sigma_mm = rng.uniform(0.13, 0.24) if panoramic else rng.uniform(0.04, 0.1)
    transmitted = cv2.GaussianBlur(np.exp(-attenuation), (0, 0), blur_sigma_mm * pixels_per_mm)
    transmitted += np.float32(rng.uniform(0.03, 0.06))  # scatter, which is why metal is evenly white

    photons_per_pixel = rng.uniform(2e5, 9e5) / pixels_per_mm**2 * (0.4 if panoramic else 1.0)
    noise = cv2.GaussianBlur(rng.standard_normal(attenuation.shape, np.float32), (3, 3), 0.55)
    signal = -np.log(transmitted) + noise / np.sqrt(transmitted * np.float32(photons_per_pixel / 4))

    local_mean = cv2.GaussianBlur(signal, (0, 0), (1.2 if panoramic else 0.35) * pixels_per_mm)
    signal += np.float32(rng.uniform(0, 0.9)) * np.clip(signal - local_mean, -0.12, 0.12)  # capped, to limit haloes
    shading = cv2.resize(
        rng.normal(0, 0.03, (3, 3)).astype(np.float32), get_size(signal), interpolation=cv2.INTER_CUBIC
    )

    black_level, white_level = (
        rng.uniform((-0.14, 1.7), (0.1, 2.25)) if panoramic else rng.uniform((-0.14, 1.6), (0.04, 2.3))
    )
    level = np.maximum(signal + shading - np.float32(black_level), 0) / np.float32(white_level - black_level)
    shoulder = np.float32(rng.uniform(0.9, 1.5))  # highlights roll off, as on film
    image: Image = np.minimum(np.tanh(shoulder * level) / np.tanh(shoulder * np.float32(1.15)), 1)
    return image
