"""Per-pixel labels of restorations, root fillings and primary teeth, which may be partial.

A label map is a uint8 array of shape (len(LabelLayer), height, width).
"""

from collections.abc import Iterable
from enum import IntEnum

import cv2
import numpy as np

from matching.engine.types.dentition import Dentition, RestorationKind
from matching.engine.types.geometry import Array, Points

SUBPIXEL_BITS = 3


class LabelLayer(IntEnum):
    RESTORATION = 0
    ROOT_FILLING = 1
    PRIMARY = 2


class Label(IntEnum):
    """The values of a label map. Those after PRESENT occur only in LabelLayer.RESTORATION."""

    ABSENT = 0
    UNKNOWN = 1  # excluded from the loss
    PRESENT = 2  # of any kind
    FILLING_OR_CROWN = 3
    FILLING = 4
    CROWN = 5
    BRIDGE = 6
    IMPLANT = 7


def create_label_map(shape: tuple[int, ...], label: Label) -> Array:
    """Return a label map for an image of `shape` with `label` everywhere."""
    return np.full((len(LabelLayer), *shape), label, np.uint8)


def rasterise_outlines(outlines: Iterable[Points], shape: tuple[int, ...]) -> Array:
    """Return the union of `outlines` as a boolean mask of `shape`."""
    mask = np.zeros(shape, np.uint8)
    for outline in outlines:
        vertices = np.round(outline * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [vertices], (1,), shift=SUBPIXEL_BITS)
    return mask > 0


def rasterise_dentition(dentition: Dentition, shape: tuple[int, ...]) -> Array:
    """Return the label map of a permanent dentition in which every restoration is outlined."""
    labels = create_label_map(shape, Label.ABSENT)
    for restoration in dentition.restorations:
        mask = rasterise_outlines([restoration.outline], shape)
        if restoration.kind is RestorationKind.ROOT_FILLING:
            labels[LabelLayer.ROOT_FILLING, mask] = Label.PRESENT
        else:
            labels[LabelLayer.RESTORATION, mask] = Label[restoration.kind.name] if restoration.kind else Label.PRESENT
    return labels
