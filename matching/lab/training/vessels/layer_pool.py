"""A pool of synthetic image layers that the vessel segmenter's training combines at random."""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.engine.types.geometry import Array
from matching.lab.synthetic.chest import render_chest
from matching.lab.synthetic.chest_devices import render_devices, sample_devices
from matching.lab.training.common.loop import DEVICE
from matching.lab.training.vessels.views import TreeSampler

CHUNK_SIZE = 200  # samples that one worker task renders
TREES_PER_ANGLE = 4


class Layers(NamedTuple):
    """Tensors of shape (count, 1, side, side)."""

    arteries: Tensor  # mm of contrast
    catheter: Tensor  # mm of contrast
    chests: Tensor  # attenuation
    devices: Tensor  # attenuation


def generate_layer_pool(sample_count: int) -> Layers:
    """Render at least `sample_count` samples on all cores, and return them as float16 on the training device."""
    seeds = np.random.SeedSequence().spawn(-(-sample_count // CHUNK_SIZE))
    with ProcessPoolExecutor() as executor:
        chunks = [torch.from_numpy(chunk).to(DEVICE) for chunk in executor.map(_render_chunk, seeds)]
    return Layers(*torch.cat(chunks).split(1, dim=1))


def sample_layers(pool: Layers, batch_size: int, crop_size: int) -> Layers:
    """Return a float32 batch of square crops, with the injection, the chest and the devices drawn independently."""
    injection_indices, chest_indices, device_indices = torch.randint(len(pool.chests), (3, batch_size), device=DEVICE)
    chest_turns, device_turns = torch.randint(4, (2,)).tolist()
    frames = Layers(
        arteries=pool.arteries[injection_indices],
        catheter=pool.catheter[injection_indices],
        chests=pool.chests[chest_indices].rot90(chest_turns, (2, 3)),
        devices=pool.devices[device_indices].rot90(device_turns, (2, 3)),
    )
    origins = torch.randint(WORKING_SIDE_PX - crop_size + 1, (batch_size, 2)).tolist()
    crops = [frame[:, y : y + crop_size, x : x + crop_size] for frame, (x, y) in zip(torch.cat(frames, 1), origins)]
    return Layers(*torch.stack(crops).float().split(1, dim=1))


def _render_chunk(seed: np.random.SeedSequence) -> Array:
    """Return float16 of shape (CHUNK_SIZE, 4, side, side), with channels in the order of `Layers`."""
    rng = np.random.default_rng(seed)
    tree_sampler = TreeSampler(rng)
    samples = []
    for _ in range(CHUNK_SIZE // TREES_PER_ANGLE):
        trees, angles = tree_sampler.sample_trees(TREES_PER_ANGLE)
        background = render_chest(rng)
        for quarter_turns, tree in enumerate(trees):
            projection = tree_sampler.project_tree(
                tree, angles + rng.normal(0, 15, 2), rng.uniform(95, 160), rng.random()
            )
            devices = render_devices(sample_devices(rng))
            samples.append([projection.arteries, projection.catheter, np.rot90(background, quarter_turns), devices])
    return np.array(samples, np.float16)
