"""The anatomy of one synthetic tooth, as solids in the tooth's frame."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from matching.lab.synthetic.dental.person import RandomStream, is_upper
from matching.lab.synthetic.dental.solids import HALF_DEPTH, HALF_WIDTH, D, Solid, X, Z, create_tube, merge_solids


class ToothDimensions(NamedTuple):
    crown: float  # height
    root: float  # length
    width: float  # mesiodistal
    neck: float  # mesiodistal, at the neck
    depth: float  # buccolingual


# Typical adult teeth, from central incisor to third molar.
_UPPER_MEAN_DIMENSIONS = (
    ToothDimensions(10.5, 13.5, 8.6, 6.4, 7.0),
    ToothDimensions(9.2, 13.5, 6.6, 4.8, 6.0),
    ToothDimensions(10.0, 17.0, 7.6, 5.6, 8.0),
    ToothDimensions(8.2, 14.0, 7.1, 4.9, 9.0),
    ToothDimensions(7.8, 14.3, 6.8, 4.8, 9.0),
    ToothDimensions(7.4, 13.0, 10.4, 7.9, 11.0),
    ToothDimensions(7.1, 12.5, 9.7, 7.5, 11.0),
    ToothDimensions(6.7, 11.0, 8.8, 6.8, 10.0),
)
_LOWER_MEAN_DIMENSIONS = (
    ToothDimensions(8.6, 12.5, 5.3, 3.6, 5.8),
    ToothDimensions(9.0, 13.5, 5.8, 3.9, 6.2),
    ToothDimensions(10.3, 15.5, 6.9, 5.3, 7.5),
    ToothDimensions(8.3, 14.3, 7.0, 4.9, 7.5),
    ToothDimensions(7.8, 14.8, 7.2, 5.1, 8.0),
    ToothDimensions(7.4, 14.0, 11.3, 9.1, 10.4),
    ToothDimensions(7.1, 13.5, 10.8, 8.7, 10.0),
    ToothDimensions(6.9, 11.3, 10.5, 8.2, 9.6),
)


@dataclass(frozen=True)
class ToothForm:
    size: ToothDimensions
    crown: Solid  # with the trunk that joins the roots
    core: Solid  # the crown less its enamel
    roots: Solid
    chamber: Solid
    canals: Solid  # the widest last


class _NormalSampler:
    """Samples normal deviates that are correlated (0.64) between a tooth and its contralateral counterpart."""

    def __init__(self, seed: int, fdi: int) -> None:
        shared = RandomStream.TOOTH_PAIR.create_rng(seed, is_upper(fdi), fdi % 10).standard_normal(160)
        individual = RandomStream.TOOTH.create_rng(seed, fdi).standard_normal(160)
        self._draws: list[float] = np.clip(0.8 * shared + 0.6 * individual, -2.2, 2.2).tolist()

    def __call__(self, mean: float, std: float) -> float:
        return mean + std * self._draws.pop()


@lru_cache(maxsize=2048)
def sample_dimensions(seed: int, fdi: int) -> ToothDimensions:
    """Return the dimensions in mm of tooth `fdi` of the person with `seed`."""
    mean_size = (_UPPER_MEAN_DIMENSIONS if is_upper(fdi) else _LOWER_MEAN_DIMENSIONS)[fdi % 10 - 1]
    size_scale, root_scale = 1 + np.clip(RandomStream.BUILD.create_rng(seed).standard_normal(2), -2, 2) * (0.035, 0.06)
    sample_normal = _NormalSampler(seed, fdi)
    width_scale = size_scale * sample_normal(1, 0.03)
    return ToothDimensions(
        crown=mean_size.crown * size_scale * sample_normal(1, 0.045),
        root=mean_size.root * root_scale * sample_normal(1, 0.06),
        width=mean_size.width * width_scale,
        neck=mean_size.neck * width_scale * sample_normal(1, 0.04),
        depth=mean_size.depth * width_scale,
    )


@lru_cache(maxsize=512)
def build_tooth_form(seed: int, fdi: int) -> ToothForm:
    """Return the crown, dentine, root and pulp solids of tooth `fdi` of the person with `seed`."""
    size = sample_dimensions(seed, fdi)
    sample_normal = _NormalSampler(seed, fdi)
    crown = (
        _build_anterior_crown(size, fdi, sample_normal)
        if fdi % 10 <= 3
        else _build_posterior_crown(size, fdi, sample_normal)
    )
    roots = _build_roots(size, fdi, sample_normal)
    core = _build_dentine_core(crown, size, fdi, sample_normal)
    return ToothForm(
        size,
        crown,
        core,
        roots,
        _build_pulp_chamber(size, fdi, sample_normal),
        _build_canals(roots, size, fdi, sample_normal),
    )


def _build_anterior_crown(size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    height = size.crown
    a, b, neck = size.width / 2, size.depth / 2, size.neck / 2  # semi-axes
    canine = fdi % 10 == 3
    edge, shoulder = (
        (sample_normal(0.22, 0.08), sample_normal(0.3, 0.03))
        if canine
        else (sample_normal(0.88, 0.04), sample_normal(0.16, 0.03))
    )
    tip = sample_normal(-0.25, 0.2)
    return create_tube(
        (0, tip, 0, 0, 0.5),
        (0.05, tip, 0, a * edge, 0.8),
        (height * shoulder, 0, 0, a * 1.06, b * (0.72 if canine else 0.52)),
        (height * 0.5, sample_normal(0, 0.1), 0, a * sample_normal(0.97, 0.025), b * 0.88),
        (height * 0.8, 0, 0, neck * 1.08, b * 1.04),
        (height, 0, 0, neck, b * 0.92),
        (height + 1.5, 0, 0, neck * 0.9, b * 0.85),
    )


def _build_posterior_crown(size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    height = size.crown
    a, b, neck = size.width / 2, size.depth / 2, size.neck / 2  # semi-axes
    molar = fdi % 10 >= 6
    fossa, trunk = sample_normal(1.35 if molar else 1.8, 0.2), sample_normal(3.4, 0.6) if molar else 1.5
    body = create_tube(
        (fossa, 0, 0, 0, 0),
        (fossa, 0, 0, a * 0.84, b * 0.65),
        (fossa + 1.2, sample_normal(0, 0.08), 0, a * 1.06, b * 0.92),
        (height * 0.62, sample_normal(0, 0.1), 0, a * sample_normal(1.0, 0.025), b * 1.02),
        (height, 0, 0, neck * 1.03, b * 0.9),
        (height + 0.55 * trunk, 0, 0, neck * 0.97, b * 0.85),
        (height + trunk + 1, 0, 0, neck * 0.8, 0),
    )
    # Each cusp: z offset from the highest cusp, then x, d and radius as fractions of the crown's half extents.
    if not molar:
        cusps = [(0.0, 0.0, 0.42, 0.86), (1.5 if fdi in (34, 44) else 0.6, -0.05, -0.45, 0.75)]
    elif fdi in (36, 46):
        cusps = [(0.3, -0.52, 0.45, 0.46), (0.4, 0.12, 0.52, 0.42), (0.7, 0.62, 0.25, 0.34)]
        cusps += [(0.0, -0.47, -0.45, 0.5), (0.1, 0.42, -0.45, 0.5)]
    else:
        cusps = [(0.1, -0.47, 0.45, 0.52), (0.3, 0.47, 0.42, 0.5), (0.0, -0.38, -0.45, 0.55), (0.5, 0.5, -0.42, 0.46)]
    lobes = []
    for z_offset, along, d_fraction, radius_fraction in cusps:
        z, x, d, r = (
            max(sample_normal(z_offset + 0.1, 0.22), 0),
            a * sample_normal(along, 0.04),
            b * d_fraction,
            a * radius_fraction,
        )
        lobes.append(
            create_tube(
                (z, x, d * 1.1, 0, 0),
                (z + 0.1, x, d * 1.1, r * 0.28, b * 0.15),
                (z + 1.8, x, d, r * 0.98, b * 0.5),
                (height * 0.6, x, d, r, b * 0.58),
                (height * 0.97, x * 0.7, d * 0.8, r * 0.72, b * 0.46),
            )
        )
    return merge_solids(body, *lobes)


def _build_dentine_core(crown: Solid, size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    """Return `crown` without its enamel, which is thickest at the cusps and zero at the cervical line."""
    core = crown.copy()
    above_neck = np.clip(1 - crown[..., Z] / (0.95 * size.crown), 0, 1)
    thickness = sample_normal(1, 0.1) * (0.95 if fdi % 10 <= 3 else 1.55)
    core[..., Z] += sample_normal(1.7, 0.2) * above_neck**2
    core[..., HALF_WIDTH] -= thickness * np.minimum(1.7 * above_neck, 1)
    core[..., HALF_DEPTH] -= 0.7 * thickness * np.minimum(1.7 * above_neck, 1)
    return core


def _build_roots(size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    a, b, position = size.neck / 2, size.depth * 0.45, fdi % 10
    distal_curvature = sample_normal(
        0.8, 0.8
    )  # the apices of one tooth tend to curve in one direction, mostly distally

    def build_root(
        x: float, d: float, half_width: float, half_depth: float, splay: float, flare: float, fraction: float
    ) -> Solid:
        length, apical_curvature, thickness_scale = (
            size.root * sample_normal(fraction, 0.035),
            distal_curvature + sample_normal(0, 0.45),
            sample_normal(1, 0.07),
        )
        apex, apex_radius = (
            x + splay * sample_normal(0.3, 0.4) + apical_curvature,
            sample_normal(0.5, 0.12) + 0.13 * half_width,
        )
        profile = (  # fraction of the length, x, and fractions of the outward flare, the width and the depth
            (-0.07, x, 0, 0.97, 1),
            (0.1, x, 0, 1, 1),
            (0.35, x + splay * 0.55, 0.5, 0.9, 0.95),
            (0.62, x + splay + sample_normal(0, 0.2), 1, 0.77 * thickness_scale, 0.8),
            (0.86, x + splay * 0.8 + apical_curvature * 0.4, 1, 0.58 * thickness_scale, 0.58),
        )
        rows = [
            (size.crown + t * length, to_jaw_space, d + flare * o, half_width * w, half_depth * k)
            for t, to_jaw_space, o, w, k in profile
        ]
        return create_tube(
            *rows,
            (size.crown + length, apex, d + flare, apex_radius, 1.1),
            (size.crown + length, apex, d + flare, 0, 0),
        )

    if position >= 6:
        splay = sample_normal((1.25, 0.6, -0.1)[position - 6], 0.4)
        if not is_upper(fdi):
            mesial = build_root(-a * 0.5, 0, a * 0.5, b * 0.95, -splay, 0, 1)
            return merge_solids(mesial, build_root(a * 0.5, 0, a * 0.5, b * 0.85, splay, 0, 0.96))
        return merge_solids(
            build_root(-a * 0.52, b * 0.35, a * 0.48, b * 0.62, -splay, 1, 0.96),
            build_root(a * 0.55, b * 0.42, a * 0.45, b * 0.52, splay * 0.8, 1, 0.92),
            build_root(0, -b * 0.5, a * 0.7, b * 0.5, 0, -2.2, 1.05),
        )
    if fdi in (14, 24) and sample_normal(0.3, 1) > 0:
        return merge_solids(
            build_root(0, b * 0.42, a * 0.93, b * 0.58, 0, 0.8, 1),
            build_root(0, -b * 0.42, a * 0.93, b * 0.58, 0, -1, 1),
        )
    return build_root(0, 0, a, b, 0, 0, 1)


def _build_pulp_chamber(size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    height, b = size.crown, size.depth / 2
    if fdi % 10 <= 5:
        a, roof = size.neck * sample_normal(0.125, 0.02), height * sample_normal(0.55, 0.05)
        return create_tube(
            (roof, 0, 0, 0, 0),
            (roof + 0.3, 0, 0, a * 0.8, 0.5),
            (height, 0, 0, a * 1.2, b * 0.4),
            (height + 3, 0, 0, a / 2, 1),
        )
    a, roof, floor = (
        size.neck * sample_normal(0.25, 0.025),
        height - sample_normal(0.9, 0.45),
        height + sample_normal(1.3, 0.3),
    )
    parts = [
        create_tube(
            (roof, 0, 0, a * 0.7, 0),
            (roof + 0.4, 0, 0, a, b * 0.42),
            (floor, 0, 0, a * 0.9, b * 0.42),
            (floor + 0.5, 0, 0, a, 0),
        )
    ]
    for x, rise in ((-a * 0.68, sample_normal(1.7, 0.35)), (a * 0.68, sample_normal(1.1, 0.35))):  # pulp horns
        parts.append(
            create_tube((roof - rise, x * 1.25, 0, 0, 0), (roof, x, 0, 0.75, b * 0.35), (floor + 1, x, 0, 0.4, b * 0.2))
        )
    return merge_solids(*parts)


def _build_canals(roots: Solid, size: ToothDimensions, fdi: int, sample_normal: _NormalSampler) -> Solid:
    canals = roots.copy()
    along = np.clip((roots[..., Z] - size.crown) / (roots[:, -1:, Z] - size.crown), 0, 1)
    diameter_scale = sample_normal(1, 0.13)
    canals[..., HALF_WIDTH] = diameter_scale * (0.1 + 0.2 * roots[..., HALF_WIDTH] * (1 - 0.7 * along))
    canals[..., HALF_DEPTH] = diameter_scale * (0.15 + 0.3 * roots[..., HALF_DEPTH] * (1 - 0.5 * along))
    canals[..., HALF_DEPTH] *= np.linspace(0.3, 6, canals.shape[1]).clip(max=1)
    canals[..., X : D + 1] *= (0.65 + 0.35 * np.minimum(along / 0.3, 1))[..., None]  # they meet in the chamber
    if fdi % 10 < 6 or is_upper(fdi):
        return canals
    # The mesial root of a lower molar has two canals, which an oblique beam separates.
    pair = canals[[0, 0]]
    pair[..., HALF_DEPTH] *= 0.5
    pair[..., D] += np.outer((-0.4, 0.4), roots[0, :, HALF_DEPTH])
    return merge_solids(pair, canals[1:])
