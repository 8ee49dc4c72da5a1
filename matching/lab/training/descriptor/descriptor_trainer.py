"""Train the dental descriptor. Put it among the shipped weights, then run `train calibration`."""

import itertools
import multiprocessing
import random
from argparse import ArgumentParser, Namespace
from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from matching.lab.training.common.export import export_onnx, load_onnx
from matching.lab.training.common.loop import DEVICE, enable_mixed_precision, train_for_duration
from matching.lab.training.descriptor.batches import sample_canvases, sample_view_pairs
from matching.lab.training.descriptor.loss import compute_descriptor_losses
from matching.lab.training.descriptor.network import OUTPUTS, DescriptorNetwork
from matching.lab.training.descriptor.sources import SIDE, generate_stamps, load_labelled_source, split_panoramics
from matching.lab.training.descriptor.synthetic_pairs import generate_synthetic_source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--labelled", type=Path, required=True, help="a directory of panoramics, NAME.jpg beside NAME.json"
    )
    parser.add_argument("--out", type=Path, required=True, help="the directory for dental-descriptor.onnx")
    parser.add_argument("--seconds", type=float, default=600, help="how long to train (default: %(default)s)")
    parser.add_argument("--synthetic", type=int, default=3000, help="people to generate (default: %(default)s)")
    parser.add_argument("--start", type=Path, help="initial weights")


def run_training(arguments: Namespace) -> None:
    train_descriptor(
        labelled=arguments.labelled,
        out=arguments.out,
        seconds=arguments.seconds,
        person_count=arguments.synthetic,
        start=arguments.start,
    )


def train_descriptor(
    *, labelled: Path, out: Path, seconds: float, person_count: int = 3000, start: Path | None = None
) -> None:
    """Train on labelled panoramics and synthetic people, and write dental-descriptor.onnx into `out`."""
    torch.manual_seed(0)
    rng = random.Random(0)
    pair_count = 128 if DEVICE.type == "cuda" else 24
    generate_synthetic_source(0)  # compiles once what every worker then loads
    with multiprocessing.get_context("spawn").Pool() as pool:
        layers = pool.starmap(
            load_labelled_source, [(path, seed) for seed, path in enumerate(split_panoramics(labelled)[0])]
        )
        real = torch.from_numpy(np.stack(layers)).to(DEVICE)
        synthetic = torch.from_numpy(np.stack(pool.map(generate_synthetic_source, range(person_count)))).to(DEVICE)
    stamp_images = torch.from_numpy(generate_stamps(1024, np.random.default_rng(0))).to(DEVICE)
    network = DescriptorNetwork()
    if start:
        load_onnx(network, start)
    network.to(DEVICE)

    def generate_pairs() -> list[tuple[Tensor, ...]]:
        mixed = torch.cat(
            [sample_canvases(real, pair_count - pair_count // 4), sample_canvases(synthetic, pair_count // 4)]
        )
        views, positions, usable, anatomy = sample_view_pairs(mixed, stamp_images)
        return list(zip(*views.chunk(2), positions, usable, *anatomy.chunk(2), strict=True))

    # On a CPU, generating a pair costs more than training on it, so each is used several times.
    reuse_count = 1 if DEVICE.type == "cuda" else 4
    steps = itertools.count()
    recent: deque[tuple[Tensor, ...]] = deque(maxlen=pair_count * reuse_count**2)

    def compute_losses(progress: float) -> dict[str, Tensor]:
        if next(steps) % reuse_count == 0:
            recent.extend(generate_pairs())
        first, second, positions, usable, *anatomy = map(torch.stack, zip(*rng.sample(recent, pair_count), strict=True))
        with enable_mixed_precision():
            outputs = network(torch.cat([first, second]))
        return compute_descriptor_losses(outputs, positions, usable, torch.cat(anatomy))

    out.mkdir(parents=True, exist_ok=True)
    train_for_duration(
        network, compute_losses, seconds=seconds, rate=6e-3, checkpoint=out / "dental-descriptor.checkpoint"
    )
    export_onnx(network, torch.ones(1, 2, SIDE, SIDE), out / "dental-descriptor.onnx", OUTPUTS)
