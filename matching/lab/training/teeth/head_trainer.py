"""Train the segmenter's heads for restorations and primary teeth. Its tooth outlines and numbers do not change."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.lab.training.augmentation.exposure import augment_exposure
from matching.lab.training.common import options
from matching.lab.training.common.class_labels import Label, LabelLayer, rasterise_dentition
from matching.lab.training.common.examples import Example, generate_synthetic_examples
from matching.lab.training.common.export import load_onnx
from matching.lab.training.common.loop import DEVICE, train_for_duration
from matching.lab.training.common.muon import Muon
from matching.lab.training.teeth.feature_cache import CachedWindow, build_feature_cache
from matching.lab.training.teeth.head_examples import load_head_examples
from matching.lab.training.teeth.head_losses import compute_restoration_losses
from matching.lab.training.teeth.network import TeethNetwork, export_network

CROP_SIDE_PX = 80
CROP_STRIDE_PX = 8  # of the coarsest features that the restoration head reads
CROPS_PER_BATCH = 12
AUGMENTED_CROP_COUNT = 6
# The fraction of crops that is centred on each class of pixel.
CROP_FRACTIONS = {"filling": 0.3, "crown": 0.08, "bridge": 0.1, "implant": 0.06, "root_filling": 0.1, "tooth": 0.32}
CROP_FRACTIONS["anywhere"] = 1 - sum(CROP_FRACTIONS.values())
PRIMARY_CELL_COUNTS = {Label.PRESENT: 24, Label.ABSENT: 232}  # per batch


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data_arguments(parser)
    parser.add_argument("--restorations", type=Path, required=True, help="like --labelled, with dental_work outlined")
    parser.add_argument("--films", type=int, default=800, help="film-sized windows to cut (default: %(default)s)")
    parser.add_argument("--holdout-step", type=int, default=0, metavar="N", help="omit every Nth panoramic")
    parser.add_argument("--rate", type=float, default=3e-3, help="the highest learning rate (default: %(default)s)")
    parser.add_argument(
        "--start", type=Path, default=WEIGHTS_DIRECTORY / "teeth.onnx", help="the segmenter (default: the shipped one)"
    )


def run_training(arguments: Namespace) -> None:
    network = TeethNetwork()
    load_onnx(network.trunk, arguments.start, prefix="trunk.")
    cache = build_feature_cache(network.trunk, load_examples(arguments), arguments.films)
    train_heads(network, cache, arguments.out, seconds=arguments.seconds, rate=arguments.rate)


def load_examples(arguments: Namespace) -> list[Example]:
    options.validate_budget(arguments)
    examples = []
    for directory in filter(None, (arguments.restorations, arguments.labelled)):
        examples += load_head_examples(directory, arguments.holdout_step)
    for example in generate_synthetic_examples(arguments.synthetic):
        examples.append(replace(example, class_labels=rasterise_dentition(example.dentition, example.image.shape)))
    return examples


def train_heads(
    network: TeethNetwork, cache: Sequence[CachedWindow], output_path: Path, *, seconds: float, rate: float
) -> None:
    """Train the heads of `network` on `cache`, and export the whole network to `output_path`."""
    crop_sampler = CropSampler(cache)
    primary_cells = {label: _collect_cells(cache, label) for label in PRIMARY_CELL_COUNTS}
    if not len(primary_cells[Label.PRESENT]):
        raise ValueError("No labelled panoramic has primary_teeth; expected at least one child's.")
    heads = nn.ModuleList([network.restoration_head, network.primary_head])
    heads.to(DEVICE, memory_format=torch.channels_last)

    def compute_losses(progress: float) -> dict[str, Tensor]:
        grey, class_labels, quarter, eighth = crop_sampler.sample_batch()
        losses = compute_restoration_losses(network.restoration_head(grey, quarter, eighth), class_labels)
        return losses | {"primary": _compute_primary_loss(network.primary_head, primary_cells)}

    checkpoint = output_path.with_suffix(".checkpoint")
    muon = Muon({network.restoration_head: 10})
    train_for_duration(heads, compute_losses, seconds=seconds, rate=rate, checkpoint=checkpoint, muon=muon)
    export_network(network, output_path)


class CropSampler:
    """Draws square crops of cached windows, with each class of pixel at the centre as often as CROP_FRACTIONS says."""

    def __init__(self, cache: Sequence[CachedWindow]) -> None:
        self.cache = cache
        self.rng = np.random.default_rng()
        cells_by_class: dict[str, list[Tensor]] = {name: [] for name in CROP_FRACTIONS}
        for index, window in enumerate(cache):
            for name, mask in _get_class_masks(window).items():
                cells = functional.max_pool2d(mask[None].float(), CROP_STRIDE_PX)[0].nonzero()
                cells_by_class[name].append(functional.pad(cells, (1, 0), value=index))
        # Each row is (window index, row, column).
        self.cells = [torch.cat(cells).cpu().numpy() for cells in cells_by_class.values()]
        weights = np.array(list(CROP_FRACTIONS.values())) * [len(cells) > 0 for cells in self.cells]
        self.class_probabilities = weights / weights.sum()

    def sample_batch(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the images, label maps, stride-4 features and stride-8 features of CROPS_PER_BATCH crops."""
        class_indices = self.rng.choice(len(self.cells), CROPS_PER_BATCH, p=self.class_probabilities)
        crops = [self._cut_crop(*self.rng.choice(self.cells[index])) for index in class_indices]
        grey, class_labels, quarter, eighth = (torch.stack(part) for part in zip(*crops, strict=True))
        grey = grey.float()
        augmented = grey[:AUGMENTED_CROP_COUNT]
        augmented[:] = augment_exposure(augmented, torch.ones_like(augmented, dtype=torch.bool))
        return grey, class_labels, quarter.movedim(-1, 1).float(), eighth.movedim(-1, 1).float()

    def _cut_crop(self, window_index: int, row: int, column: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        window = self.cache[window_index]
        side_cells = CROP_SIDE_PX // CROP_STRIDE_PX
        corner = np.array([row, column]) - self.rng.integers(2, side_cells - 2, size=2)
        top, left = np.clip(corner, 0, np.array(window.eighth.shape[1:]) - side_cells).tolist()

        def cut_map(values: Tensor, stride_px: int) -> Tensor:
            zoom = CROP_STRIDE_PX // stride_px
            return values[:, top * zoom : (top + side_cells) * zoom, left * zoom : (left + side_cells) * zoom]

        # Features are stacked channels-last, as they are stored.
        quarter, eighth = cut_map(window.quarter, 4).movedim(0, -1), cut_map(window.eighth, 8).movedim(0, -1)
        return cut_map(window.grey, 1), cut_map(window.class_labels, 1), quarter, eighth


def _get_class_masks(window: CachedWindow) -> dict[str, Tensor]:
    labels = window.class_labels[LabelLayer.RESTORATION]
    return {
        "filling": (labels >= Label.PRESENT) & (labels <= Label.FILLING),
        "crown": labels == Label.CROWN,
        "bridge": labels == Label.BRIDGE,
        "implant": labels == Label.IMPLANT,
        "root_filling": window.class_labels[LabelLayer.ROOT_FILLING] == Label.PRESENT,
        # The brighter half of the teeth holds what resembles a restoration: enamel, overlaps and brackets.
        "tooth": window.is_tooth & (window.grey[0] > window.grey[0][window.is_tooth].float().nanmedian()),
        "anywhere": torch.ones_like(window.is_tooth),
    }


def _collect_cells(cache: Sequence[CachedWindow], label: Label) -> Tensor:
    """Return the (cell count, channel) stride-16 features of the cells whose centre has the primary `label`."""
    return torch.cat(
        [
            window.sixteenth.movedim(0, -1)[window.class_labels[LabelLayer.PRIMARY, 8::16, 8::16] == label]
            for window in cache
        ]
    )


def _compute_primary_loss(primary_head: nn.Module, cells_by_label: dict[Label, Tensor]) -> Tensor:
    features = []
    targets = []
    for label, count in PRIMARY_CELL_COUNTS.items():
        cells = cells_by_label[label]
        features.append(cells[torch.randint(len(cells), (count,), device=DEVICE)])
        targets.append(torch.full((count,), float(label is Label.PRESENT), device=DEVICE))
    logits = primary_head(torch.cat(features).float()[..., None, None])
    return functional.binary_cross_entropy_with_logits(logits.flatten(), torch.cat(targets))
