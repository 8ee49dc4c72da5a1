"""Train the network that tells a vessel map's artery, C-arm angle and orientation."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from matching.engine.extraction.angiography.coronary_view import DEGREES_PER_UNIT, INPUT_SIDE_PX, reduce_vessel_map
from matching.engine.extraction.angiography.features import select_run_frames
from matching.engine.types.coronary_view import Artery
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Image
from matching.lab.training.common.export import export_onnx, load_onnx
from matching.lab.training.common.loop import DEVICE, train_for_duration
from matching.lab.training.vessels import vessel_map_trainer
from matching.lab.training.vessels.networks import ReducedMapNetwork, VesselViewClassifier
from matching.lab.training.vessels.views import TreeSampler
from matching.readers.images.traversal import read_path

SYNTHETIC_MAPS_PER_BATCH = 10
REAL_MAPS_PER_BATCH = 6
ANGLE_MAPS_PER_BATCH = 32
TREES_PER_ANGLE = 4
ANGLE_STD_DEGREES = 9
LINEAR_DISTORTION_STD = 0.11
SHIFT_STD = 0.14  # of half the frame
LABEL_SMOOTHING = 0.005


class LabelledMap(NamedTuple):
    reduced_map: Image  # in the C-arm's orientation
    artery: Artery
    lao_degrees: float | None = None


def add_arguments(parser: ArgumentParser) -> None:
    vessel_map_trainer.add_options(parser, seconds=120)
    parser.add_argument("--runs", type=Path, help="a directory whose subdirectories left and right hold real runs")
    parser.add_argument("--samples", type=int, default=2400, help="maps to render (default: %(default)s)")


def run_training(options: Namespace) -> None:
    real_maps = load_real_maps(options.runs) if options.runs else []
    train_classifier(render_synthetic_maps(options.samples), real_maps, options)


def render_synthetic_maps(sample_count: int) -> list[LabelledMap]:
    """Return at least `sample_count` maps, from angles around and between the usual ones."""
    rng = np.random.default_rng()
    tree_sampler = TreeSampler(rng)
    samples: list[LabelledMap] = []
    while len(samples) < sample_count:
        trees, base_angles = tree_sampler.sample_trees(TREES_PER_ANGLE)
        for tree in trees:
            angles = base_angles + rng.normal(0, ANGLE_STD_DEGREES, 2)
            projection = tree_sampler.project_tree(tree, angles, rng.uniform(110, 180), rng.random())
            reduced_map = reduce_vessel_map(tree_sampler.simulate_segmentation(projection))
            samples.append(LabelledMap(reduced_map, tree.artery, angles[0]))
    return samples


def load_real_maps(directory: Path) -> list[LabelledMap]:
    """Return the selected frames of each run in the subdirectories of `directory` that are named after an artery."""
    samples = []
    for artery in Artery:
        for parsed_file in read_path(directory / artery, Modality.ANGIOGRAPHY):
            for film in parsed_file.films:
                frames = select_run_frames(film.frames)
                samples += [LabelledMap(reduce_vessel_map(frame.vessel_map), artery) for frame in frames]
    if not samples:
        raise ValueError(f"Expected runs with filled arteries in {directory}/left or {directory}/right, found none.")
    return samples


def train_classifier(synthetic: list[LabelledMap], real: list[LabelledMap], options: Namespace) -> None:
    network = VesselViewClassifier()
    if options.start:
        load_onnx(network, options.start)
    network.to(DEVICE, memory_format=torch.channels_last)
    rng = np.random.default_rng()

    def compute_losses(progress: float) -> dict[str, Tensor]:
        batch = [synthetic[index] for index in rng.choice(len(synthetic), SYNTHETIC_MAPS_PER_BATCH)]
        if real:
            batch += [real[index] for index in rng.choice(len(real), REAL_MAPS_PER_BATCH)]
        angle_batch = [synthetic[index] for index in rng.choice(len(synthetic), ANGLE_MAPS_PER_BATCH)]
        return {
            "artery": _compute_artery_loss(network.artery, batch),
            "angles": _compute_angle_loss(network.angles, angle_batch),
        }

    train_for_duration(network, compute_losses, seconds=options.seconds, rate=options.rate)
    export_onnx(network, torch.zeros(1, 1, INPUT_SIDE_PX, INPUT_SIDE_PX), options.out, ("artery_logits", "angles"))


def _compute_artery_loss(network: ReducedMapNetwork, batch: list[LabelledMap]) -> Tensor:
    upright = _augment_maps(batch, LINEAR_DISTORTION_STD)
    # The mirror image is the hardest negative. One of the other six orientations stands in for all of them.
    mirrored = upright.flip(3)
    is_mirrored = torch.rand(len(batch), 1, 1, 1, device=DEVICE) < 0.5
    turned = torch.where(is_mirrored, mirrored, upright).rot90(int(torch.randint(1, 4, ())), (2, 3))
    reoriented = [upright, mirrored, turned]
    artery_logits = network(torch.cat(reoriented))
    # One softmax over the orientations and arteries. The first two classes are the upright left and right.
    logits = artery_logits.unflatten(0, (len(reoriented), -1)).transpose(0, 1).flatten(1)
    labels = torch.tensor([list(Artery).index(sample.artery) for sample in batch], device=DEVICE)
    return functional.cross_entropy(logits, labels, label_smoothing=LABEL_SMOOTHING)


def _compute_angle_loss(network: ReducedMapNetwork, batch: list[LabelledMap]) -> Tensor:
    degrees = torch.tensor([[sample.lao_degrees] for sample in batch], dtype=torch.float32, device=DEVICE)
    # A stronger distortion would imitate a change of angle.
    return functional.mse_loss(network(_augment_maps(batch, LINEAR_DISTORTION_STD / 3)), degrees / DEGREES_PER_UNIT)


def _augment_maps(batch: list[LabelledMap], distortion_std: float) -> Tensor:
    """Return the maps with a random affine warp, threshold and uneven gain, which also removes parts of a tree."""
    maps = torch.tensor(np.array([sample.reduced_map for sample in batch]), device=DEVICE)[:, None]
    count = len(maps)
    stds = torch.tensor([distortion_std, distortion_std, SHIFT_STD], device=DEVICE)
    affines = torch.eye(2, 3, device=DEVICE) + stds * torch.randn(count, 2, 3, device=DEVICE)
    grid = functional.affine_grid(affines, list(maps.shape), align_corners=False)
    warped = functional.grid_sample(maps.float(), grid, align_corners=False)
    coarse_gains = 1 + 0.55 * torch.randn(count, 1, 4, 4, device=DEVICE)
    gains = functional.interpolate(coarse_gains, maps.shape[2:], mode="bilinear")
    thresholds = 0.15 * torch.rand(count, 1, 1, 1, device=DEVICE) ** 3
    return (warped * gains.clamp(max=1.3) - thresholds).clamp(0, 1)
