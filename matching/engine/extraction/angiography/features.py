"""The fused matcher's features of a cine run: descriptors on the arteries of its best-opacified frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from matching.engine.extraction import networks
from matching.engine.extraction.angiography.coronary_view import estimate_coronary_view
from matching.engine.extraction.angiography.static_structures import compute_vessel_maps
from matching.engine.extraction.angiography.vessels import (
    is_negative,
    resize_to_working_size,
    segment_arteries,
    trace_centrelines,
)
from matching.engine.extraction.feature_maps import build_feature_map, quantise_image
from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.feature_map import CELL_SIZE_PX, FeatureMap, average_pool
from matching.engine.types.geometry import Array, Frames, Image, Points, Transform, get_size, transform_points
from matching.engine.types.orientation import Orientation

MAX_SAMPLED_FRAMES = 24  # evenly spaced
MAX_FEATURE_MAPS = 6
MIN_FILLING_RATIO = 0.6  # artery length relative to the best-opacified frame
MIN_ARTERY_COVERAGE = 0.06  # of a valid cell's pixels
MAX_ESTIMATED_POSE_COUNT = 2
MAX_POSE_PENALTY = 4.0  # nats


class SelectedFrame(NamedTuple):
    """One frame at the working size, with dark arteries."""

    frame_index: int
    image: Image
    vessel_map: Image
    to_original: Transform  # pixels of `image` to pixels of the run
    is_inverted: bool  # the run is a negative


class RunFeatures(NamedTuple):
    """The fields of a FeatureTemplate that describe arteries. The defaults are those of a run that shows none."""

    feature_maps: tuple[FeatureMap, ...] = ()
    vessels: dict[int, tuple[Points, ...]] = {}  # centrelines, by frame index
    coronary_view: CoronaryView | None = None


def extract_run_features(frames: Frames) -> RunFeatures:
    """Return the features of the frames that `select_run_frames` chooses."""
    return extract_selected_features(select_run_frames(frames))


def select_run_frames(frames: Frames) -> list[SelectedFrame]:
    """Return up to MAX_FEATURE_MAPS of `frames` that show opacified arteries, with their vessel maps."""
    frame_indices = np.unique(np.linspace(0, len(frames) - 1, MAX_SAMPLED_FRAMES).round().astype(int))
    images, to_original = resize_to_working_size(frames[frame_indices])
    is_inverted = is_negative(images[len(images) // 2])
    images = Orientation(negative=is_inverted).apply(images)
    vessel_maps = compute_vessel_maps(images)
    return [
        SelectedFrame(int(frame_indices[index]), images[index], vessel_maps[index], to_original, is_inverted)
        for index in _select_frames([segment_arteries(vessel_map) for vessel_map in vessel_maps])
    ]


def extract_selected_features(frames: Sequence[SelectedFrame]) -> RunFeatures:
    """Describe `frames` as received, and in the likeliest orientations of their arteries."""
    if not frames:
        return RunFeatures()
    view, penalties = estimate_coronary_view([frame.vessel_map for frame in frames])
    likeliest = sorted(penalties, key=penalties.__getitem__)[:MAX_ESTIMATED_POSE_COUNT]
    poses = {pose: penalties[pose] for pose in likeliest if penalties[pose] <= MAX_POSE_PENALTY}
    poses[Orientation()] = 0.0  # nearly every run arrives upright, and a wrong estimate must not hide it
    feature_maps = tuple(
        replace(_extract_frame_features(frame, orientation), pose_penalty=penalty)
        for orientation, penalty in poses.items()
        for frame in frames
    )
    vessels = {frame.frame_index: _trace_frame_centrelines(frame) for frame in frames}
    return RunFeatures(feature_maps, vessels, replace(view, upright=feature_maps[0].orientation))


def _trace_frame_centrelines(frame: SelectedFrame) -> tuple[Points, ...]:
    lines = trace_centrelines(segment_arteries(frame.vessel_map))
    return tuple(transform_points(line, frame.to_original).round(1) for line in lines)


def _select_frames(artery_masks: list[Array]) -> list[int]:
    """Return the indices of well-opacified frames that differ most from each other, and so span the cardiac cycle.

    The selection is greedy, and starts with the best-opacified frame.
    """
    # Counting cells instead of pixels measures the length of the tree rather than the width of its trunk.
    cell_masks = np.array([average_pool(mask, CELL_SIZE_PX) > 0 for mask in artery_masks], np.float32)
    tree_lengths = cell_masks.sum(axis=(1, 2))
    if not tree_lengths.any():
        return []
    shape_vectors = np.array([cv2.GaussianBlur(cell_mask, (0, 0), 1).ravel() for cell_mask in cell_masks])
    shape_vectors /= np.linalg.norm(shape_vectors, axis=1, keepdims=True) + 1e-6
    filling_scores = np.maximum(tree_lengths / tree_lengths.max() - MIN_FILLING_RATIO, 0)
    selected_indices: list[int] = []
    min_distances = np.ones(len(artery_masks))  # from each frame to the selected ones
    while len(selected_indices) < MAX_FEATURE_MAPS:
        gains = filling_scores * min_distances
        if gains.max() <= 1e-5:
            break
        best_index = int(gains.argmax())
        selected_indices.append(best_index)
        similarities = shape_vectors @ shape_vectors[best_index]
        min_distances = np.minimum(min_distances, np.sqrt(np.maximum(1 - similarities - 1e-4, 0)))
    return selected_indices


def _extract_frame_features(frame: SelectedFrame, orientation: Orientation) -> FeatureMap:
    vessel_map = orientation.apply(frame.vessel_map)
    outputs = networks.run_network("vessel_descriptor", vessel_map[None, None])
    descriptors, similarity_biases = (output[0].transpose(1, 2, 0) for output in outputs)
    unit_descriptors = descriptors / np.sqrt(2)  # the network concatenates two unit vectors
    coverage = average_pool(segment_arteries(vessel_map), CELL_SIZE_PX)
    feature_map = build_feature_map(
        quantise_image(orientation.apply(frame.image)),
        frame.to_original @ orientation.get_inverse().compute_transform(get_size(vessel_map)),
        unit_descriptors,
        similarity_biases.mean(axis=-1),
        coverage > MIN_ARTERY_COVERAGE,
        priority=coverage,
        min_valid_fraction=0.25,
    )
    return replace(feature_map, frame=frame.frame_index, orientation=replace(orientation, negative=frame.is_inverted))
