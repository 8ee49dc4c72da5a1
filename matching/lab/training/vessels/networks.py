"""The angiography networks. Only the segmenter is shown the image, so the others cannot learn a background."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from matching.lab.training.common.backbone import Residual, build_conv_block
from matching.lab.training.common.filters import compute_local_mean

HEAD_WIDTH = 64  # values in each half of a descriptor


def _build_stem(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def _upsample_features(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class VesselSegmenter(nn.Module):
    """Maps frames, with sides that are multiples of 32, to the logit of each pixel's filled artery."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 64, 80, 96)
        self.stem = nn.Sequential(_build_stem(2, widths[0]), build_conv_block(widths[0], widths[0]))
        self.down = nn.ModuleList(Residual(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(build_conv_block(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], 4, 3, padding=1)

    def forward(self, frames: Tensor) -> Tensor:
        with torch.autocast(frames.device.type, enabled=False):
            mean = compute_local_mean(frames, 8)
            detail = (frames - mean) / (mean + 0.1)
            inputs = torch.cat([8 * detail, 0.5 * detail / (compute_local_mean(detail.abs(), 16) + 0.004)], 1)
        levels = [self.stem(inputs.contiguous(memory_format=torch.channels_last) if self.training else inputs)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for narrow, up in zip(self.narrow[::-1], self.up[::-1]):
            features = up(levels.pop() + _upsample_features(narrow(features)))
        return functional.pixel_shuffle(self.head(features), 2).float() - 3


class VesselDescriptor(nn.Module):
    """Maps vessel maps to two concatenated unit descriptors every 8 pixels, and a similarity bias for each.

    The near one sees a bend or a bifurcation within about 70 mm, and the wide one its position in the tree.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(*_build_stem(1, 16), *_build_stem(16, 48), build_conv_block(48, 64))
        self.middle, self.broad = Residual(64, 128, 2), Residual(128, 128)
        self.coarse = nn.Sequential(Residual(128, 128, 2), Residual(128, 128))
        self.near = nn.Sequential(build_conv_block(192, 256, 1), nn.Conv2d(256, HEAD_WIDTH + 8, 1))
        self.wide = nn.Sequential(build_conv_block(320, 256, 1), nn.Conv2d(256, HEAD_WIDTH + 8, 1))

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        fine, *others = self.encode_levels(functional.avg_pool2d(maps, 2))
        enlarged = [functional.interpolate(x, scale_factor=k, mode="bilinear") for x, k in zip(others, (2.0, 2.0, 4.0))]
        return self.apply_heads(fine, *enlarged)

    def encode_levels(self, halved: Tensor) -> list[Tensor]:
        fine = self.fine(halved)
        middle = self.middle(fine)
        broad = self.broad(middle)
        return [fine, middle, broad, self.coarse(broad)]

    def apply_heads(self, fine: Tensor, middle: Tensor, broad: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        """Return descriptors and biases from the levels at common positions. Training evaluates only a few."""
        heads = [
            self.near(torch.cat([fine, middle], 1)).float(),
            self.wide(torch.cat([fine, broad, coarse], 1)).float(),
        ]
        descriptors = [functional.normalize(head[:, :HEAD_WIDTH], dim=1) for head in heads]
        return torch.cat(descriptors, 1), torch.cat(
            [0.1 * head[:, HEAD_WIDTH:].mean(1, keepdim=True) for head in heads], 1
        )


class ReducedMapNetwork(nn.Module):
    """Maps 40 x 40 vessel maps to `output_count` values each."""

    def __init__(self, output_count: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(*_build_stem(1, 12), *_build_stem(12, 24), *_build_stem(24, 32), nn.Flatten())
        self.head = nn.Sequential(nn.Linear(32 * 5 * 5, 96), nn.ReLU(), nn.Linear(96, output_count))

    def forward(self, maps: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.encoder((maps + 0.01).sqrt()))  # the root gives thin branches more weight
        return outputs


class VesselViewClassifier(nn.Module):
    """Gives the logits of a reduced map being an upright left or right artery, and its LAO angle."""

    def __init__(self) -> None:
        super().__init__()
        self.artery = ReducedMapNetwork(2)
        self.angles = ReducedMapNetwork(1)  # separate, because the classifier learns to ignore the angles

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        return self.artery(maps), self.angles(maps)
