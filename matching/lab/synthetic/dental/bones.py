"""Shapes of the maxilla and mandible, whose alveolar crests depend on which teeth are present."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from matching.engine.types.geometry import Array
from matching.lab.synthetic.dental.arch import get_tooth_pose
from matching.lab.synthetic.dental.curves import sample_spline
from matching.lab.synthetic.dental.face import build_face_shapes
from matching.lab.synthetic.dental.landmarks import LandmarkSampler
from matching.lab.synthetic.dental.person import Person, Presence, RandomStream
from matching.lab.synthetic.dental.shapes import BLUR_DIFFUSE_MM, BLUR_HAZY_MM, BLUR_SHARP_MM, BLUR_SOFT_MM, Shape
from matching.lab.synthetic.dental.tooth_form import sample_dimensions

_MANDIBLE = (  # from the chin, along the lower border and round the ramus
    *((0, 39), (15, 39), (36, 38), (58, 36), (74, 32), (90, 31), (99, 19), (98, 2), (101, -14), (105, -27), (109, -37)),
    *((103, -42), (96, -39), (96, -29), (88, -23), (81, -28), (76, -38), (72, -29), (74, -12), (72, 1), (67, 5)),
)
_TUBEROSITY = ((67, -8), (71, -12), (70, -21), (64, -34), (64, -60), (60, -110), (0, -110))
_SINUS = ((21, -34), (23, -24), (33, -20), (44, -16), (56, -18), (65, -19), (67, -32), (63, -48), (42, -48), (22, -50))
_CANAL = ((87, -8), (83, 6), (74, 18), (60, 25), (44, 28), (32, 29), (28, 26))


@dataclass(frozen=True)
class JawShapes:
    alveolar: list[Shape]  # sums to 1 where there is bone to hold a tooth
    detail: list[Shape]


def build_jaws(person: Person) -> JawShapes:
    """Return the alveolar bone and the finer bone structures of `person`."""
    right, left = _build_half_face(person.seed, -1), _build_half_face(person.seed, 1)
    mandible = np.vstack(
        [
            _sample_alveolar_crest(person, 4),
            right.mandible[::-1],
            left.mandible,
            _sample_alveolar_crest(person, 3)[::-1],
        ]
    )
    maxilla = np.vstack(
        [_sample_alveolar_crest(person, 1), right.maxilla, left.maxilla[::-1], _sample_alveolar_crest(person, 2)[::-1]]
    )
    above_palate = Shape(np.vstack([right.above_palate[::-1], left.above_palate]), -0.72, BLUR_DIFFUSE_MM)
    alveolar = [
        *_generate_plates(mandible, 1),
        *_generate_plates(maxilla, -1),
        above_palate,
        *right.cavities,
        *left.cavities,
    ]
    return JawShapes(alveolar, [*right.detail, *left.detail])


@dataclass(frozen=True)
class _HalfFace:
    """The shapes of one side of the face that do not depend on tooth loss."""

    mandible: Array
    maxilla: Array
    above_palate: Array
    cavities: list[Shape]
    detail: list[Shape]


@lru_cache(maxsize=128)
def _build_half_face(seed: int, side: int) -> _HalfFace:
    sampler = LandmarkSampler(seed, side, RandomStream.BONES.create_rng(seed, 6 + side))
    mandible, sinus = sampler.sample_curve(_MANDIBLE), sampler.sample_curve(_SINUS, jitter_mm=1.7, closed=True)
    sinus[:, 1] += sampler.rng.normal(-1, 1.5)
    thin_ramus = sampler.sample_curve(
        ((76, 14), (90, 20), (95, 0), (98, -22), (88, -20), (76, -32), (77, -8)), closed=True
    )
    cavities = [
        Shape(sinus, -0.2, BLUR_SOFT_MM),
        Shape(sinus - (0, 2, 0), -0.25, BLUR_DIFFUSE_MM),
        Shape(thin_ramus, -0.45, BLUR_DIFFUSE_MM, lower=True),
    ]
    above_palate = sampler.sample_curve(((0, -30), (30, -30), (58, -27), (72, -18), (76, -70), (70, -120), (0, -120)))
    detail = [*_generate_mandible_detail(sampler, mandible), *build_face_shapes(sampler, sinus)]
    return _HalfFace(mandible, sampler.sample_curve(_TUBEROSITY), above_palate, cavities, detail)


def _sample_alveolar_crest(person: Person, quadrant: int) -> Array:
    """Return the crest of `quadrant` from the midline distally: below the cervical lines, resorbed at extractions."""
    rng = RandomStream.BONES.create_rng(person.seed, quadrant, 1)
    recession = 0.7 + RandomStream.BONES.create_rng(person.seed, 9).uniform(0.005, 0.055) * (person.age - 18)
    y_sign = -1 if quadrant <= 2 else 1
    controls = []
    for fdi in range(10 * quadrant + 1, 10 * quadrant + 9):
        size, presence = sample_dimensions(person.seed, fdi), person.teeth[fdi].presence
        level = size.crown + recession * rng.uniform(0.6, 1.3)
        level += rng.uniform(0.8, 2.8) * (presence is Presence.EXTRACTED)
        if fdi % 10 == 8:
            level -= 1.5 if presence is Presence.PRESENT else 3
        s = get_tooth_pose(person, fdi).to_jaw_space(0, 0 if fdi % 10 == 8 else level)[0]
        controls += [(s + np.sign(s) * size.width * fraction, y_sign * level, 0) for fraction in (-0.3, 0.2)]
    return sample_spline([(0, controls[0][1], 0), *controls], 80)


def _generate_plates(outline: Array, y_sign: int) -> Iterator[Shape]:
    """Yield a jaw as three plates. The crest is thin, so the outer two are set back from the teeth."""
    near_crest = np.exp(-((outline[:, 1] / 18) ** 4)) * (np.abs(outline[:, 0]) < 66)
    for depth, setback, fraction, blur in (
        (0, 0, 0.5, BLUR_SHARP_MM),
        (-3.5, 1.2, 0.22, BLUR_SOFT_MM),
        (3.5, 3, 0.28, BLUR_HAZY_MM),
    ):
        plate = outline + np.outer(near_crest, (0, y_sign * setback, 0)) + (0, 0, depth)
        yield Shape(plate, fraction, blur, lower=y_sign > 0)


def _generate_mandible_detail(sampler: LandmarkSampler, outline: Array) -> Iterator[Shape]:
    rng = sampler.rng
    cortex_mm = rng.uniform(2.8, 4)
    border = outline[: len(outline) // 5]
    yield Shape(border - (0, cortex_mm / 2, 0), 0.19, BLUR_SOFT_MM, cortex_mm * 0.7, lower=True, fades=True)
    yield Shape(outline, 0.05, BLUR_SOFT_MM, 0.7, lower=True)
    canal = sampler.sample_curve(_CANAL, -1, jitter_mm=1.1)
    yield Shape(canal, rng.uniform(0.04, 0.08), BLUR_SHARP_MM, 4.0, lower=True, fades=True)
    yield Shape(canal, -rng.uniform(0.08, 0.12), BLUR_SHARP_MM, 2.9, lower=True, fades=True)
    yield Shape(sampler.sample_ellipse(28, 26, 1.8, 1.6, 4), -0.1, BLUR_SOFT_MM, lower=True)  # mental foramen
    oblique_ridge = sampler.sample_curve(((74, -14), (73, 2), (64, 10), (52, 16)), 6)
    yield Shape(oblique_ridge, 0.12, BLUR_HAZY_MM, 2.5, lower=True)
    yield Shape(
        sampler.sample_curve(((70, 10), (58, 17), (42, 22)), -5), 0.07, BLUR_HAZY_MM, 2.5, lower=True
    )  # mylohyoid ridge
    yield Shape(sampler.sample_ellipse(50, 27, 24, 5, -5), -0.11, BLUR_DIFFUSE_MM, lower=True)  # submandibular fossa
    yield Shape(
        sampler.sample_ellipse(58, 14, 22, 7), 0.07, BLUR_DIFFUSE_MM, lower=True
    )  # the body thickens round the molars
    yield Shape(sampler.sample_curve(((0, 31), (8, 33), (18, 36)), 4), 0.09, BLUR_DIFFUSE_MM, 6, lower=True)  # chin
    s, y, radius, random_value = rng.uniform((15, 22, 1.2, 0), (65, 32, 3, 1))
    yield Shape(
        sampler.sample_ellipse(s, y, radius, radius), 0.2 * (random_value < 0.15), BLUR_SOFT_MM, lower=True
    )  # an island of dense bone
