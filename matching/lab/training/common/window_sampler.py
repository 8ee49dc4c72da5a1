"""The label maps of all examples on the training device, and randomly placed windows resampled from them."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from matching.engine.types.enums import View
from matching.engine.types.geometry import Size
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.class_labels import Label, create_label_map
from matching.lab.training.common.examples import Example
from matching.lab.training.common.label_maps import LAYER_RANGES, Layer, build_label_maps
from matching.lab.training.common.loop import DEVICE


@dataclass(frozen=True)
class Windows:
    """Maps of shape (count, 1, height, width), as defined by `label_maps.Layer`."""

    grey: Tensor
    inside: Tensor
    depth: Tensor
    canal: Tensor
    bite: Tensor
    slot: Tensor
    overlap: Tensor
    class_labels: Tensor  # (count, len(LabelLayer), height, width)
    is_visible: Tensor  # false beyond the radiograph's edge
    is_synthetic: Tensor  # (count, 1, 1, 1)

    @property
    def size(self) -> Size:
        return self.grey.shape[-1], self.grey.shape[-2]


@dataclass(frozen=True)
class Placement:
    """The positions of a batch of windows. Each field has shape (count, 1, 1, 1)."""

    example: Tensor
    x: Tensor  # the centre, in the example's pixels
    y: Tensor
    width: Tensor  # in mm; negative to mirror
    height: Tensor
    angle: Tensor


class WindowSampler:
    """Holds every example's maps in one flat tensor, so that a batch is resampled in one operation."""

    def __init__(self, examples: Sequence[Example]) -> None:
        with ThreadPoolExecutor(4) as pool:
            # A pixel's eight bytes are fetched as one number.
            packed_maps = list(
                pool.map(lambda example: torch.from_numpy(build_label_maps(example).view(np.int64).ravel()), examples)
            )
        self.pixels = torch.cat([packed_map.to(DEVICE) for packed_map in packed_maps])
        self.class_labels = torch.cat([_flatten_class_labels(example) for example in examples], 1).to(DEVICE)
        self.start = _to_batch_tensor(np.cumsum([0] + [len(packed_map) for packed_map in packed_maps[:-1]]))
        self.height, self.width = (
            _to_batch_tensor([example.image.shape[axis] for example in examples]) for axis in (0, 1)
        )
        self.scale = _to_batch_tensor([example.pixels_per_mm for example in examples]).float()
        self.is_synthetic = _to_batch_tensor([example.is_synthetic for example in examples])
        self.tooth_scale = _to_batch_tensor(_estimate_tooth_scales(examples)).float()
        self.views = {view: _to_batch_tensor([example.view is view for example in examples]) for view in View}
        self.tooth_centres = torch.tensor(
            np.array([_get_tooth_centres(example) for example in examples]), device=DEVICE
        ).float()
        self.low, self.high = torch.tensor(LAYER_RANGES, device=DEVICE).T

    def sample_examples(self, count: int, *views: View, synthetic_fraction: float = 0.12) -> Tensor:
        """Return the indices of `count` random examples of these views."""
        is_requested = torch.stack([self.views[view] for view in views]).any(0).flatten()
        real, synthetic = is_requested & ~self.is_synthetic.flatten(), is_requested & self.is_synthetic.flatten()
        probabilities = (1 - synthetic_fraction) * real / real.sum().clamp(min=1)
        probabilities += synthetic_fraction * synthetic / synthetic.sum().clamp(min=1)
        return torch.multinomial(probabilities, count, replacement=True)

    def place_films(self, width: Tensor, height: Tensor, *, off_target_fraction: float) -> Placement:
        """Return placements of about these sizes in mm, centred on a tooth or, for `off_target_fraction`, anywhere."""
        count = len(width)
        rng = BatchRng(count)
        example = self.sample_examples(count, View.PANORAMIC, View.FILM, synthetic_fraction=0.27)
        targets = self.tooth_centres[example, torch.randint(self.tooth_centres.shape[1], (count,), device=DEVICE)]
        scale, columns, rows = self.scale[example], self.width[example], self.height[example]
        is_off_target = rng.bernoulli(off_target_fraction)
        x = torch.where(is_off_target, columns * rng.uniform(0.2, 0.8), targets[:, 0].view_as(scale))
        y = torch.where(is_off_target, rows * rng.uniform(0.33, 0.8), targets[:, 1].view_as(scale))
        x, y = x + scale * rng.uniform(-8, 8), y + scale * rng.uniform(-8, 8)
        is_film = self.views[View.FILM][example]
        x = torch.where(is_film, columns / 2 + scale * rng.uniform(-3, 3), x)
        y = torch.where(is_film, rows / 2 + scale * rng.uniform(-3, 3), y)
        stretch = rng.log_uniform(0.87, 1.15)  # a tilted beam lengthens or shortens teeth
        angle = rng.uniform(-1, 1) * torch.where(rng.bernoulli(0.4), 0.6 - 0.25 * is_film, 0.12)
        return Placement(example, x, y, width * stretch * rng.random_sign(), height / stretch, angle)

    def sample_windows(self, placement: Placement, size: Size, *, distortion_mm: float) -> Windows:
        """Resample the placed windows to `size`, with a smooth distortion of about `distortion_mm`."""
        rng, (width, height) = BatchRng(len(placement.x), size), size
        u = placement.width * ((torch.arange(width, device=DEVICE) + 0.5) / width - 0.5)
        v = placement.height * ((torch.arange(height, device=DEVICE)[:, None] + 0.5) / height - 0.5)
        u = u + v * rng.uniform(-0.12, 0.12) * distortion_mm + distortion_mm * rng.smooth_noise(48)
        v = v + distortion_mm * rng.smooth_noise(48)
        scale, columns, rows = (
            self.scale[placement.example],
            self.width[placement.example],
            self.height[placement.example],
        )
        cos, sin = scale * placement.angle.cos(), scale * placement.angle.sin()
        x, y = placement.x + cos * u - sin * v, placement.y + sin * u + cos * v
        is_visible = (x > -1) & (x < columns) & (y > -1) & (y < rows)
        x, y = x.clamp(min=0).minimum(columns - 1.001), y.clamp(min=0).minimum(rows - 1.001)
        corner = self.start[placement.example] + y.long() * columns + x.long()

        def read_pixels(index: Tensor) -> Tensor:
            return self.pixels[index[..., None]].view(torch.uint8)

        x_fraction, y_fraction = x.frac()[..., None], y.frac()[..., None]
        above, below = (
            read_pixels(i).float().lerp(read_pixels(i + 1).float(), x_fraction) for i in (corner, corner + columns)
        )
        maps = torch.addcmul(self.low, above.lerp(below, y_fraction), (self.high - self.low) / 255)
        grey, soft, inside, depth, canal, bite = maps.movedim(-1, 0)[: Layer.SLOT].contiguous()
        nearest = corner + (y.frac() > 0.5) * columns + (x.frac() > 0.5)
        labels = read_pixels(nearest)
        class_labels = self.class_labels[:, nearest[:, 0]].movedim(0, 1) * is_visible
        step = scale * (placement.width * placement.height / (width * height)).abs().sqrt()
        grey = grey.lerp(soft, ((step - 1.3) / 3).clamp(0, 1))
        slot, overlap = labels[..., Layer.SLOT].long() * is_visible, labels[..., Layer.OVERLAP] > 0
        inside = inside.masked_fill(~is_visible, LAYER_RANGES[Layer.INSIDE][0])
        is_synthetic = self.is_synthetic[placement.example]
        return Windows(grey, inside, depth, canal, bite, slot, overlap, class_labels, is_visible, is_synthetic)


