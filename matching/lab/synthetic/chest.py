"""The background of a synthetic angiogram: lung, ribs, spine, diaphragm and external hardware."""

import cv2
import numpy as np

from matching.engine.types.geometry import Array, Image

SIDE = 320  # drawn at one size and resampled, so that every width below is in one unit


def render_chest(rng: np.random.Generator, side: int = SIDE) -> Image:
    """Return attenuation with zero mean, shape (side, side). The image is proportional to exp(-attenuation)."""
    y, x = np.mgrid[:SIDE, :SIDE].astype(np.float32) / SIDE
    x, y = x + 0.012 * sample_smooth_noise(rng, 90), y + 0.012 * sample_smooth_noise(rng, 90)

    def compute_ellipse_depth(centre: Array, radii: Array) -> Image:
        """Return each pixel's depth inside an ellipse, in frame widths."""
        (across, down), (width, height) = centre.tolist(), radii.tolist()
        return (1 - np.hypot((x - across) / width, (y - down) / height)) * min(width, height)

    heart = _apply_soft_step(
        compute_ellipse_depth(rng.uniform([0.15, 0.5], [0.6, 0.8]), rng.uniform(0.4, 0.65, 2)), rng.uniform(0.01, 0.08)
    )
    dome = _apply_soft_step(
        compute_ellipse_depth(rng.uniform([0, 1], [1, 1.5]), rng.uniform(0.45, 0.8, 2)), rng.uniform(0.004, 0.03)
    )
    lung = (1 - rng.uniform(0.4, 0.9) * heart) * (1 - 0.7 * dome)
    attenuation = rng.uniform(0.1, 0.5) * heart + rng.uniform(0, 0.55) * dome + 0.07 * sample_smooth_noise(rng, 110)
    attenuation += lung * rng.uniform(0.2, 1.3) * _render_lung_markings(rng) + _render_ribs(rng, x, y) * (0.4 + lung)
    attenuation += rng.uniform(0.005, 0.025) * sample_smooth_noise(rng, 22) + rng.uniform(
        0, 0.012
    ) * sample_smooth_noise(rng, 6)
    if rng.random() < 0.6:
        attenuation += _render_spine(rng, x, y)
    if rng.random() < 0.2:  # gas in the stomach
        bubble = compute_ellipse_depth(
            rng.uniform([0.2, 0.7], [0.9, 1]), rng.uniform(0.06, 0.2, 2)
        ) + 0.012 * sample_smooth_noise(rng, 18)
        attenuation -= rng.uniform(0.1, 0.4) * _apply_soft_step(bubble, 0.02)
    attenuation += _render_hardware(rng)
    return cv2.resize(attenuation - attenuation.mean(), (side, side), interpolation=cv2.INTER_CUBIC)


def sample_smooth_noise(rng: np.random.Generator, pitch: float, side: int = SIDE) -> Image:
    """Return smooth noise of about unit variance that changes every `pitch` pixels."""
    knots = int(side / pitch) + 2
    return cv2.resize(rng.standard_normal((knots, knots), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)


def _apply_soft_step(inside: Array, softness: float) -> Array:
    return 0.5 + 0.5 * np.tanh(inside / softness)


def _draw_strokes(lines: list[Array], width: int, blur: float) -> Image:
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    cv2.polylines(canvas, [(16 * line).astype(np.int32) for line in lines], False, (255,), width, cv2.LINE_AA, 4)
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), blur)


def _sample_curve(rng: np.random.Generator, start: Array, heading: float, length: float, curvature_std: float) -> Array:
    headings = heading + np.cumsum(rng.normal(0, curvature_std) + rng.normal(0, curvature_std, 16))
    return start + np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) * length / 16


