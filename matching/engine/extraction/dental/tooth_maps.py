"""The dense outputs of the tooth segmentation network."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from matching.engine.extraction import networks
from matching.engine.extraction.view_classifier import resize_image
from matching.engine.types.dentition import RestorationKind
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image, Transform, compute_resize_transform, get_size
from matching.engine.types.view_estimate import ViewEstimate

PIXELS_PER_MM = {View.PANORAMIC: 3.8, View.FILM: 5.2}  # of the network's input
NETWORK_STRIDE_PX = 32  # of its coarsest layer
MAX_WIDTH_PX = 24 * NETWORK_STRIDE_PX
OFFSET_UNIT_CELLS = 8

_CONTRALATERAL_POSITIONS = np.arange(32) ^ 15  # reverses the 16 positions of each jaw


class ShapeChannel(IntEnum):
    """The channels of the network's first output, which has one cell for each 2 x 2 pixels."""

    TOOTH = 0  # logit of belonging to a tooth
    OVERLAP = 1  # logit of belonging to two teeth
    RIGHT = 2  # x offset to the centre of the cell's tooth, in multiples of OFFSET_UNIT_CELLS
    DOWN = 3  # y offset, in the same unit


class RestorationChannel(IntEnum):
    """The channels of the network's third output, which has one logit for each pixel."""

    CORONAL = 0  # of being one of CORONAL_KINDS
    ROOT_FILLING = 1  # of being a root filling or a post
    FIRST_KIND = 2  # the first of the softmax logits over CORONAL_KINDS


CORONAL_KINDS = (RestorationKind.FILLING, RestorationKind.CROWN, RestorationKind.BRIDGE, RestorationKind.IMPLANT)


@dataclass(frozen=True)
class ToothMaps:
    """The network's outputs on a grid of cells over the upright radiograph."""

    shapes: Array  # (ShapeChannel, rows, columns)
    position_logits: Array  # (32, rows / 2, columns / 2), in the order of numbering.ARCHES
    restoration_logits: Array  # (channel, 2 * rows, 2 * columns); see RestorationChannel
    primary_logits: Array  # (rows / 8, columns / 8), of showing a primary tooth
    cells_per_mm: float
    to_image: Transform  # cell coordinates to pixels of the input image


def compute_tooth_maps(image: Image, view_estimate: ViewEstimate) -> ToothMaps:
    """Run the segmentation network on `image`, which is first resized, made upright and cropped to MAX_WIDTH_PX."""
    size = get_size(image)
    scale = PIXELS_PER_MM[view_estimate.view] / view_estimate.pixels_per_mm
    working_size = (_round_side(size[0] * scale), _round_side(size[1] * scale))
    upright_image = view_estimate.upright.apply(resize_image(image, working_size))
    # Beyond the third molars a panoramic shows only the rami and the spine.
    margin = max(0, upright_image.shape[1] - MAX_WIDTH_PX) // 2
    cropped = upright_image[:, margin : margin + MAX_WIDTH_PX]
    batch = np.ascontiguousarray(cropped[None, None], np.float32)
    shapes, position_logits, restoration_logits, primary_logits = _predict_maps(batch, view_estimate.view)
    cells_to_upright = np.array([[2, 0, margin + 0.5], [0, 2, 0.5], [0, 0, 1]])
    to_upright = view_estimate.upright.compute_transform(working_size) @ compute_resize_transform(size, working_size)
    cells_per_mm = PIXELS_PER_MM[view_estimate.view] / 2
    to_image = np.linalg.inv(to_upright) @ cells_to_upright
    return ToothMaps(shapes, position_logits, restoration_logits, primary_logits[0], cells_per_mm, to_image)


def _round_side(side_px: float) -> int:
    """Return `side_px` rounded to a positive multiple of NETWORK_STRIDE_PX, at most 2 * MAX_WIDTH_PX."""
    stride_count = max(1, round(side_px / NETWORK_STRIDE_PX))
    return min(stride_count * NETWORK_STRIDE_PX, 2 * MAX_WIDTH_PX)


def _predict_maps(batch: Array, view: View) -> list[Array]:
    outputs = [output[0] for output in networks.run_network("teeth", batch)]
    if view is View.PANORAMIC:
        return outputs
    # A film is small enough to afford averaging with the prediction for its mirror image.
    mirrored_batch = batch[..., ::-1].copy()
    shapes, position_logits, *others = (
        output[0, ..., ::-1] for output in networks.run_network("teeth", mirrored_batch)
    )
    shapes[ShapeChannel.RIGHT] *= -1
    mirrored_outputs = [shapes, position_logits[_CONTRALATERAL_POSITIONS], *others]
    return [(direct + mirrored) / 2 for direct, mirrored in zip(outputs, mirrored_outputs, strict=True)]
