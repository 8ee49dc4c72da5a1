"""Train the tooth segmenter on whole panoramics and on film-sized windows made to look intraoral."""

import copy
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.engine.extraction.dental.tooth_maps import OFFSET_UNIT_CELLS, ShapeChannel
from matching.engine.types.enums import View
from matching.lab.training.augmentation.exposure import add_labels, augment_exposure
from matching.lab.training.augmentation.painting import add_cone_cut, add_restorations, simulate_intraoral
from matching.lab.training.common import options
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.examples import Example
from matching.lab.training.common.label_maps import SLOT_COUNT
from matching.lab.training.common.loop import DEVICE, enable_mixed_precision, train_for_duration
from matching.lab.training.common.muon import Muon
from matching.lab.training.common.window_sampler import Placement, Windows, WindowSampler
from matching.lab.training.teeth.network import TeethNetwork, export_network

PANORAMIC_SIZE = (640, 384)
FILM_SIZE = (192, 160)
PANORAMICS_PER_BATCH, FILMS_PER_BATCH = (14, 128) if DEVICE.type == "cuda" else (1, 6)
FREEZE_BATCH_NORM_AFTER = 0.65  # fraction of the training time
DISTILLATION_WEIGHT = 4


def add_arguments(parser: ArgumentParser) -> None:
    options.add_arguments(parser, "teeth")


def run_training(arguments: Namespace, corrected: Sequence[Example] = ()) -> None:
    network = TeethNetwork()
    rate = options.initialise_network(network, network.trunk.backbone, arguments)
    examples = [*options.load_examples(arguments), *corrected]
    teacher = None if arguments.imagenet else copy.deepcopy(network)
    train_network(network, examples, arguments.out, seconds=arguments.seconds, rate=rate, teacher=teacher)


def train_network(
    network: TeethNetwork,
    examples: Sequence[Example],
    output_path: Path,
    *,
    seconds: float,
    rate: float,
    teacher: TeethNetwork | None,
) -> None:
    """Train the trunk. The heads read its features, so they are held to the predictions of `teacher`, if given."""
    sampler = WindowSampler(examples)
    network.to(DEVICE, memory_format=torch.channels_last)
    if teacher:
        teacher.to(DEVICE, memory_format=torch.channels_last).eval()
    samplers = {"film": sample_film_batch}
    if any(example.view is View.PANORAMIC for example in examples):
        samplers["panoramic"] = sample_panoramic_batch

    def compute_losses(progress: float) -> dict[str, Tensor]:
        # Films and panoramics have different statistics, but must share one set when the network is used.
        if progress > FREEZE_BATCH_NORM_AFTER:
            for module in network.modules():
                module.training = module.training and not isinstance(module, nn.BatchNorm2d)
        network.restoration_head.eval()
        network.primary_head.eval()
        terms: dict[str, Tensor] = {}
        for kind, sample_batch in samplers.items():
            windows = sample_batch(sampler)
            with enable_mixed_precision():
                shapes, position_logits, *head_logits = network(windows.grey)
            if teacher:
                terms[f"{kind}-heads"] = _compute_distillation_loss(head_logits, teacher, windows.grey)
            terms |= {
                f"{kind}-{name}": loss
                for name, loss in _compute_window_losses(shapes.float(), position_logits.float(), windows).items()
            }
        return terms

    muon = Muon({network.trunk: 16, network.trunk.backbone: 6})
    train_for_duration(
        network,
        compute_losses,
        seconds=seconds,
        rate=rate,
        checkpoint=output_path.with_suffix(".checkpoint"),
        muon=muon,
    )
    export_network(network, output_path)


def _compute_distillation_loss(head_logits: Sequence[Tensor], teacher: TeethNetwork, grey: Tensor) -> Tensor:
    with torch.no_grad(), enable_mixed_precision():
        _, _, *teacher_logits = teacher(grey)
    losses = [
        functional.binary_cross_entropy_with_logits(actual.float(), expected.float().sigmoid())
        for actual, expected in zip(head_logits, teacher_logits, strict=True)
    ]
    return DISTILLATION_WEIGHT * torch.stack(losses).sum()


def sample_panoramic_batch(sampler: WindowSampler, count: int = PANORAMICS_PER_BATCH) -> Windows:
    """Return augmented windows that each cover most of a panoramic."""
    rng = BatchRng(count)
    example = sampler.sample_examples(count, View.PANORAMIC)
    scale, stretch = rng.log_uniform(3.2, 4.5), rng.log_uniform(0.88, 1.14)
    placement = Placement(
        example,
        x=sampler.width[example] * rng.uniform(0.44, 0.56),
        y=sampler.height[example] * rng.uniform(0.45, 0.66),
        width=PANORAMIC_SIZE[0] / scale * stretch * rng.random_sign(),
        height=PANORAMIC_SIZE[1] / scale / stretch,
        angle=rng.uniform(-0.08, 0.08),
    )
    windows = add_restorations(
        _relabel_flipped(sampler.sample_windows(placement, PANORAMIC_SIZE, distortion_mm=0.45), placement),
        rng.bernoulli(0.3),
    )
    return replace(windows, grey=add_labels(augment_exposure(windows.grey, windows.is_visible), 0.1))


