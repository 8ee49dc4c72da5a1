"""Projection of teeth, sockets and restorations, with their ground-truth outlines."""

from dataclasses import dataclass

import cv2
import numpy as np

from matching.engine.types.dentition import Dentition, Jaw, Restoration, RestorationKind, Tooth
from matching.engine.types.geometry import Array, Image, Points
from matching.lab.synthetic.dental.arch import get_tooth_pose
from matching.lab.synthetic.dental.beam import Beam
from matching.lab.synthetic.dental.person import Person, Presence, is_upper
from matching.lab.synthetic.dental.restorations import generate_restorations
from matching.lab.synthetic.dental.solids import (
    HALF_DEPTH,
    HALF_WIDTH,
    D,
    Solid,
    X,
    Z,
    compute_path_lengths,
    dilate_solid,
    merge_solids,
)
from matching.lab.synthetic.dental.tooth_form import ToothForm, build_tooth_form, sample_dimensions

_PULP, _DENTINE, _ENAMEL = 0.004, 0.092, 0.158  # attenuation per millimetre
_LIGAMENT_MM, _LAMINA_DURA_MM = 0.18, 0.35  # thickness
_OUTLINE_THRESHOLD_MM = 0.25  # path length at which outlines are traced
_MIN_TOOTH_AREA_MM2, _MIN_RESTORATION_AREA_MM2 = 4.0, 0.4  # smaller visible areas get no label


@dataclass(frozen=True)
class ToothProjections:
    attenuation: Image
    sockets: Image  # the depth of bone that roots and their ligaments displace
    lamina_dura: Image  # the depth of the dense bone that lines the sockets
    dentition: Dentition


def project_teeth(person: Person, beam: Beam) -> ToothProjections:
    """Return the attenuation, socket depths and labels of all teeth of `person` that are in view of `beam`."""
    attenuation, sockets, lamina_dura = np.zeros((3, *beam.size[::-1]), np.float32)
    teeth: list[Tooth] = []
    work: list[Restoration] = []
    for fdi, state in person.teeth.items():
        if state.presence is Presence.EXTRACTED or (patch := _create_patch(person, fdi, beam)) is None:
            continue
        form = build_tooth_form(person.seed, fdi)
        tooth_solid = merge_solids(form.crown, form.roots)
        embedded_solid = (
            tooth_solid if state.presence is Presence.UNERUPTED else merge_solids(form.crown[:1], form.roots)
        )
        socket = patch.compute_depth(dilate_solid(embedded_solid, _LIGAMENT_MM))
        sockets[patch.window] += patch.warp_to_window(socket)
        lamina_dura[patch.window] += patch.warp_to_window(
            patch.compute_depth(dilate_solid(embedded_solid, _LIGAMENT_MM + _LAMINA_DURA_MM)) - socket
        )
        if not state.in_mouth:
            continue
        tooth_depth = patch.compute_depth(tooth_solid)
        tooth_attenuation, restored = _compute_tooth_attenuation(person, fdi, form, patch, tooth_depth)
        attenuation[patch.window] += patch.warp_to_window(tooth_attenuation)
        if outlines := patch.find_outlines(tooth_depth, _MIN_TOOTH_AREA_MM2):
            work += [
                Restoration(outline, len(teeth), kind)
                for kind, part in restored.items()
                for outline in patch.find_outlines(part, _MIN_RESTORATION_AREA_MM2)
            ]
            teeth.append(Tooth(outlines[0], Jaw.UPPER if is_upper(fdi) else Jaw.LOWER, fdi))
    return ToothProjections(attenuation, sockets, lamina_dura, Dentition(tuple(teeth), tuple(work)))