def _flatten_class_labels(example: Example) -> Tensor:
    """Return the example's label map with shape (len(LabelLayer), pixel count)."""
    labels = example.class_labels
    if labels is None:
        labels = create_label_map(example.image.shape, Label.UNKNOWN)
    return torch.from_numpy(labels).flatten(1)


def _to_batch_tensor(values: object) -> Tensor:
    return torch.tensor(values, device=DEVICE).view(-1, 1, 1, 1)


def _get_tooth_centres(example: Example) -> list[tuple[float, float]]:
    """Return 32 tooth centres in pixels, repeated as needed."""
    height, width = example.image.shape
    tooth_centres = [tooth.outline.mean(0) for tooth in example.dentition.teeth] or [(width / 2, height / 2)]
    return [(tooth_centres[i % len(tooth_centres)][0], tooth_centres[i % len(tooth_centres)][1]) for i in range(32)]


def _estimate_tooth_scales(examples: Sequence[Example]) -> list[float]:
    """Return each panoramic's tooth size relative to the median. A film shows that, but not its true scale."""
    sizes = [
        {
            tooth.fdi: np.log(tooth.outline.std(0).prod() + 1) / 2 - np.log(example.pixels_per_mm)
            for tooth in example.dentition.teeth
        }
        if example.view is View.PANORAMIC and not example.is_synthetic
        else {}
        for example in examples
    ]
    sizes_by_fdi = defaultdict(list)
    for example_sizes in sizes:
        for fdi, size in example_sizes.items():
            sizes_by_fdi[fdi].append(size)
    median_sizes = {fdi: np.median(values) for fdi, values in sizes_by_fdi.items()}
    # The estimate is shrunk towards 1 when there are few teeth.
    return [
        float(np.exp(sum(size - median_sizes[fdi] for fdi, size in example_sizes.items()) / (len(example_sizes) + 8)))
        for example_sizes in sizes
    ]
