"""Train the vessel segmenter on synthetic coronary trees over synthetic chests and chest devices."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.export import export_onnx, load_onnx
from matching.lab.training.common.loop import DEVICE, Losses, enable_mixed_precision, train_for_duration
from matching.lab.training.common.muon import Muon
from matching.lab.training.vessels.exposures import simulate_exposure
from matching.lab.training.vessels.layer_pool import Layers, generate_layer_pool, sample_layers
from matching.lab.training.vessels.networks import VesselSegmenter

FRAMES_PER_BATCH = 6 if DEVICE.type == "cpu" else 32
CROP_SIZE = 160 if DEVICE.type == "cpu" else WORKING_SIDE_PX
POOL_SIZE = 1000 if DEVICE.type == "cpu" else 12000  # 0.8 MB each
DEVICE_FRAME_FRACTION = 0.75
DEVICE_PIXEL_WEIGHT = 2  # additional cross-entropy weight of pixels that a chest device covers


def add_arguments(parser: ArgumentParser) -> None:
    add_options(parser, seconds=240)
    parser.add_argument("--samples", type=int, default=POOL_SIZE, help="frames to render (default: %(default)s)")


def add_options(parser: ArgumentParser, *, seconds: float) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--start", type=Path, help="initial weights (default: none)")
    parser.add_argument("--rate", type=float, default=2e-3, help="the peak learning rate (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=seconds, help="how long to train (default: %(default)s)")


def run_training(options: Namespace) -> None:
    pool = generate_layer_pool(options.samples)
    network = VesselSegmenter()
    train_network(network, lambda progress: compute_losses(network, pool), options, ("logits",))


def train_network(network: nn.Module, losses: Losses, options: Namespace, outputs: Sequence[str]) -> None:
    """Train and export the segmenter or the descriptor."""
    if options.start:
        load_onnx(network, options.start)
    network.to(DEVICE, memory_format=torch.channels_last)
    checkpoint = options.out.with_suffix(".checkpoint")
    muon = Muon({network: 10})
    train_for_duration(network, losses, seconds=options.seconds, rate=options.rate, checkpoint=checkpoint, muon=muon)
    export_onnx(network, torch.zeros(1, 1, WORKING_SIDE_PX, WORKING_SIDE_PX), options.out, outputs)


def compute_losses(network: VesselSegmenter, pool: Layers) -> dict[str, Tensor]:
    """Return the loss terms for one random batch from `pool`."""
    layers = sample_layers(pool, FRAMES_PER_BATCH, CROP_SIZE)
    batch_rng = BatchRng.from_batch(layers.arteries)
    # Before the injection there are no arteries.
    arteries = layers.arteries * batch_rng.bernoulli(0.93)
    devices = layers.devices * batch_rng.bernoulli(DEVICE_FRAME_FRACTION)
    frames, maps = simulate_exposure(arteries, layers.catheter, layers.chests, devices)
    # A negative shows no dark artery, which is how the engine tells that it was given one.
    is_negative = batch_rng.bernoulli(0.04)
    frames, maps = torch.where(is_negative, 1 - frames, frames), maps * ~is_negative
    with enable_mixed_precision():
        logits = network(frames)
    probabilities = logits.sigmoid()
    weights = 1 + DEVICE_PIXEL_WEIGHT * (devices > 0.05)
    return {
        "entropy": 10 * functional.binary_cross_entropy_with_logits(logits, maps, weights),
        "overlap": 1 - 2 * (probabilities * maps).sum() / ((probabilities**2).sum() + (maps**2).sum() + 1),
    }
