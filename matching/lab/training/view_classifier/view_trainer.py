"""Train the view classifier, which estimates an image's view, scale and orientation from its thumbnail."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.engine.extraction.view_classifier import ANGIOGRAM_WIDTH_MM, THUMBNAIL_SIDE_PX
from matching.engine.types.enums import View
from matching.lab.training.augmentation.exposure import add_labels, augment_exposure
from matching.lab.training.augmentation.painting import add_cone_cut, add_restorations, simulate_intraoral
from matching.lab.training.common import options
from matching.lab.training.common.backbone import Backbone, Residual
from matching.lab.training.common.batch_rng import BatchRng, build_coordinates
from matching.lab.training.common.examples import Example, generate_in_parallel, load_angiogram_examples
from matching.lab.training.common.export import export_onnx
from matching.lab.training.common.loop import DEVICE, enable_mixed_precision, train_for_duration
from matching.lab.training.common.muon import Muon
from matching.lab.training.common.window_sampler import Placement, WindowSampler
from matching.lab.training.view_classifier.negative_examples import generate_negative_example

SIZE = (THUMBNAIL_SIDE_PX, THUMBNAIL_SIDE_PX)
BATCH_UNIT = 32 if DEVICE.type == "cuda" else 2  # a batch is twelve of these

Batch = tuple[Tensor, Tensor]  # thumbnails, and the side in mm of a square as large as each


class ViewNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.context = nn.Sequential(Residual(256, 192, stride=2), Residual(192, 192))
        self.head = nn.Linear(192, 10)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return logits of the view, of clockwise quarter turns and of being a negative, and the log side in mm."""
        features = self.context(self.backbone(image)[-1])
        with torch.autocast(image.device.type, enabled=False):
            outputs = self.head(features.float().mean((2, 3)))
        return outputs[:, :4], outputs[:, 4:8], outputs[:, 8], outputs[:, 9] + math.log(60)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_arguments(parser, "layout")
    parser.add_argument("--angiograms", type=Path, help="a directory with JPEG frames of angiograms at any depth")


def run_training(arguments: Namespace) -> None:
    network = ViewNetwork()
    rate = options.initialise_network(network, network.backbone, arguments)
    examples = options.load_examples(arguments) + load_angiogram_examples(arguments.angiograms, arguments.synthetic)
    negative_examples = generate_in_parallel(generate_negative_example, 30 * arguments.synthetic)
    train_network(network, examples, negative_examples, arguments.out, seconds=arguments.seconds, rate=rate)


def train_network(
    network: ViewNetwork,
    examples: Sequence[Example],
    negative_examples: Sequence[np.ndarray],
    output_path: Path,
    *,
    seconds: float,
    rate: float,
) -> None:
    sampler, negative_images = (
        WindowSampler(examples),
        torch.tensor(np.array(negative_examples), device=DEVICE)[:, None],
    )
    network.to(DEVICE, memory_format=torch.channels_last)
    if DEVICE.type == "cpu":  # the first layers take half the time and have the least to learn
        for layer in (network.backbone.conv1, network.backbone.bn1, network.backbone.layer1):
            layer.requires_grad_(False)
    counts = [3 * BATCH_UNIT, 7 * BATCH_UNIT, BATCH_UNIT, BATCH_UNIT]  # in the order of View
    views = torch.repeat_interleave(torch.tensor(counts)).to(DEVICE)
    dental = slice(sum(counts[:2]))

    def compute_losses(progress: float) -> dict[str, Tensor]:
        parts = (
            sample_panoramics(sampler, counts[0]),
            sample_films(sampler, counts[1]),
            sample_angiograms(sampler, counts[2]),
        )
        images, sides = (
            torch.cat(part) for part in zip(*parts, sample_negatives(negative_images, counts[3]), strict=True)
        )
        turns, negative = torch.randint_like(views, 4), BatchRng(len(views)).bernoulli(0.4)
        turned = torch.stack([images.rot90(-turn, (2, 3)) for turn in range(4)])
        images = turned[turns, torch.arange(len(views), device=DEVICE)]
        with enable_mixed_precision():
            view, turn, polarity, side = network(torch.where(negative, 1 - images, images))
        return {
            "view": functional.cross_entropy(view, views, label_smoothing=0.01),
            "turn": functional.cross_entropy(turn[dental], turns[dental], label_smoothing=0.01),
            "polarity": functional.binary_cross_entropy_with_logits(
                polarity[dental], negative.flatten()[dental].float().clamp(0.003, 0.997)
            ),
            "scale": 4 * functional.smooth_l1_loss(side[dental], sides.flatten()[dental].log(), beta=0.02),
        }

    muon = Muon({network: 16, network.backbone: 6})
    train_for_duration(
        network,
        compute_losses,
        seconds=seconds,
        rate=rate,
        checkpoint=output_path.with_suffix(".checkpoint"),
        muon=muon,
    )
    export_onnx(network, torch.rand(1, 1, *SIZE), output_path, ("view", "turn", "polarity", "side"))


