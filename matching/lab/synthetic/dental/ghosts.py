"""Panoramic artefacts: soft tissue, airways and ghost images of structures outside the focal trough."""

from collections.abc import Iterator

import numpy as np

from matching.engine.types.geometry import Array
from matching.lab.synthetic.dental.landmarks import Landmarks, LandmarkSampler
from matching.lab.synthetic.dental.shapes import BLUR_DIFFUSE_MM, BLUR_HAZY_MM, BLUR_SOFT_MM, Shape


def generate_ghost_shapes(seed: int, rng: np.random.Generator) -> Iterator[Shape]:
    """Yield the artefacts of one exposure. They depend on head and tongue pose, which is sampled from `rng`."""
    spine, contralateral_ramus, tongue, lips = rng.uniform((0.08, 0.06, 0.02, 0), (0.3, 0.2, 0.2, 0.1))
    ghost_edge, hyoid, neck, tongue_top = rng.normal((19, 42, 121, -23), (4, 3, 5, 2))
    sampler = LandmarkSampler(seed, 1, rng)

    def sample_symmetric_curve(half_landmarks: Landmarks) -> Array:
        return sampler.sample_curve([*((-s, y) for s, y in half_landmarks[::-1]), *half_landmarks], closed=True)

    yield Shape(
        sample_symmetric_curve(((20, 45), (50, 41), (85, 40), (150, 48), (170, -120), (20, -120))), 0.2, BLUR_DIFFUSE_MM
    )  # skin
    yield Shape(
        sample_symmetric_curve(((15, -27), (55, -24), (80, -28), (90, -60), (80, -120))), 0.15, BLUR_DIFFUSE_MM
    )  # deep soft tissue
    yield Shape(sample_symmetric_curve(((6, -100), (8, -30), (12, 10), (21, 35), (22, 90))), spine, BLUR_DIFFUSE_MM)
    dome = ((15, tongue_top), (45, tongue_top + 3), (72, -14), (88, 0), (92, 25), (80, 36), (30, 36))
    yield Shape(sample_symmetric_curve(dome), tongue, BLUR_SOFT_MM)
    yield Shape(sample_symmetric_curve(((14, -3), (32, 1), (14, 5))), -lips, BLUR_HAZY_MM)
    yield Shape(
        sample_symmetric_curve(((8, 46), (19, 46), (20, 52), (20, 80))), rng.uniform(0, 0.25), BLUR_HAZY_MM
    )  # chin rest
    for y in rng.normal((-18, 8, 24, 40), 2.5):
        yield Shape(sampler.sample_ellipse(0, y, 14, 2), -spine * 0.35, BLUR_HAZY_MM)  # the discs of the spine's ghost

    for side in (-1, 1):
        sampler = LandmarkSampler(seed, side, rng)
        ghost = (
            (45, -25),
            (30, ghost_edge - 2),
            (60, ghost_edge + 1),
            (100, ghost_edge + 4),
            (160, ghost_edge + 6),
            (160, -30),
        )
        yield Shape(sampler.sample_curve(ghost, jitter_mm=1.5, closed=True), contralateral_ramus * 0.6, BLUR_HAZY_MM)
        yield Shape(sampler.sample_ellipse(105, -5, 50, 22), contralateral_ramus * 0.5, BLUR_DIFFUSE_MM)
        yield Shape(
            sampler.sample_curve(((64, -21), (78, -19), (90, -8), (94, 4))), 0.08, BLUR_HAZY_MM, 6, fades=True
        )  # soft palate
        pharynx = sampler.sample_curve(((68, -30), (88, -25), (100, -8), (98, 25), (96, 70)))
        yield Shape(pharynx, -0.13, BLUR_HAZY_MM, 7, fades=True)
        horn = ((70, hyoid + 6), (72, hyoid - 3), (82, hyoid), (104, hyoid - 3), (104, hyoid), (82, hyoid + 4))
        yield Shape(sampler.sample_curve(horn, closed=True), 0.17, BLUR_HAZY_MM)
        yield Shape(sampler.sample_ellipse(115, -18, 6, 10), 0.1, BLUR_HAZY_MM)  # ear lobe
        yield Shape(
            sampler.sample_curve(((114, -34), (110, -20), (106, -6))), 0.1, BLUR_SOFT_MM, 1.5, fades=True
        )  # styloid process
        for y in range(-12, 70, 17):
            yield Shape(sampler.sample_ellipse(neck - y * 0.08, y, 8, 7.5), 0.14, BLUR_HAZY_MM)  # a vertebra
