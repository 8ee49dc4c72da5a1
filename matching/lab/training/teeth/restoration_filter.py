"""Train the network that tells a restored tooth from a sound one on a sharpened or equalised panoramic.

The labels are the paper's own findings on the panoramics as given, which must be unprocessed ones, and the truth for
synthetic people. The network learns to give the same answer after any viewer's processing.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.engine.extraction.dental.restoration_filter import CROP_SIZE_PX, apply_antialias_filter, crop_tooth
from matching.engine.extraction.dental.restorations import find_restorations
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.training.common import options
from matching.lab.training.common.backbone import Residual, build_conv_block
from matching.lab.training.common.examples import Example
from matching.lab.training.common.export import export_onnx
from matching.lab.training.common.loop import DEVICE, enable_mixed_precision, train_for_duration

PANORAMICS_PER_BATCH = 6
TEETH_PER_PANORAMIC = 12


class RestorationNetwork(nn.Module):
    """Maps crops of teeth to the logit of being restored."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            build_conv_block(2, 16), Residual(16, 24, 2), Residual(24, 48, 2), Residual(48, 64, 2)
        )
        self.context = Residual(64, 64, 2)
        self.head = nn.Linear(64, 1)

    def forward(self, crops: Tensor) -> Tensor:
        logits: Tensor = self.head(self.context(self.features(crops - 0.5)).mean((2, 3)))
        return logits


def add_arguments(parser: ArgumentParser) -> None:
    options.add_data_arguments(parser)


def run_training(arguments: Namespace) -> None:
    examples = [
        _label_restorations(example) for example in options.load_examples(arguments) if example.view is View.PANORAMIC
    ]
    examples = [example for example in examples if example.dentition.teeth]
    network, rng = RestorationNetwork(), np.random.default_rng()
    network.to(DEVICE, memory_format=torch.channels_last)

    def compute_losses(progress: float) -> dict[str, Tensor]:
        samples = [
            pair
            for index in rng.integers(len(examples), size=PANORAMICS_PER_BATCH)
            for pair in _sample_crops(examples[index], rng)
        ]
        crops, labels = (torch.tensor(np.array(part), device=DEVICE) for part in zip(*samples, strict=True))
        with enable_mixed_precision():
            logits = network(crops.contiguous(memory_format=torch.channels_last))
        return {"restored": functional.binary_cross_entropy_with_logits(logits[:, 0].float(), labels.float())}

    train_for_duration(
        network,
        compute_losses,
        seconds=arguments.seconds,
        rate=3e-3,
        checkpoint=arguments.out.with_suffix(".checkpoint"),
    )
    export_onnx(network, torch.zeros(1, 2, *CROP_SIZE_PX[::-1]), arguments.out)


def _label_restorations(example: Example) -> Example:
    if example.is_synthetic:
        return example
    view_estimate = ViewEstimate(example.view, example.pixels_per_mm, Orientation())
    restorations = find_restorations(example.image, example.dentition.teeth, view_estimate)
    return replace(example, dentition=replace(example.dentition, restorations=restorations))


def _sample_crops(example: Example, rng: np.random.Generator) -> list[tuple[Array, bool]]:
    """Return randomly processed crops of the example's teeth, each with whether it is restored."""
    scale, restored = example.pixels_per_mm, {restoration.tooth for restoration in example.dentition.restorations}
    image, pairs = apply_antialias_filter(simulate_processing(example.image, scale, rng), scale), []
    for tooth_index in rng.integers(len(example.dentition.teeth), size=TEETH_PER_PANORAMIC):
        tooth = example.dentition.teeth[tooth_index]
        crop = crop_tooth(
            image, tooth.outline + rng.normal(0, 0.3 * scale, 2), tooth.jaw, scale * rng.lognormal(0, 0.1)
        )
        pairs.append((crop[..., :: rng.choice([1, -1])], tooth_index in restored))
    return pairs


def simulate_processing(image: Image, pixels_per_mm: float, rng: np.random.Generator) -> Image:
    """Apply another machine's blur and noise, and a viewer's sharpening, equalisation and tone curve."""

    def blur_image(low_mm: float, high_mm: float) -> Array:
        return cv2.GaussianBlur(image, (0, 0), rng.uniform(low_mm, high_mm) * pixels_per_mm)

    if rng.random() < 0.25:
        image = blur_image(0.1, 0.4)
    image = image + rng.standard_normal(image.shape, np.float32) * float(rng.uniform(0, 0.12) ** 2)
    if rng.random() < 0.6:
        image = image + rng.uniform(0, 3) * (image - blur_image(0.3, 1.5))
    grey = cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)
    if rng.random() < 0.6:
        grey = cv2.createCLAHE(rng.uniform(1, 6), rng.integers(2, 12, 2).tolist()).apply(grey)
    if rng.random() < 0.25:
        grey = cv2.equalizeHist(grey)
    black, white = rng.uniform(-0.1, 0.2), rng.uniform(0.8, 1.15)
    tones = ((np.linspace(0, 1, 256) - black) / (white - black)).clip(0, 1) ** rng.lognormal(0, 0.3)
    return cv2.LUT(grey, tones.astype(np.float32))
