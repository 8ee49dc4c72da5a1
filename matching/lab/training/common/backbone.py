"""The first three stages of ResNet-18 (He et al. 2016) for greyscale images, and their building blocks."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional


def build_conv_block(input_channels: int, output_channels: int, size: int = 3) -> nn.Sequential:
    """Return a convolution of kernel side `size`, with batch normalisation and ReLU."""
    return nn.Sequential(
        nn.Conv2d(input_channels, output_channels, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(output_channels),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    """ResNet's basic block."""

    def __init__(self, input_channels: int, output_channels: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(input_channels, output_channels, 3, stride, dilation, dilation, bias=False)
        self.bn1 = nn.BatchNorm2d(output_channels)
        self.conv2 = nn.Conv2d(output_channels, output_channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(output_channels)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1:
            self.downsample = nn.Sequential(
                nn.Conv2d(input_channels, output_channels, 1, stride, bias=False), nn.BatchNorm2d(output_channels)
            )

    def forward(self, features: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(functional.relu(self.bn1(self.conv1(features)))))
        return functional.relu(residual + self.downsample(features))


class Backbone(nn.Module):
    """The encoder. Its attribute names match the published ImageNet weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128, 2), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256, 2), Residual(256, 256))

    def forward(self, image: Tensor) -> list[Tensor]:
        """Return features at strides 2, 4, 8 and 16. Each image is standardised first."""
        centred = image - image.mean((2, 3), keepdim=True)
        standardized = centred / ((centred * centred).mean((2, 3), keepdim=True).sqrt() + 0.01)
        stem = self.conv1(standardized)
        if self.training:  # channels-last is faster, and a one-channel input cannot propagate it
            stem = stem.contiguous(memory_format=torch.channels_last)
        half = functional.relu(self.bn1(stem))
        quarter = self.layer1(functional.max_pool2d(half, 3, 2, 1))
        eighth = self.layer2(quarter)
        return [half, quarter, eighth, self.layer3(eighth)]

    def load_imagenet(self, path: Path) -> None:
        """Start from a ResNet-18 in safetensors form, such as timm's resnet18.a1_in1k."""
        weights = load_file(path)
        weights["conv1.weight"] = weights["conv1.weight"].sum(1, keepdim=True)
        self.load_state_dict({name: weights[name] for name in self.state_dict()})
