"""Shapes of the facial skeleton: maxillary sinus, zygoma, palate, nose and skull base."""

from collections.abc import Iterator

from matching.engine.types.geometry import Array
from matching.lab.synthetic.dental.landmarks import LandmarkSampler
from matching.lab.synthetic.dental.shapes import BLUR_DIFFUSE_MM, BLUR_HAZY_MM, BLUR_SHARP_MM, BLUR_SOFT_MM, Shape


def build_face_shapes(sampler: LandmarkSampler, sinus_wall: Array) -> list[Shape]:
    return [
        *_generate_sinus_and_cheek(sampler, sinus_wall),
        *_generate_midface(sampler),
        *_generate_skull_base(sampler),
    ]


def _generate_sinus_and_cheek(sampler: LandmarkSampler, wall: Array) -> Iterator[Shape]:
    yield Shape(wall, 0.09, BLUR_SHARP_MM, 0.4, fades=True)
    yield Shape(wall, 0.12, BLUR_SOFT_MM, 0.9, fades=True)
    s = sampler.rng.uniform(32, 52)
    yield Shape(
        sampler.sample_curve(((s, -20), (s + 1, -25), (s - 1, -32)), 2, jitter_mm=1.2),
        sampler.rng.uniform(0, 0.08),
        BLUR_SOFT_MM,
        0.6,
    )
    zygomatic_process = sampler.sample_curve(((48, -50), (47, -34), (50, -26), (56, -28), (59, -38)), 11, jitter_mm=1.1)
    yield Shape(zygomatic_process, 0.22, BLUR_SOFT_MM, 1.1, fades=True)
    cheekbone = ((50, -28), (62, -30), (78, -38), (92, -42), (101, -48), (96, -53), (76, -49), (62, -56), (49, -52))
    yield Shape(sampler.sample_curve(cheekbone, 12, closed=True), 0.13, BLUR_HAZY_MM)


def _generate_midface(sampler: LandmarkSampler) -> Iterator[Shape]:
    palate = sampler.sample_curve(((0, -30), (12, -30), (30, -27), (50, -22), (68, -19)), -8)
    yield Shape(palate, 0.3, BLUR_SOFT_MM, 1.4, fades=True)
    yield Shape(palate - (0, 3, 0), 0.22, BLUR_HAZY_MM, 2.5, fades=True)
    yield Shape(
        sampler.sample_curve(((0, -28), (1, -45), (0.3, -75)), jitter_mm=6), 0.1, BLUR_HAZY_MM, 1.5
    )  # nasal septum
    yield Shape(
        sampler.sample_curve(((0, -28), (7, -28), (15, -31), (18, -44), (13, -62))), 0.12, BLUR_SOFT_MM, 1, fades=True
    )  # aperture
    yield Shape(
        sampler.sample_curve(((5, -33), (3.5, -42), (4, -52), (3, -68))), -0.16, BLUR_HAZY_MM, 2.5, fades=True
    )  # nasal airway
    yield Shape(sampler.sample_ellipse(22, -38, 17, 4), 0.11, BLUR_HAZY_MM)  # inferior concha
    yield Shape(sampler.sample_ellipse(13, -52, 7, 4), 0.1, BLUR_HAZY_MM)
    yield Shape(sampler.sample_ellipse(40, -66, 20, 17), 0.16, BLUR_SOFT_MM, 1.2, fades=True)  # orbit
    yield Shape(sampler.sample_ellipse(0, -19, 1.5, 3.5, -4), -0.04, BLUR_SOFT_MM)  # incisive canal
    yield Shape(sampler.sample_curve(((0, -12), (0, -20), (0, -29))), -0.04, BLUR_SHARP_MM, 0.3)  # median suture
    yield Shape(
        sampler.sample_curve(((71, -16), (76, -20), (80, -34), (72, -48), (70, -34)), closed=True), 0.08, BLUR_SOFT_MM
    )
    yield Shape(sampler.sample_ellipse(74, -32, 7, 16), 0.12, BLUR_DIFFUSE_MM)  # pterygoid muscles
    yield from _generate_thin_walls(sampler, (8, -66), (70, -33), slope=0, count=18)


def _generate_skull_base(sampler: LandmarkSampler) -> Iterator[Shape]:
    fossa = ((68, -50), (84, -45), (93, -39), (98, -45), (106, -47), (113, -40), (124, -34))
    yield Shape(sampler.sample_curve(fossa), 0.2, BLUR_SOFT_MM, 1.5, fades=True)
    yield Shape(sampler.sample_curve((*fossa, (135, -80), (70, -90)), closed=True), 0.3, BLUR_HAZY_MM)
    yield from _generate_thin_walls(sampler, (72, -62), (118, -44), slope=0.3, count=10)


def _generate_thin_walls(
    sampler: LandmarkSampler, low: tuple[float, float], high: tuple[float, float], *, slope: float, count: int
) -> Iterator[Shape]:
    """Yield `count` small bony plates and air cells, elongated horizontally as on a panoramic radiograph."""
    for s, y in sampler.rng.uniform(low, high, (count, 2)):
        half_length, wall_slope, attenuation = sampler.rng.normal((11, slope, 0.03), (3, 0.3, 0.16))
        wall = sampler.sample_curve(
            ((s - half_length, y - half_length * wall_slope), (s, y), (s + half_length, y + half_length * wall_slope)),
            jitter_mm=1.5,
        )
        yield Shape(
            wall,
            attenuation,
            BLUR_SOFT_MM if 0.05 < attenuation < 0.2 else BLUR_HAZY_MM,
            sampler.rng.uniform(0.8, 3.2),
            fades=True,
        )