@dataclass(frozen=True)
class _Patch:
    """A small raster aligned with one tooth's axes, and its window in the radiograph."""

    slopes: tuple[float, float]
    corner: tuple[float, float]
    step: float
    size: tuple[int, int]
    to_window: Array
    window: tuple[slice, slice]

    def compute_depth(self, solid: Solid) -> Image:
        depth: Image = compute_path_lengths(solid, *self.slopes, *self.corner, self.step, *self.size)
        return depth

    def warp_to_window(self, values: Image) -> Array:
        rows, columns = self.window
        return cv2.warpAffine(values, self.to_window, (columns.stop - columns.start, rows.stop - rows.start))

    def find_outlines(self, depth: Image, min_area_mm2: float) -> list[Points]:
        """Return the contours of `depth` in radiograph pixels, at half-pixel precision, largest first."""
        rows, columns = self.window
        mask = cv2.resize(self.warp_to_window(depth), None, fx=2, fy=2) > _OUTLINE_THRESHOLD_MM
        contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        last = columns.stop - columns.start - 1, rows.stop - rows.start - 1
        return [
            np.clip(contour[::-2, 0] / 2 - 0.25, 0, last) + np.array([columns.start, rows.start])
            for contour in sorted(contours, key=cv2.contourArea, reverse=True)
            if len(contour) > 6 and cv2.contourArea(contour) * (self.step / 2) ** 2 >= min_area_mm2
        ]


def _create_patch(person: Person, fdi: int, beam: Beam) -> _Patch | None:
    """Return the patch for tooth `fdi`, or None if it is out of view. Rays are treated as parallel within it."""
    pose, size = get_tooth_pose(person, fdi), sample_dimensions(person.seed, fdi)
    middle = np.array([0, (size.crown + size.root) / 2])
    projected = beam.project(
        pose.to_jaw_space(*middle) + np.vstack([np.zeros(3), pose.axes.T]), lower=not is_upper(fdi)
    )
    if (np.abs(projected[0] - np.divide(beam.size, 2)) > np.divide(beam.size, 2) + 18 * beam.pixels_per_mm).any():
        return None
    linear = (projected[1:3] - projected[0]).T
    slopes = np.linalg.solve(linear, projected[3] - projected[0])

    form = build_tooth_form(person.seed, fdi)
    sections = merge_solids(form.crown, form.roots).reshape(-1, 5)
    centres = sections[:, [X, Z]] + sections[:, [D]] * slopes
    extents = sections[:, [HALF_DEPTH]] * np.abs(slopes) + sections[:, [HALF_WIDTH]] * (1, 0) + 1
    low, high = (centres - extents).min(axis=0), (centres + extents).max(axis=0)
    corners = (np.array([low, high, (low[0], high[1]), (high[0], low[1])]) - middle) @ linear.T + projected[0]
    left, top = np.maximum(corners.min(axis=0), 0).astype(int)
    right, bottom = np.minimum(corners.max(axis=0) + 1, beam.size).astype(int)
    if right <= left or bottom <= top:
        return None
    step = 1 / beam.pixels_per_mm
    width, height = np.ceil((high - low) / step).astype(int)
    to_window = np.column_stack([linear * step, corners[0] - (left, top)])
    window = slice(top, bottom), slice(left, right)
    return _Patch((slopes[0], slopes[1]), (low[0], low[1]), step, (width, height), to_window, window)


def _compute_tooth_attenuation(
    person: Person, fdi: int, form: ToothForm, patch: _Patch, tooth_depth: Image
) -> tuple[Image, dict[RestorationKind, Image]]:
    """Return a tooth's attenuation and the depth map of each kind of restoration in it."""
    pulp = merge_solids(form.chamber, form.canals)
    pulp[..., HALF_WIDTH:] *= np.interp(person.age, (18, 80), (1.1, 0.7))  # secondary dentine narrows the pulp
    tooth_attenuation = _DENTINE * tooth_depth - (_DENTINE - _PULP) * np.minimum(patch.compute_depth(pulp), tooth_depth)
    tooth_attenuation += (_ENAMEL - _DENTINE) * (patch.compute_depth(form.crown) - patch.compute_depth(form.core))
    restored: dict[RestorationKind, Image] = {}
    coronal_kind = RestorationKind.CROWN if person.teeth[fdi].crown else RestorationKind.FILLING
    max_attenuation = np.zeros_like(tooth_depth)  # later work replaces earlier where they overlap
    for restoration in generate_restorations(person, fdi, form):
        depth = np.minimum(patch.compute_depth(restoration.solid), tooth_depth)
        max_attenuation = np.maximum(max_attenuation, restoration.attenuation * depth)
        kind = RestorationKind.ROOT_FILLING if restoration.in_root else coronal_kind
        restored[kind] = np.maximum(restored.get(kind, 0), depth)
    return tooth_attenuation + max_attenuation, restored