def _render_lung_markings(rng: np.random.Generator) -> Image:
    """Return mottle, and the unfilled pulmonary vessels around the hilum, which resemble arteries."""
    attenuation = 0.03 * sample_smooth_noise(rng, rng.uniform(7, 14)) + 0.022 * sample_smooth_noise(
        rng, rng.uniform(3.5, 6)
    )
    attenuation -= 0.035 * np.abs(sample_smooth_noise(rng, rng.uniform(8, 20)))
    hilum = rng.uniform(0, SIDE, 2) * [1, 0.4]
    for width, count in ((1, 50), (3, 25), (6, 8)):
        starts = rng.uniform(0, SIDE, (count, 2))
        headings = np.arctan2(*(starts - hilum).T[::-1]) + rng.normal(0, 0.5, count)
        lines = [
            _sample_curve(rng, start, heading, rng.uniform(10, 70), 0.08) for start, heading in zip(starts, headings)
        ]
        attenuation += (
            rng.uniform(0.02, 0.08)
            * _draw_strokes(lines, width, 0.9 + 0.25 * width)
            * np.abs(sample_smooth_noise(rng, 25))
        )
    return attenuation


def _render_ribs(rng: np.random.Generator, x: Image, y: Image) -> Image:
    """Return two crossing sets of ribs, each a band with a thin dense rim."""
    attenuation = np.zeros_like(x)
    for _ in range(2):
        tilt = rng.normal(0, 0.7)
        along, across = (x - 0.5) * np.cos(tilt).item(), y * np.cos(tilt).item() - x * np.sin(tilt).item()
        along += (y - 0.5) * np.sin(tilt).item()
        period = rng.uniform(0.14, 0.28)
        phase = (across + rng.normal(0, 0.5) * along**2) / period + rng.random()
        inside = (rng.uniform(0.17, 0.3) - np.abs(phase - np.floor(phase) - 0.5)) * period
        rim = np.exp(-np.minimum((inside / rng.uniform(0.004, 0.011)) ** 2, 30))
        body = rng.uniform(0, 0.1) * _apply_soft_step(inside, 0.008) + rng.uniform(0, 0.07) * rim
        attenuation += body * np.clip(0.6 + 0.5 * sample_smooth_noise(rng, 120), 0, None)
    return attenuation


def _render_spine(rng: np.random.Generator, x: Image, y: Image) -> Image:
    across = np.abs(x - rng.uniform(0.05, 0.95) - rng.normal(0, 0.15) * (y - 0.5))
    level = np.cos((y + 0.006 * sample_smooth_noise(rng, 35)) * rng.uniform(28, 45) + rng.uniform(0, 6))
    inside = rng.uniform(0.1, 0.17) + 0.012 * level - across
    plates = np.exp(-np.minimum(((level - 0.7) / 0.17) ** 2, 30)) - _apply_soft_step(level - 0.85, 0.1)
    detail = (
        plates + 0.5 * sample_smooth_noise(rng, 12) + np.exp(-np.minimum(np.abs(sample_smooth_noise(rng, 30)) * 7, 30))
    )
    return _apply_soft_step(inside, rng.uniform(0.006, 0.04)) * (
        rng.uniform(0.1, 0.5) + rng.uniform(0.01, 0.07) * detail
    )


def _render_hardware(rng: np.random.Generator) -> Image:
    """Return monitor leads, electrodes and marker letters."""
    attenuation = np.zeros((SIDE, SIDE), np.float32)
    if rng.random() < 0.25:
        centre, heading = rng.uniform(0, SIDE, 2), rng.uniform(0, 2 * np.pi)
        lead = [_sample_curve(rng, centre, heading + turn, 450, 0.025) for turn in (0, np.pi)]
        attenuation += rng.uniform(0.05, 0.4) * _draw_strokes(
            [np.vstack([lead[0][::-1], lead[1]])], int(rng.integers(1, 4)), 0.7
        )
    if rng.random() < 0.15:
        angles = np.linspace(0, 2 * np.pi, 24)
        ring = rng.uniform(0, SIDE, 2) + np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(4, 12, 2)
        attenuation += rng.uniform(0.1, 0.5) * _draw_strokes([ring], 2, 0.8)
    if rng.random() < 0.15:
        letter = np.zeros((SIDE, SIDE), np.uint8)
        cv2.putText(letter, str(rng.choice(list("HLRAE7"))), (140, 180), 0, 1.8, (255,), int(rng.integers(5, 11)))
        transform = cv2.getRotationMatrix2D((160, 160), rng.uniform(0, 360), rng.uniform(0.7, 1.3))
        transform[:, 2] += rng.uniform(-140, 140, 2)
        attenuation += rng.uniform(0.3, 1) / 255 * cv2.warpAffine(letter, transform, (SIDE, SIDE)).astype(np.float32)
    return attenuation
