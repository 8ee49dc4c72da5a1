"""The contrastive loss between two views of one anatomy, with every other view in the batch as negatives."""

import torch
from torch import Tensor
from torch.nn import functional

TEMPERATURE = 0.065
ANCHOR_COUNT = 80  # cells of each view that must find their counterpart


def _compute_contrastive_loss(first: Tensor, second: Tensor, positions: Tensor, usable: Tensor) -> Tensor:
    """Return the InfoNCE loss. Maps hold a descriptor and its bias; `positions` and `usable` are on the second grid."""
    count, channels, side, _ = first.shape
    device = first.device
    anchor_indices = (torch.rand(count, side * side, device=device) + usable.flatten(1)).topk(ANCHOR_COUNT)[1]
    weight = usable.flatten(1).gather(1, anchor_indices)
    target = positions.flatten(2).gather(2, anchor_indices[:, None].expand(-1, 2, -1)).transpose(1, 2)
    anchors = second.flatten(2).gather(2, anchor_indices[:, None].expand(-1, channels, -1)).transpose(1, 2)[..., :-1]
    # Alignment interpolates between cells, while the index uses the nearest: the counterpart is a blend of both.
    samples = (
        functional.grid_sample(first, target[:, None], mode, "border", False) for mode in ("bilinear", "nearest")
    )
    counterparts = torch.stack(list(samples)).mean(0)[:, :, 0].transpose(1, 2)
    positive_logits = (
        (anchors * functional.normalize(counterparts[..., :-1], dim=-1)).sum(-1) - counterparts[..., -1]
    ) / TEMPERATURE

    # The bias enters the product as one more column, padded to a width that multiplies quickly.
    keys = functional.pad(first.flatten(2).transpose(1, 2), (0, 7))
    probes = functional.pad(functional.pad(anchors, (0, 1), value=-1), (0, 7)) / TEMPERATURE
    negative_logits = (probes.flatten(0, 1).bfloat16() @ keys.flatten(0, 1).bfloat16().T).view(
        count, -1, count, side**2
    )
    axis = (torch.arange(side, device=device) + 0.5) * 2 / side - 1
    is_near = (target[:, :, None] - torch.cartesian_prod(axis, axis).flip(1)).norm(dim=-1) < 3.2 / side
    negative_logits.diagonal(dim1=0, dim2=2).masked_fill_(is_near.permute(1, 2, 0), -100)
    losses = functional.softplus(negative_logits.flatten(2).logsumexp(-1).float() - positive_logits)
    return (losses * weight).sum() / weight.sum().clamp(min=1)


def compute_descriptor_losses(
    outputs: tuple[Tensor, ...], positions: Tensor, usable: Tensor, anatomy: Tensor
) -> dict[str, Tensor]:
    """Return named losses from the network's outputs for all first views and then all second views.

    positions: (pairs, 2, side, side), each pixel of the second view in the first, from -1 to 1.
    usable: (pairs, 1, side, side), 1 where both views show anatomy.
    anatomy: (2 * pairs, 1, side, side), 0 on lettering, marks and borders.
    """
    descriptors, similarity_bias, logits = outputs
    first, second = torch.cat([descriptors, similarity_bias], 1).chunk(2)
    is_shared = (functional.avg_pool2d(usable, 8) > 0.7).float()
    return {
        "contrast": _compute_contrastive_loss(first, second, functional.avg_pool2d(positions, 8), is_shared),
        "anatomy": 3 * functional.binary_cross_entropy_with_logits(logits, functional.avg_pool2d(anatomy, 8)),
        "drift": 10 * similarity_bias.mean() ** 2,  # the contrastive loss fixes the bias only up to a constant
    }
