"""Conversion of the segmenter's restoration logits to classified outlines, each assigned to at most one tooth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit, softmax

from matching.engine.extraction.dental.tooth_maps import CORONAL_KINDS, RestorationChannel, ToothMaps
from matching.engine.types.dentition import (
    NO_INDEX,
    PROSTHETIC_KINDS,
    Restoration,
    RestorationKind,
    Tooth,
    orient_clockwise,
)
from matching.engine.types.geometry import Array, Points, transform_points

Window = tuple[slice, slice]  # rows and columns

CELL_TO_PIXEL = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
OUTLINE_UPSAMPLING = 3


@dataclass(frozen=True)
class RegionParameters:
    """The coronal probabilities were chosen on panoramics that were held out of the heads' training."""

    coronal_threshold: float = 0.5
    min_coronal_probability: float = 0.7  # the mean over a region
    root_filling_threshold: float = 0.3
    min_root_filling_probability: float = 0.55  # the mean over a region
    min_area_mm2: float = 1.5
    max_tooth_distance_mm: float = 1.2  # a crown's margin can stand outside the tooth's outline
    # A part of a region that is below both limits overlaps a neighbour, and is not that tooth's own restoration.
    max_overlap_mm2: float = 6.0
    max_overlap_fraction: float = 0.25  # of the region's largest part
    # An instance with more of its area in an implant or a bridge is that implant or a pontic.
    max_implant_fraction: float = 0.3
    max_bridge_fraction: float = 0.8
    min_bridge_width_mm: float = 18.0  # of a region on at most one tooth; wider than a molar
    min_crown_coverage: float = 0.7  # of the tooth, over the rows that the region spans
    min_implant_aspect_ratio: float = 1.6  # height over width
    min_toothless_probability: float = 0.9  # the mean over a region; ghost images and markers also lie outside teeth


PARAMETERS = RegionParameters()


@dataclass(frozen=True)
class _Part:
    """The pixels of a connected region that belong to one tooth, or to none."""

    window: Window
    mask: Array  # within `window`
    tooth_index: int | None
    is_whole_region: bool


def compute_kind_masks(maps: ToothMaps) -> dict[RestorationKind, Array]:
    """Return a boolean mask over the network's input pixels for each of CORONAL_KINDS. The masks are disjoint."""
    is_present = expit(maps.restoration_logits[RestorationChannel.CORONAL]) > PARAMETERS.coronal_threshold
    kind_indices = np.full(is_present.shape, NO_INDEX, np.int8)
    kind_indices[is_present] = maps.restoration_logits[RestorationChannel.FIRST_KIND :, is_present].argmax(axis=0)
    return {kind: kind_indices == index for index, kind in enumerate(CORONAL_KINDS)}


def is_prosthesis(outline: Points, kind_masks: dict[RestorationKind, Array]) -> bool:
    """Return whether the tooth instance with `outline`, in cells, is an implant or a pontic."""
    vertices = transform_points(outline, CELL_TO_PIXEL).round().astype(np.int32)
    is_inside = cv2.fillPoly(np.zeros(kind_masks[RestorationKind.IMPLANT].shape, np.uint8), [vertices], (1,)) > 0
    is_implant = kind_masks[RestorationKind.IMPLANT][is_inside].mean() > PARAMETERS.max_implant_fraction
    is_pontic = kind_masks[RestorationKind.BRIDGE][is_inside].mean() > PARAMETERS.max_bridge_fraction
    return bool(is_implant or is_pontic)


def extract_restorations(
    maps: ToothMaps, kind_masks: dict[RestorationKind, Array], teeth: Sequence[Tooth]
) -> tuple[Restoration, ...]:
    """Return the restorations in `maps`. They and `teeth` are in the pixels of the radiograph as given.

    A region that spans several teeth, as a bridge does, is split into one outline for each tooth and span of pontics.
    """
    to_image = maps.to_image @ np.linalg.inv(CELL_TO_PIXEL)
    pixels_per_mm = 2 * maps.cells_per_mm
    coronal, root_filling = expit(maps.restoration_logits[: RestorationChannel.FIRST_KIND])
    no_teeth = np.full(coronal.shape, NO_INDEX, np.int32)
    tooth_indices = no_teeth.copy()
    for index, tooth in enumerate(teeth):
        vertices = transform_points(tooth.outline, np.linalg.inv(to_image).astype(float))
        cv2.fillPoly(tooth_indices, [vertices.round().astype(np.int32)], (index,))

    is_coronal = coronal > PARAMETERS.coronal_threshold
    is_implant = kind_masks[RestorationKind.IMPLANT]
    is_root_filling = (root_filling > PARAMETERS.root_filling_threshold) & ~is_coronal
    # Each layer is (its kind or None to classify each region, its mask, the teeth that can own a region).
    layers = (
        (None, is_coronal & ~is_implant, tooth_indices),
        (RestorationKind.IMPLANT, is_implant, no_teeth),
        (RestorationKind.ROOT_FILLING, is_root_filling, tooth_indices),
    )
    restorations = []
    for layer_kind, layer_mask, owners in layers:
        probabilities, min_probability = coronal, PARAMETERS.min_coronal_probability
        if layer_kind is RestorationKind.ROOT_FILLING:
            probabilities, min_probability = root_filling, PARAMETERS.min_root_filling_probability
        for part in _split_by_tooth(layer_mask, owners, pixels_per_mm):
            kind = layer_kind or _classify_part(part, maps, tooth_indices)
            probability = probabilities[part.window][part.mask].mean()
            is_prosthetic = kind in PROSTHETIC_KINDS and probability >= PARAMETERS.min_toothless_probability
            if probability < min_probability or (part.tooth_index is None and not is_prosthetic):
                continue
            origin = np.array([part.window[1].start, part.window[0].start])
            for outline in _iter_outlines(part.mask, PARAMETERS.min_area_mm2 * pixels_per_mm**2):
                image_outline = orient_clockwise(transform_points(outline + origin, to_image))
                restorations.append(Restoration(image_outline, part.tooth_index, kind))
    return tuple(restorations)


