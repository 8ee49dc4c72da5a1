"""Fillings, crowns, posts and root fillings, as solids in the tooth's own frame."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from matching.lab.synthetic.dental.person import Filling, Material, Person, RandomStream
from matching.lab.synthetic.dental.solids import (
    HALF_DEPTH,
    HALF_WIDTH,
    SECTION_COUNT,
    Solid,
    X,
    Z,
    clip_solid,
    create_rounded_block,
    merge_solids,
)
from matching.lab.synthetic.dental.tooth_form import ToothDimensions, ToothForm

# Attenuation per millimetre, in excess of that of the tooth that they replace.
_METAL, _GUTTA_PERCHA, _PORCELAIN, _CEMENT = 1.3, 0.62, 0.07, 0.24
_COMPOSITE = (0.1, 0.26)  # brands differ


@dataclass(frozen=True)
class Restoration:
    solid: Solid  # may extend beyond the tooth; clipped when projected
    attenuation: float
    in_root: bool = False


def generate_restorations(person: Person, fdi: int, form: ToothForm) -> Iterator[Restoration]:
    """Yield the filling, crown, root filling and post solids of tooth `fdi`."""
    state = person.teeth[fdi]
    for filling in state.fillings:
        yield _build_filling(filling, form.size, is_anterior=fdi % 10 <= 3)
    if state.crown:
        yield from _generate_crown(form, RandomStream.WORK.create_rng(person.seed, fdi, 1))
    if state.root_filled:
        yield _build_root_filling(form, RandomStream.WORK.create_rng(person.seed, fdi, 2))
        access = create_rounded_block(
            form.size.crown * 0.35, form.size.crown + 0.5, 0, 0, form.size.neck * 0.25, form.size.depth * 0.22
        )
        yield Restoration(merge_solids(access, clip_solid(form.chamber, 0, form.size.crown + 2)), _CEMENT, in_root=True)
    if state.post:
        yield _build_post(form, RandomStream.WORK.create_rng(person.seed, fdi, 3))


def _build_filling(filling: Filling, size: ToothDimensions, *, is_anterior: bool) -> Restoration:
    rng = np.random.default_rng(filling.shape)
    half_width = size.width / 2
    half_depth = size.depth / 2
    crown_height = size.crown
    parts = []
    if "O" in filling.surfaces:
        start = -half_width * (0.7 if "M" in filling.surfaces else rng.uniform(0.05, 0.45))
        stop = half_width * (0.7 if "D" in filling.surfaces else rng.uniform(0.05, 0.45))
        floor = rng.uniform(2.7, 4.2)
        parts.append(
            create_rounded_block(0.7, floor - 0.3, (start + stop) / 2, 0, (stop - start) / 2 + 1, half_depth * 0.36)
        )
        for x in np.linspace(start, stop, 3):
            top, bottom = rng.uniform(0.5, 1.3), floor + rng.normal(0, 0.45)
            parts.append(
                create_rounded_block(
                    top,
                    bottom,
                    x,
                    rng.normal(0, 0.5),
                    half_width * rng.uniform(0.22, 0.36),
                    half_depth * rng.uniform(0.25, 0.45),
                )
            )
    for surface, direction in (("M", -1), ("D", 1)):
        if surface in filling.surfaces:
            top = crown_height * rng.uniform(0.15, 0.35) if is_anterior else 0.9
            bottom = top + rng.uniform(2.2, 3.8) if is_anterior else crown_height * rng.uniform(0.6, 0.92)
            parts.append(
                create_rounded_block(
                    top,
                    bottom,
                    direction * (half_width - 0.8),
                    0,
                    rng.uniform(1.2, 2.0),
                    half_depth * rng.uniform(0.4, 0.6),
                )
            )
    for surface, direction in (("F", 1), ("L", -1)):
        if surface in filling.surfaces:
            top = crown_height * rng.uniform(0.45, 0.68)
            parts.append(
                create_rounded_block(
                    top,
                    top + rng.uniform(1.6, 2.6),
                    rng.normal(0, 0.3),
                    direction * half_depth * 0.6,
                    rng.uniform(1, 1.8),
                    1.3,
                )
            )
    solid = merge_solids(*parts)
    solid[..., X] += 0.12 * np.sin(
        solid[..., Z] * rng.uniform(1.5, 3.5) + rng.uniform(0, 6, (len(solid), 1))
    )  # bur marks
    return Restoration(solid, _METAL if filling.material is Material.AMALGAM else rng.uniform(*_COMPOSITE))


def _generate_crown(form: ToothForm, rng: np.random.Generator) -> Iterator[Restoration]:
    margin = form.size.crown + rng.uniform(-0.9, 0.3)
    if form.size.depth > 9 and rng.random() < 0.5:
        yield Restoration(clip_solid(form.crown, 0, margin), _METAL / 2)
    else:  # porcelain on a metal coping
        yield Restoration(clip_solid(form.crown, 0, margin), _PORCELAIN)
        yield Restoration(clip_solid(form.core, 0, margin), _METAL / 2)


def _build_root_filling(form: ToothForm, rng: np.random.Generator) -> Restoration:
    filled = form.canals.copy()
    apical_ends = filled[:, -1:, Z] - rng.uniform(0.3, 2.5, (len(filled), 1))
    taper = rng.uniform(0.025, 0.045) / len(filled) ** 0.25
    radius = 0.2 + taper * np.maximum(apical_ends - filled[..., Z], 0) * rng.uniform(
        0.9, 1.1, (len(filled), SECTION_COUNT)
    )
    filled[..., HALF_WIDTH], filled[..., HALF_DEPTH] = radius, radius * 1.25
    filled[..., Z] = np.clip(filled[..., Z], form.size.crown, apical_ends)
    return Restoration(filled, _GUTTA_PERCHA * rng.uniform(0.8, 1.3), in_root=True)


def _build_post(form: ToothForm, rng: np.random.Generator) -> Restoration:
    canal = form.canals[-1]
    z = np.linspace(form.size.crown * 0.5, form.size.crown + form.size.root * rng.uniform(0.35, 0.6), SECTION_COUNT)
    post = np.stack([np.interp(z, canal[:, Z], column) for column in canal.T], axis=1)
    threaded = rng.random() < 0.4
    radius = (
        0.7 + 0.14 * np.cos(np.arange(SECTION_COUNT) * np.pi / 2) if threaded else np.linspace(1.2, 0.55, SECTION_COUNT)
    )
    post[:, Z], post[:, HALF_WIDTH], post[:, HALF_DEPTH] = z, radius, radius
    return Restoration(post[None], _METAL, in_root=True)