def _compute_side_mm(sampler: WindowSampler, placement: Placement) -> Tensor:
    return (placement.width * placement.height).abs().sqrt() / sampler.tooth_scale[placement.example]


def _sample_margins(count: int, probability: float) -> Tensor:
    """Return masks that are false in the margins which a scan or a screenshot leaves."""
    rng, (x, y) = BatchRng(count), build_coordinates(SIZE)
    left, right, top, bottom = (1 - rng.sparse_uniform(0.7, 0, 0.22) for _ in range(4))
    return ((x >= -left) & (x <= right) & (y >= -top) & (y <= bottom)) | ~rng.bernoulli(probability)


def sample_panoramics(sampler: WindowSampler, count: int) -> Batch:
    rng = BatchRng(count)
    example = sampler.sample_examples(count, View.PANORAMIC)
    columns, rows, scale = sampler.width[example], sampler.height[example], sampler.scale[example]
    is_cropped = rng.bernoulli(0.12)  # cut down to the teeth, or to one side
    width_fraction = torch.where(is_cropped, rng.uniform(0.45, 0.75), rng.uniform(0.75, 1.2))
    height_fraction = rng.uniform(0.6, 1.1) + rng.sparse_uniform(0.08, 0, 0.6)
    x = columns * (0.5 + rng.uniform(-0.5, 0.5) * torch.where(is_cropped, 1 - width_fraction, 0.08))
    y = rows * (0.5 + (1 - height_fraction).abs() * rng.uniform(-0.1, 0.5))
    width, height = width_fraction * columns / scale * rng.random_sign(), height_fraction * rows / scale
    placement = Placement(example, x, y, width, height, rng.sparse_uniform(0.6, -0.06, 0.06))
    windows = sampler.sample_windows(placement, SIZE, distortion_mm=1.2)
    # Other machines see more of the neck than these did, so the edge is as often smeared outwards as blank.
    is_visible = (windows.is_visible | rng.bernoulli(0.6)) & _sample_margins(count, 0.15)
    return add_labels(augment_exposure(windows.grey, is_visible), 0.35), _compute_side_mm(sampler, placement)


def sample_films(sampler: WindowSampler, count: int) -> Batch:
    rng = BatchRng(count)
    side = torch.where(rng.bernoulli(0.8), rng.log_uniform(23, 44), rng.log_uniform(17, 68))
    shape = torch.where(rng.bernoulli(0.75), rng.log_uniform(1.05, 1.3), rng.log_uniform(0.75, 1.4))
    placement = sampler.place_films(side * shape, side / shape, off_target_fraction=0.3)
    windows = sampler.sample_windows(placement, SIZE, distortion_mm=0.4)
    is_intraoral = rng.bernoulli(0.5) & (side < 46)
    windows = simulate_intraoral(windows, is_intraoral & ~windows.is_synthetic)
    windows = add_restorations(windows, torch.where(is_intraoral, rng.bernoulli(0.8), rng.bernoulli(0.15)))
    windows = add_cone_cut(windows, is_intraoral & rng.bernoulli(0.25))
    return add_labels(
        augment_exposure(windows.grey, windows.is_visible & _sample_margins(count, 0.12)), 0.08
    ), _compute_side_mm(sampler, placement)


def sample_angiograms(sampler: WindowSampler, count: int) -> Batch:
    rng = BatchRng(count)
    example = sampler.sample_examples(count, View.ANGIOGRAM, synthetic_fraction=0.45)
    x, y = (extent[example] * rng.uniform(0.42, 0.58) for extent in (sampler.width, sampler.height))
    side = ANGIOGRAM_WIDTH_MM * rng.uniform(0.65, 1.15)
    placement = Placement(example, x, y, side * rng.random_sign(), side, rng.sparse_uniform(0.4, -0.4, 0.4))
    windows = sampler.sample_windows(placement, SIZE, distortion_mm=2)
    shutter = torch.hypot(*build_coordinates(SIZE)) < rng.uniform(0.9, 3)
    return add_labels(
        augment_exposure(windows.grey, windows.is_visible & shutter & _sample_margins(count, 0.2)), 0.15
    ), side


def sample_negatives(negative_images: Tensor, count: int) -> Batch:
    rng = BatchRng(count)
    images = negative_images[torch.randint(len(negative_images), (count,), device=DEVICE)]
    return torch.where(rng.bernoulli(0.5), images, augment_exposure(images, _sample_margins(count, 0.15))), rng.uniform(
        1, 1
    )
