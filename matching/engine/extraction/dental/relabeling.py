"""Updating the jaws and FDI numbers of corrected outlines after their radiograph is rotated.

A correction stores every tooth, including labels that the examiner left as the segmenter assigned them. Those
depend on the orientation that the segmenter saw, so they are assigned again. The examiner's own labels are kept.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from matching.engine.extraction.dental.segmentation import find_teeth
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.types.dentition import Dentition, Jaw, Tooth
from matching.engine.types.geometry import Image, get_size
from matching.engine.types.orientation import Orientation

_DIAGONAL_QUADRANTS = {1: 3, 2: 4, 3: 1, 4: 2, 5: 7, 6: 8, 7: 5, 8: 6}


def reorient_correction(corrected: Dentition, change: Orientation, image: Image) -> Dentition:
    """Return `corrected` on `image`, which is the image that it was drawn on after applying `change`."""
    original_image = change.get_inverse().apply(image)
    original_size = get_size(original_image)
    reoriented = corrected.reorient(change, original_size)
    if change.turns == 0:
        return reoriented
    detected_before = Dentition(find_teeth(original_image, estimate_view(original_image)))
    detected_after = find_teeth(image, estimate_view(image))
    teeth = relabel_teeth(reoriented.teeth, detected_before.reorient(change, original_size).teeth, detected_after)
    return replace(reoriented, teeth=teeth)


def relabel_teeth(corrected: Sequence[Tooth], before: Sequence[Tooth], after: Sequence[Tooth]) -> tuple[Tooth, ...]:
    """Relabel `corrected`, given the segmenter's teeth `before` and `after` a rotation, all in the same coordinates."""
    if not before or not after:
        return tuple(corrected)
    teeth = list(corrected)
    automatic_indices = []
    for index, tooth in enumerate(corrected):
        old_match = _find_nearest(tooth, before)
        new_match = _find_nearest(tooth, after)
        is_automatic = _overlaps(tooth, old_match) and (tooth.jaw, tooth.fdi) == (old_match.jaw, old_match.fdi)
        if is_automatic:
            automatic_indices.append(index)
        if is_automatic and _overlaps(tooth, new_match):
            teeth[index] = replace(tooth, jaw=new_match.jaw, fdi=new_match.fdi)
        elif tooth.jaw == old_match.jaw != new_match.jaw:  # numbered within the jaw that the segmenter had assumed
            teeth[index] = _swap_jaw(tooth)
    manual_indices = [index for index in range(len(teeth)) if index not in automatic_indices]
    used_numbers = set()
    for index in manual_indices + automatic_indices:
        if teeth[index].fdi in used_numbers:
            teeth[index] = replace(teeth[index], fdi=None)
        used_numbers.add(teeth[index].fdi)
    return tuple(teeth)


def _find_nearest(tooth: Tooth, candidates: Sequence[Tooth]) -> Tooth:
    center = tooth.outline.mean(axis=0)
    return min(candidates, key=lambda candidate: float(np.linalg.norm(candidate.outline.mean(axis=0) - center)))


def _overlaps(tooth: Tooth, other: Tooth) -> bool:
    """Return whether the center of `other` lies within the convex hull of `tooth`."""
    hull = cv2.convexHull(tooth.outline.astype(np.float32))
    return cv2.pointPolygonTest(hull, other.outline.mean(axis=0).tolist(), False) >= 0


def _swap_jaw(tooth: Tooth) -> Tooth:
    """Return `tooth` as labeled after a half turn, which exchanges both the jaws and the sides."""
    if tooth.fdi is None:
        return replace(tooth, jaw=Jaw.UPPER if tooth.jaw is Jaw.LOWER else Jaw.LOWER)
    quadrant, position = divmod(tooth.fdi, 10)
    fdi = 10 * _DIAGONAL_QUADRANTS[quadrant] + position
    return replace(tooth, jaw=Jaw.from_fdi(fdi), fdi=fdi)
