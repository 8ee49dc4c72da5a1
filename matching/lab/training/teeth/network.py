"""The tooth segmenter: a U-Net that predicts each pixel's offset to the centre of its tooth, and two heads."""

from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from matching.engine.extraction.dental.tooth_maps import CORONAL_KINDS, RestorationChannel, ShapeChannel
from matching.lab.training.common.backbone import Backbone, Residual, build_conv_block
from matching.lab.training.common.export import export_onnx
from matching.lab.training.common.filters import compute_local_mean


class UpsamplingBlock(nn.Module):
    """Doubles the resolution and adds the encoder's features there."""

    def __init__(self, coarse: int, fine: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(coarse, outputs, 2, 2)
        self.lateral = nn.Conv2d(fine, outputs, 1, bias=False)
        self.mix = nn.Sequential(*(build_conv_block(outputs, outputs) for _ in range(depth)))

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        mixed: Tensor = self.mix(self.enlarge(coarse) + self.lateral(fine))
        return mixed


class HeadFeatures(NamedTuple):
    """The trunk's features that the heads read, named by their resolution."""

    quarter: Tensor  # 112 channels
    eighth: Tensor  # 96 channels
    sixteenth: Tensor  # 416 channels


class Trunk(nn.Module):
    """The U-Net that outlines and numbers teeth."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        # Numbering is counting from the midline, which takes a view of half the arch.
        self.context = nn.Sequential(
            Residual(256, 192, stride=2), Residual(192, 192, dilation=2), Residual(192, 192, dilation=3)
        )
        self.to_sixteenth = UpsamplingBlock(192, 256, 160, 2)
        self.to_eighth = UpsamplingBlock(160, 128, 96, 2)
        self.to_quarter = UpsamplingBlock(96, 64, 48, 2)
        self.to_half = UpsamplingBlock(48, 64, 32, 1)
        self.shapes = nn.Conv2d(32, len(ShapeChannel), 1)
        self.places = nn.ConvTranspose2d(96, 32, 2, 2)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, HeadFeatures]:
        half, quarter, eighth, sixteenth = self.backbone(image)
        decoded_sixteenth = self.to_sixteenth(self.context(sixteenth), sixteenth)
        decoded_eighth = self.to_eighth(decoded_sixteenth, eighth)
        decoded_quarter = self.to_quarter(decoded_eighth, quarter)
        features = HeadFeatures(
            quarter=torch.cat([quarter, decoded_quarter], 1),
            eighth=decoded_eighth,
            sixteenth=torch.cat([sixteenth, decoded_sixteenth], 1),
        )
        return self.shapes(self.to_half(decoded_quarter, half)), self.places(decoded_eighth), features


class RestorationHead(nn.Module):
    """A small U-Net on the image, which takes its anatomical context from the trunk.

    It reads the image itself because the trunk learned to outline a tooth alike with and without a restoration.
    """

    def __init__(self) -> None:
        super().__init__()
        self.to_half = nn.Sequential(_build_strided_block(2, 16, 4), build_conv_block(16, 16))
        self.to_quarter = _build_strided_block(16, 32, 3)
        self.quarter_context = build_conv_block(112, 32, 1)
        self.quarter_mix = Residual(32, 32)
        self.to_eighth = _build_strided_block(32, 48, 3)
        self.eighth_context = build_conv_block(96, 48, 1)
        self.eighth_mix = nn.Sequential(Residual(48, 48), Residual(48, 48, dilation=2))
        self.dropout = nn.Dropout2d(0.15)
        self.up_to_quarter = UpsamplingBlock(48, 32, 32, 1)
        self.up_to_half = UpsamplingBlock(32, 16, 16, 1)
        self.logits = nn.ConvTranspose2d(16, RestorationChannel.FIRST_KIND + len(CORONAL_KINDS), 2, 2)
        prior_logits = [-4.0] * RestorationChannel.FIRST_KIND + [0.0] * len(CORONAL_KINDS)  # few pixels are restored
        self.logits.bias = nn.Parameter(torch.tensor(prior_logits))

    def forward(self, image: Tensor, trunk_quarter: Tensor, trunk_eighth: Tensor) -> Tensor:
        detail = image - compute_local_mean(image, 16)
        contrast = detail / (compute_local_mean(detail.abs(), 16) + 0.03)
        inputs = torch.cat([4 * image - 2, contrast], 1)
        if self.training:
            inputs = inputs.contiguous(memory_format=torch.channels_last)
        half = self.to_half(inputs)
        quarter = self.quarter_mix(self.to_quarter(half) + self.dropout(self.quarter_context(trunk_quarter)))
        eighth = self.eighth_mix(self.to_eighth(quarter) + self.dropout(self.eighth_context(trunk_eighth)))
        logits: Tensor = self.logits(self.up_to_half(self.up_to_quarter(eighth, quarter), half))
        return logits


class TeethNetwork(nn.Module):
    """Takes sides that are multiples of 32. `engine.extraction.dental.tooth_maps` defines the outputs."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.restoration_head = RestorationHead()
        self.primary_head = nn.Sequential(nn.Dropout(0.3), build_conv_block(416, 48, 1), nn.Conv2d(48, 1, 1))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        shapes, position_logits, features = self.trunk(image)
        restoration_logits = self.restoration_head(image, features.quarter, features.eighth)
        return shapes, position_logits, restoration_logits, self.primary_head(features.sixteenth)


def export_network(network: TeethNetwork, path: Path) -> None:
    export_onnx(network, torch.rand(1, 1, 64, 64), path, ("shapes", "places", "restorations", "primary"))


def _build_strided_block(input_channels: int, output_channels: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, size, 2, 1, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(inplace=True),
    )
