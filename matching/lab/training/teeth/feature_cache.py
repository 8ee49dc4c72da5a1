"""Augmented windows with the frozen trunk's features, computed once so that a CPU can train the heads."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from matching.engine.types.enums import View
from matching.engine.types.geometry import Array
from matching.lab.training.augmentation.exposure import augment_exposure
from matching.lab.training.augmentation.painting import add_cone_cut, add_restorations, simulate_intraoral
from matching.lab.training.common.batch_rng import BatchRng
from matching.lab.training.common.class_labels import Label, LabelLayer
from matching.lab.training.common.examples import Example
from matching.lab.training.common.loop import DEVICE
from matching.lab.training.common.window_sampler import Placement, Windows, WindowSampler
from matching.lab.training.teeth.network import Trunk

PANORAMIC_SIZE = (512, 256)
FILM_SIZE = (160, 128)
FILMS_PER_BATCH = 8
TARGETED_FILM_FRACTION = 0.6  # centred on a labelled region, and not on a random tooth
TARGET_WEIGHTS = {Label.FILLING: 1, Label.PRESENT: 0.3, Label.CROWN: 2, Label.BRIDGE: 2, Label.IMPLANT: 6}
PRIMARY_TARGET_WEIGHT = 4

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CachedWindow:
    """One window. The features are float16, in the layout of `network.HeadFeatures` without the batch axis."""

    grey: Tensor  # (1, height, width), before the exposure is augmented
    class_labels: Tensor  # (len(LabelLayer), height, width)
    is_tooth: Tensor  # (height, width)
    quarter: Tensor
    eighth: Tensor
    sixteenth: Tensor


@torch.no_grad()
def build_feature_cache(trunk: Trunk, examples: Sequence[Example], film_count: int) -> list[CachedWindow]:
    """Return one window of each panoramic in `examples`, and about `film_count` film-sized windows."""
    sampler = WindowSampler(examples)
    trunk.to(DEVICE, memory_format=torch.channels_last).eval()
    cache: list[CachedWindow] = []
    for batches in (_iter_panoramic_windows(sampler, examples), _iter_film_windows(sampler, examples, film_count)):
        for windows in batches:
            is_augmented = BatchRng(len(windows.grey)).bernoulli(0.5)
            exposed = torch.where(is_augmented, augment_exposure(windows.grey, windows.is_visible), windows.grey)
            _, _, head_features = trunk(exposed)
            features = [values.half() for values in head_features]
            cache += map(CachedWindow, windows.grey.half(), windows.class_labels, windows.inside[:, 0] > 0, *features)
        logger.info("Cached the features of %d windows", len(cache))
    return cache


def _iter_panoramic_windows(sampler: WindowSampler, examples: Sequence[Example]) -> Iterator[Windows]:
    rng = BatchRng(1)
    for index, example in enumerate(examples):
        if example.view is not View.PANORAMIC:
            continue
        x, y = (sampler.tooth_centres[index].amin(0) + sampler.tooth_centres[index].amax(0)) / 2
        scale = rng.log_uniform(3.5, 4.1)
        placement = Placement(
            torch.tensor([index], device=DEVICE),
            x=x + rng.uniform(-5, 5),
            y=y + rng.uniform(-5, 5),
            width=PANORAMIC_SIZE[0] / scale * rng.random_sign(),
            height=PANORAMIC_SIZE[1] / scale,
            angle=rng.uniform(-0.04, 0.04),
        )
        yield sampler.sample_windows(placement, PANORAMIC_SIZE, distortion_mm=0.2)


def _iter_film_windows(sampler: WindowSampler, examples: Sequence[Example], film_count: int) -> Iterator[Windows]:
    rng = BatchRng(FILMS_PER_BATCH)
    target_rows = [(index, *target) for index, example in enumerate(examples) for target in _iter_targets(example)]
    targets = torch.tensor(target_rows, device=DEVICE).float()
    for _ in range(0, film_count, FILMS_PER_BATCH):
        scale = rng.log_uniform(4.2, 6.4)
        placement = sampler.place_films(FILM_SIZE[0] / scale, FILM_SIZE[1] / scale, off_target_fraction=0.03)
        chosen = targets[torch.multinomial(targets[:, 3], FILMS_PER_BATCH, replacement=True)]
        example, x, y, _ = chosen.T[..., None, None, None]
        is_targeted = rng.bernoulli(TARGETED_FILM_FRACTION)
        placement = replace(
            placement,
            example=torch.where(is_targeted.flatten(), example.flatten().long(), placement.example),
            x=torch.where(is_targeted, x + rng.uniform(-30, 30), placement.x),
            y=torch.where(is_targeted, y + rng.uniform(-30, 30), placement.y),
        )
        windows = sampler.sample_windows(placement, FILM_SIZE, distortion_mm=0.45)
        is_intraoral = rng.bernoulli(0.55)
        windows = simulate_intraoral(windows, is_intraoral & ~windows.is_synthetic)
        windows = add_restorations(windows, rng.bernoulli(0.4))
        yield add_cone_cut(windows, is_intraoral & rng.bernoulli(0.15))


def _iter_targets(example: Example) -> Iterator[tuple[float, float, float]]:
    """Yield the x, y and sampling weight of each labelled restoration and group of primary teeth."""
    if example.class_labels is None:
        return
    for label, weight in TARGET_WEIGHTS.items():
        for x, y in _find_centroids(example.class_labels[LabelLayer.RESTORATION] == label):
            yield x, y, weight
    for x, y in _find_centroids(example.class_labels[LabelLayer.PRIMARY] == Label.PRESENT):
        yield x, y, PRIMARY_TARGET_WEIGHT


def _find_centroids(mask: Array) -> Array:
    if not mask.any():
        return np.empty((0, 2))
    return cv2.connectedComponentsWithStats(mask.view(np.uint8))[3][1:]
