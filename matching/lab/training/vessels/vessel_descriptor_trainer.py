"""Train the vessel descriptor to recognise a point of a synthetic coronary tree from another angle."""

from argparse import ArgumentParser, Namespace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.engine.types.feature_map import CELL_SIZE_PX
from matching.lab.training.common.loop import DEVICE, enable_mixed_precision
from matching.lab.training.vessels import vessel_map_trainer
from matching.lab.training.vessels.networks import HEAD_WIDTH, VesselDescriptor
from matching.lab.training.vessels.views import VIEWS, TreeSampler

TREES_PER_BATCH = 8 if DEVICE.type == "cpu" else 32
TEMPERATURE = 0.07
MIN_NEGATIVE_DISTANCE_MM = 9.0  # closer points of one tree are not negatives


def add_arguments(parser: ArgumentParser) -> None:
    vessel_map_trainer.add_options(parser, seconds=1200)


def run_training(options: Namespace) -> None:
    network, tree_sampler = VesselDescriptor(), TreeSampler(np.random.default_rng())
    vessel_map_trainer.train_network(
        network, lambda progress: compute_losses(network, tree_sampler), options, ("descriptors", "commonness")
    )


def compute_losses(network: VesselDescriptor, tree_sampler: TreeSampler) -> dict[str, Tensor]:
    maps, pixels, visible, positions_3d = (
        torch.tensor(x, dtype=torch.float32, device=DEVICE) for x in tree_sampler.sample_views(TREES_PER_BATCH)
    )
    # Matching compares whole cells, so each point is described by the cell that it falls in.
    grid = ((((pixels + 0.5) / CELL_SIZE_PX).floor() + 0.5) * (2 * CELL_SIZE_PX / WORKING_SIDE_PX) - 1)[:, None]

    def sample_at_points(values: Tensor) -> Tensor:
        return functional.grid_sample(values.float(), grid, "bilinear", "border", False)

    def group_by_tree(values: Tensor) -> Tensor:
        return values[:, :, 0].transpose(1, 2).unflatten(0, (-1, VIEWS))

    with enable_mixed_precision():
        descriptors, similarity_bias = map(
            group_by_tree, network.apply_heads(*map(sample_at_points, network.encode_levels(maps[:, None])))
        )
    is_in_view = ((visible > 0.3) & ((pixels > 0) & (pixels < WORKING_SIDE_PX - 1)).all(-1)).unflatten(0, (-1, VIEWS))
    usable = is_in_view & (
        group_by_tree(sample_at_points(functional.avg_pool2d(maps[:, None], CELL_SIZE_PX // 2)))[..., 0] > 0.04
    )
    is_close = torch.cdist(positions_3d, positions_3d) < MIN_NEGATIVE_DISTANCE_MM
    near, wide = (
        _compute_contrastive_loss(*half, usable, is_close)
        for half in zip(descriptors.split(HEAD_WIDTH, -1), similarity_bias.unbind(-1))
    )
    return {"near": near, "wide": wide, "centring": 10 * (similarity_bias.mean((0, 1, 2)) ** 2).sum()}


def _compute_contrastive_loss(descriptors: Tensor, similarity_bias: Tensor, usable: Tensor, is_close: Tensor) -> Tensor:
    """Return the InfoNCE loss of each point against itself in other views, among all points in the batch.

    descriptors: (trees, views, points, values). similarity_bias, usable: (trees, views, points).
    is_close: (trees, points, points).
    """
    trees, views, points, _ = descriptors.shape
    # The bias enters the product as one more column, padded to a width that multiplies quickly.
    probes = functional.pad(functional.pad(descriptors, (0, 1), value=-1), (0, 7)) / TEMPERATURE
    keys = functional.pad(torch.cat([descriptors, (similarity_bias + 2 * ~usable)[..., None]], -1), (0, 7))
    positive_logits = torch.einsum("tapv,tbpv->tabp", probes, keys)
    with enable_mixed_precision():
        negative_logits = (probes.flatten(0, 2) @ keys[:, 1::2].flatten(0, 2).T).view(
            trees, views, points, trees, -1, points
        )
    negative_logits.diagonal(dim1=0, dim2=3).masked_fill_(is_close.permute(1, 2, 0)[None, :, None], -100)
    losses = functional.softplus(negative_logits.flatten(3).logsumexp(-1).float()[:, :, None] - positive_logits)
    weights = usable[:, :, None] * usable[:, None] * (1 - torch.eye(views, device=usable.device))[..., None]
    return (losses * weights).sum() / weights.sum().clamp(min=1)
