"""Losses of the restoration head, which ignore unknown labels and accept partial ones."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from matching.engine.extraction.dental.tooth_maps import CORONAL_KINDS, RestorationChannel
from matching.lab.training.common.class_labels import Label, LabelLayer
from matching.lab.training.common.filters import apply_box_blur
from matching.lab.training.common.loop import DEVICE

CROSS_ENTROPY_WEIGHT = 4  # restorations cover few pixels, so their mean cross-entropy is small
AREA_RADIUS_PX = 12


def compute_restoration_losses(logits: Tensor, class_labels: Tensor) -> dict[str, Tensor]:
    """Return the named losses of `logits`, of shape (count, channel, height, width), against a batch of label maps."""
    labels = class_labels[:, LabelLayer.RESTORATION, None]
    root_labels = class_labels[:, LabelLayer.ROOT_FILLING, None]
    is_restoration = labels >= Label.PRESENT
    # A small filling counts for as much in the chart as a bridge, so pixels of small regions weigh more.
    local_coverage = apply_box_blur(is_restoration.float(), AREA_RADIUS_PX)
    size_weight = torch.where(is_restoration, (local_coverage + 0.05).rsqrt(), 1)
    restoration_weight = size_weight * (labels != Label.UNKNOWN)
    root_weight = ((root_labels != Label.UNKNOWN) & ~is_restoration).float()
    restoration_logits, root_logits = logits[:, : RestorationChannel.FIRST_KIND].split(1, dim=1)

    kind_logits = logits[:, RestorationChannel.FIRST_KIND :].movedim(1, -1)[is_restoration[:, 0]]
    is_allowed = _get_allowed_kinds()[labels[is_restoration].long()]
    kind_loss = -kind_logits.log_softmax(1).masked_fill(~is_allowed, -1e4).logsumexp(1)
    kind_weight = size_weight[is_restoration]
    return {
        "restoration": _compute_mask_loss(restoration_logits, is_restoration, restoration_weight),
        "root": 0.5 * _compute_mask_loss(root_logits, root_labels == Label.PRESENT, root_weight),
        "kind": 0.4 * (kind_loss * kind_weight).sum() / (kind_weight.sum() + 1),
    }


def _compute_mask_loss(logits: Tensor, expected: Tensor, weight: Tensor) -> Tensor:
    """Return weighted binary cross-entropy plus soft Dice loss."""
    target = expected.float()
    probability = logits.sigmoid()
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, target, weight)
    dice_score = (2 * (probability * target * weight).sum() + 1) / (((probability + target) * weight).sum() + 1)
    return CROSS_ENTROPY_WEIGHT * cross_entropy + 1 - dice_score


@cache
def _get_allowed_kinds() -> Tensor:
    """Return a boolean table of which of CORONAL_KINDS each Label admits."""
    table = torch.ones(len(Label), len(CORONAL_KINDS), dtype=torch.bool)
    table[[Label[kind.name] for kind in CORONAL_KINDS]] = torch.eye(len(CORONAL_KINDS), dtype=torch.bool)
    table[Label.FILLING_OR_CROWN] = table[Label.FILLING] | table[Label.CROWN]
    return table.to(DEVICE)
