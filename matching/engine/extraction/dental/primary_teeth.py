"""Withholding of permanent tooth numbers from primary teeth.

The segmenter knows only the 32 permanent positions, and its training labels count a child's primary molars among
them. It therefore misnumbers a primary tooth, its successor, and the permanent molars behind it.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from matching.engine.extraction.dental.instances import ToothInstance
from matching.engine.extraction.dental.tooth_maps import ToothMaps
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, get_size

MIN_PRIMARY_PROBABILITY = 0.3  # the mean over a tooth; low, because a missing number does less harm than a wrong one
MIN_CHILD_AREA_MM2 = {View.PANORAMIC: 500, View.FILM: 120}  # of primary teeth; a molar has about 150

ToothLabel = tuple[Jaw, int | None]


def withhold_permanent_numbers(
    labels: Sequence[ToothLabel], instances: Sequence[ToothInstance], maps: ToothMaps, view: View
) -> list[ToothLabel]:
    """Return `labels` without the numbers of possibly primary teeth, or without any if `maps` shows a child."""
    probabilities = cv2.resize(expit(maps.primary_logits), get_size(maps.shapes))
    primary_area_mm2 = (probabilities > 0.5).sum() / maps.cells_per_mm**2
    if primary_area_mm2 >= MIN_CHILD_AREA_MM2[view]:
        return [(jaw, None) for jaw, _ in labels]
    return [
        (jaw, None if _is_primary(instance, probabilities) else fdi)
        for (jaw, fdi), instance in zip(labels, instances, strict=True)
    ]


def _is_primary(instance: ToothInstance, probabilities: Array) -> bool:
    mask = cv2.fillPoly(np.zeros(probabilities.shape, np.uint8), [instance.outline.round().astype(np.int32)], (1,))
    return cv2.mean(probabilities, mask)[0] >= MIN_PRIMARY_PROBABILITY
