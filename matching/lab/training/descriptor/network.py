"""The dense descriptor network, exactly equivariant to flips.

Channels come in four blocks: as given, flipped left to right, flipped top to bottom, and both. Flipping the
image flips the output and swaps its blocks, so one pass gives the features of all four flips.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.lab.training.common.filters import apply_gaussian_blur

OUTPUTS = ("descriptors", "commonness", "anatomy")
FLIPS: tuple[tuple[int, ...], ...] = ((), (-1,), (-2,), (-2, -1))


def normalize_local_contrast(image: Tensor, mask: Tensor, cell_size: int, floor: float) -> Tensor:
    """Return detail finer than about `cell_size` pixels over its local RMS, independent of exposure and borders."""

    def downsample(values: Tensor) -> Tensor:
        return apply_gaussian_blur(functional.avg_pool2d(values, cell_size), 1)

    weight = downsample(mask) + 1e-4

    def compute_masked_mean(values: Tensor) -> Tensor:
        return functional.interpolate(
            downsample(values * mask) / weight, scale_factor=float(cell_size), mode="bilinear"
        )

    detail = image - compute_masked_mean(image)
    return mask * detail / torch.sqrt(compute_masked_mean(detail * detail) + floor**2)


class FlipConvolution(nn.Module):
    """A convolution whose four output blocks share one set of weights, with batch normalisation."""

    def __init__(self, input_channels: int, output_channels: int, size: int, *, first: bool = False) -> None:
        super().__init__()
        blocks = 1 if first else 4
        self.weight = nn.Parameter(torch.randn(output_channels // 4, blocks, input_channels // blocks, size, size))
        self.weight.data *= (2 / (input_channels * size * size)) ** 0.5
        self.norm = nn.BatchNorm2d(output_channels // 4)
        # Only an even kernel halves an image symmetrically.
        self.stride, self.padding = 2 - size % 2, (size - 1) // 2

    def expand_weights(self, weight: Tensor) -> Tensor:
        """Return the full kernel: one flipped copy of `weight`, with permuted input blocks, for each output block."""
        blocks = weight.unbind(1)
        copies = [
            torch.cat([blocks[(block ^ flip_index) % len(blocks)] for block in range(len(blocks))], 1)
            for flip_index in range(4)
        ]
        return torch.cat([copy.flip(axes) if axes else copy for copy, axes in zip(copies, FLIPS, strict=True)])

    def forward(self, values: Tensor) -> Tensor:
        norm = self.norm
        if not self.training:
            assert norm.running_mean is not None and norm.running_var is not None
            gain = norm.weight / torch.sqrt(norm.running_var + norm.eps)
            weight = self.expand_weights(self.weight * gain.view(-1, 1, 1, 1, 1))
            bias = torch.cat([norm.bias - gain * norm.running_mean] * 4)
            return functional.conv2d(values, weight, bias, self.stride, self.padding)
        values = functional.conv2d(values, self.expand_weights(self.weight), None, self.stride, self.padding)
        # The blocks share their statistics: lay them side by side, which is free in channels-last memory.
        count, channels, height, width = values.shape
        values = norm(values.permute(0, 2, 3, 1).reshape(count, height, width * 4, -1).permute(0, 3, 1, 2))
        return values.permute(0, 2, 3, 1).reshape(count, height, width, channels).permute(0, 3, 1, 2)


class DescriptorNetwork(nn.Module):
    """Maps (count, 2, height, width), the image and its mask with sides that are multiples of 16, to three outputs.

    Every 8 pixels it gives a descriptor, a similarity bias and the logit of being anatomy. It sees only fine detail
    within 14 mm: with more, it learns which tooth this is and not whose.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(FlipConvolution(3, 32, 6, first=True), nn.ReLU(), FlipConvolution(32, 80, 4), nn.ReLU()),
            *(FlipConvolution(80, 160, 4), nn.ReLU(), FlipConvolution(160, 160, 3), nn.ReLU()),
        )
        self.descriptor = FlipConvolution(160, 128, 3)
        self.traits = FlipConvolution(160, 8, 3)

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image, mask = batch[:, :1], batch[:, 1:]
        with torch.autocast(batch.device.type, enabled=False):
            bands = [
                normalize_local_contrast(image, mask, cell_size, floor) for cell_size, floor in ((2, 0.004), (4, 0.01))
            ]
            inputs = torch.cat([*bands, mask], 1)
        features = self.body(inputs.contiguous(memory_format=torch.channels_last) if self.training else inputs)
        descriptors, traits = self.descriptor(features).float(), self.traits(features).float()
        return (
            descriptors * torch.rsqrt((descriptors * descriptors).sum(1, keepdim=True) + 1e-6),
            0.1 * traits[:, 0::2].mean(1, keepdim=True),
            4 * traits[:, 1::2].mean(1, keepdim=True) + 3,
        )