def sample_film_batch(sampler: WindowSampler, count: int = FILMS_PER_BATCH) -> Windows:
    """Return augmented film-sized windows."""
    rng = BatchRng(count)
    scale = rng.log_uniform(3.9, 6.8)
    placement = sampler.place_films(FILM_SIZE[0] / scale, FILM_SIZE[1] / scale, off_target_fraction=0.1)
    # A film filed upside down must still give teeth; they then belong to the other jaw.
    placement = replace(placement, height=torch.where(rng.bernoulli(0.08), -placement.height, placement.height))
    windows = sampler.sample_windows(placement, FILM_SIZE, distortion_mm=0.45)
    is_intraoral = rng.bernoulli(0.55)
    windows = simulate_intraoral(windows, is_intraoral & ~windows.is_synthetic)
    windows = add_restorations(windows, torch.where(is_intraoral, rng.bernoulli(0.8), rng.bernoulli(0.2)))
    windows = _relabel_flipped(add_cone_cut(windows, is_intraoral & rng.bernoulli(0.2)), placement)
    return replace(windows, grey=add_labels(augment_exposure(windows.grey, windows.is_visible), 0.05))


def _relabel_flipped(windows: Windows, placement: Placement) -> Windows:
    """Return `windows` with slots updated: mirroring swaps left and right, and flipping swaps the jaws."""
    swap = 15 * (placement.width < 0) + 16 * (placement.height < 0)
    return replace(windows, slot=(((windows.slot - 1) ^ swap) + 1) * (windows.slot > 0))


def _compute_window_losses(shapes: Tensor, position_logits: Tensor, windows: Windows) -> dict[str, Tensor]:
    def downsample(values: Tensor) -> Tensor:
        return functional.avg_pool2d(values.float(), 2)

    def compute_cross_entropy(channel: ShapeChannel, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(shapes[:, channel, None], target, reduction="none")

    def compute_weighted_mean(loss: Tensor, weight: Tensor) -> Tensor:
        return (loss * weight).sum() / (weight.sum() + 1)

    tooth, slot = downsample(windows.inside > 0), windows.slot[..., ::2, ::2]
    overlap = downsample(windows.overlap)
    probability = shapes[:, ShapeChannel.TOOTH, None].sigmoid()
    # A confident detection far from every label is often an unlabelled tooth.
    label_weight = torch.where((slot == 0) & (probability > 0.8) & ~windows.is_synthetic, 0.3, 1.0)
    dice_score = 2 * (probability * tooth).sum() / ((probability * label_weight).sum() + tooth.sum() + 1)

    offsets, area = _compute_offsets(slot, tooth)
    # Small teeth and slivers at a film's edge count for as much as molars do.
    tooth_weight = tooth * (1 - 0.8 * overlap) * (area + 50).rsqrt()
    error = (shapes[:, ShapeChannel.RIGHT : ShapeChannel.DOWN + 1] - offsets / OFFSET_UNIT_CELLS).abs()
    arch_position = slot[:, 0, ::2, ::2] - 1
    numbered = (tooth_weight[:, 0, ::2, ::2]) * (arch_position >= 0) * (arch_position < 32)
    return {
        "tooth": 2 * compute_weighted_mean(compute_cross_entropy(ShapeChannel.TOOTH, tooth), label_weight)
        + 1
        - dice_score,
        "overlap": compute_weighted_mean(compute_cross_entropy(ShapeChannel.OVERLAP, overlap), tooth),
        "offset": compute_weighted_mean(2 * error[:, :1] + error[:, 1:], tooth_weight),
        "place": 0.6
        * compute_weighted_mean(
            functional.cross_entropy(position_logits, arch_position.clamp(0, 31), reduction="none"), numbered
        ),
    }


def _compute_offsets(slot: Tensor, tooth: Tensor) -> tuple[Tensor, Tensor]:
    """Return each cell's offset to the centroid of its tooth's visible part, and that part's area in cells."""
    count, _, height, width = slot.shape
    y, x = torch.meshgrid(torch.arange(height, device=DEVICE), torch.arange(width, device=DEVICE), indexing="ij")
    moments = torch.stack([x, y, torch.ones_like(x)]).float()
    index = slot.flatten(2).expand(-1, 3, -1)
    sums = torch.zeros(count, 3, SLOT_COUNT, device=DEVICE).scatter_add_(2, index, (moments * tooth).flatten(2))
    tooth_sums = sums.gather(2, index).view(count, 3, height, width)
    return tooth_sums[:, :2] / tooth_sums[:, 2:].clamp(min=0.25) - moments[:2], tooth_sums[:, 2:]
