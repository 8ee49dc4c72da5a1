"""Instance segmentation: each cell votes for the centre of its tooth, and cells are clustered by their votes."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from matching.engine.extraction.dental.tooth_maps import OFFSET_UNIT_CELLS, ShapeChannel, ToothMaps
from matching.engine.types.dentition import orient_clockwise
from matching.engine.types.geometry import Array, Points

VOTE_STD_MM = np.array([0.7, 1.8])  # (x, y); votes are more precise across a tooth than along it
MIN_VOTE_PROBABILITY = 0.4  # that a voting cell belongs to a tooth
MIN_VOTE_AREA_MM2 = 4.0  # of the cells that vote for one centre
MAX_VOTE_DISTANCE_STDS = 5
MIN_TOOTH_AREA_MM2 = 18.0
MIN_MEAN_PROBABILITY = 0.8  # over a tooth's cells
MAX_OVERLAP_MM = 2.0  # how far a tooth may extend behind its neighbour
OUTLINE_UPSAMPLING = 4
OUTLINE_THRESHOLD = 0.42


@dataclass(frozen=True)
class ToothInstance:
    outline: Points  # in cells, clockwise
    position_probabilities: Array  # (32,), in the order of numbering.ARCHES

    @property
    def centre(self) -> Points:
        """The centre of the outline's bounding box."""
        return (self.outline.min(0) + self.outline.max(0)) / 2


def find_instances(maps: ToothMaps) -> list[ToothInstance]:
    """Return the teeth in `maps`, in cell coordinates."""
    probabilities = expit(maps.shapes[ShapeChannel.TOOTH])
    rows, columns = np.nonzero(probabilities > MIN_VOTE_PROBABILITY)
    offsets = maps.shapes[ShapeChannel.RIGHT :, rows, columns].T
    votes = np.stack([columns, rows], 1) + OFFSET_UNIT_CELLS * offsets
    vote_std = VOTE_STD_MM * maps.cells_per_mm
    centres = _find_vote_peaks(votes, probabilities.shape, vote_std, MIN_VOTE_AREA_MM2 * maps.cells_per_mm**2)
    if not len(centres):
        return []
    distances = cdist(votes / vote_std, centres / vote_std)
    labels = np.zeros(probabilities.shape, np.int32)  # 0 is the background
    labels[rows, columns] = np.where(distances.min(1) < MAX_VOTE_DISTANCE_STDS, distances.argmin(1) + 1, 0)
    instances = (
        _build_instance(maps, probabilities, labels, label, box)
        for label, box in enumerate(ndimage.find_objects(labels), 1)
        if box
    )
    return [instance for instance in instances if instance]


def _find_vote_peaks(votes: Points, shape: tuple[int, ...], vote_std: Array, min_vote_count: float) -> Points:
    """Return the (x, y) local maxima of the vote density that more than `min_vote_count` votes support."""
    x, y = np.clip(np.round(votes), 0, np.array(shape[::-1]) - 1).astype(int).T
    histogram = np.bincount(y * shape[1] + x, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float32)
    density = cv2.GaussianBlur(histogram, (0, 0), vote_std[0], sigmaY=vote_std[1], borderType=cv2.BORDER_CONSTANT)
    radius = np.round(2 * vote_std[::-1]).astype(int)
    is_local_maximum = density == cv2.dilate(density, np.ones(2 * radius + 1))
    vote_counts = density * 2 * np.pi * vote_std.prod()
    return np.argwhere(is_local_maximum & (vote_counts > min_vote_count))[:, ::-1].astype(float)


def _build_instance(
    maps: ToothMaps, probabilities: Array, labels: Array, label: int, box: tuple[slice, ...]
) -> ToothInstance | None:
    """Return the tooth whose cells in `box` have `label`, or None if its probability or its area is too small."""
    margin = round(MAX_OVERLAP_MM * maps.cells_per_mm)
    top, left = (max(0, side.start - margin - 1) for side in box)
    window = np.s_[top : box[0].stop + margin + 1, left : box[1].stop + margin + 1]
    is_member = labels[window] == label
    window_probabilities = probabilities[window]
    if window_probabilities[is_member].mean() < MIN_MEAN_PROBABILITY:
        return None
    distances = cv2.distanceTransform((~is_member).astype(np.uint8), cv2.DIST_L2, 3)
    is_overlap = (maps.shapes[ShapeChannel.OVERLAP][window] > 0) & (distances <= margin)
    is_adjacent_background = (labels[window] == 0) & (distances < 1.5)
    outline = _trace_outline(window_probabilities * (is_member | is_overlap | is_adjacent_background))
    if len(outline) < 3 or cv2.contourArea(outline) < MIN_TOOTH_AREA_MM2 * maps.cells_per_mm**2:
        return None
    rows, columns = np.nonzero(is_member)
    position_logits = maps.position_logits[:, (rows + top) // 2, (columns + left) // 2]
    position_probabilities = softmax(position_logits, axis=0).mean(1)
    return ToothInstance(orient_clockwise(outline + np.array([left, top], float)), position_probabilities)


def _trace_outline(probabilities: Array) -> Points:
    """Return the outline of the largest region above OUTLINE_THRESHOLD, with sub-cell precision."""
    blurred = cv2.GaussianBlur(probabilities, (3, 3), 0.5)
    upsampled = cv2.resize(blurred, None, fx=OUTLINE_UPSAMPLING, fy=OUTLINE_UPSAMPLING)
    mask = (upsampled > OUTLINE_THRESHOLD).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest_contour = max(contours, key=cv2.contourArea, default=np.zeros((0, 2)))
    return (largest_contour.reshape(-1, 2).astype(np.float32) + 0.5) / OUTLINE_UPSAMPLING - 0.5