def _classify_part(part: _Part, maps: ToothMaps, tooth_indices: Array) -> RestorationKind:
    """Return the most probable kind. The network sees too little context to know that a bridge has several units."""
    logits = maps.restoration_logits[RestorationChannel.FIRST_KIND :, *part.window][:, part.mask]
    kind = CORONAL_KINDS[int(softmax(logits, axis=0).mean(axis=1).argmax())]
    _, top, width, height = cv2.boundingRect(part.mask.astype(np.uint8))
    is_single_unit = part.is_whole_region and width < PARAMETERS.min_bridge_width_mm * 2 * maps.cells_per_mm
    if kind is not RestorationKind.BRIDGE or not is_single_unit:
        return kind
    if part.tooth_index is None:
        is_implant = height > PARAMETERS.min_implant_aspect_ratio * width
        return RestorationKind.IMPLANT if is_implant else RestorationKind.CROWN
    tooth_rows = tooth_indices[part.window[0]][top : top + height] == part.tooth_index
    is_crown = part.mask.sum() >= PARAMETERS.min_crown_coverage * tooth_rows.sum()
    return RestorationKind.CROWN if is_crown else RestorationKind.FILLING


def _split_by_tooth(mask: Array, tooth_indices: Array, pixels_per_mm: float) -> Iterator[_Part]:
    """Yield each tooth's part of each connected component of `mask`."""
    max_distance_px = PARAMETERS.max_tooth_distance_mm * pixels_per_mm
    margin = int(max_distance_px) + 1
    components, _ = ndimage.label(mask, np.ones((3, 3)))
    for label, box in enumerate(ndimage.find_objects(components), start=1):
        rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in box)
        component = components[rows, columns] == label
        owners = _dilate_teeth(tooth_indices[rows, columns], max_distance_px)
        candidates, areas = np.unique(owners[component], return_counts=True)
        max_overlap = min(PARAMETERS.max_overlap_mm2 * pixels_per_mm**2, PARAMETERS.max_overlap_fraction * areas.max())
        is_overlap = np.isin(owners, candidates[areas < max_overlap])
        _, nearest_kept = ndimage.distance_transform_edt(is_overlap | ~component, return_indices=True)
        owners = owners[*nearest_kept]
        kept_owners = np.unique(owners[component]).tolist()
        for owner in kept_owners:
            tooth_index = None if owner == NO_INDEX else owner
            yield _Part((rows, columns), component & (owners == owner), tooth_index, len(kept_owners) == 1)


def _dilate_teeth(tooth_indices: Array, max_distance_px: float) -> Array:
    """Return `tooth_indices` with each tooth grown by up to `max_distance_px`."""
    distances, nearest = ndimage.distance_transform_edt(tooth_indices == NO_INDEX, return_indices=True)
    return np.where(distances <= max_distance_px, tooth_indices[*nearest], NO_INDEX)


def _iter_outlines(mask: Array, min_area_px: float) -> Iterator[Points]:
    """Yield the outer contours of `mask` that enclose at least `min_area_px`, with sub-pixel precision."""
    upsampled = cv2.resize(mask.astype(np.float32), None, fx=OUTLINE_UPSAMPLING, fy=OUTLINE_UPSAMPLING)
    # A contour runs through the centres of the boundary pixels; a level below 0.5 compensates for that.
    contours, _ = cv2.findContours((upsampled > 0.3).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for contour in contours:
        simplified = cv2.approxPolyDP(contour, 1, True)
        if cv2.contourArea(simplified) >= min_area_px * OUTLINE_UPSAMPLING**2:
            yield (simplified[:, 0] + 0.5) / OUTLINE_UPSAMPLING - 0.5
