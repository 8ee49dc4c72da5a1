"""Segmentation of the arteries in an angiogram frame, and tracing of their centrelines."""

import cv2
import numpy as np
from scipy.special import expit
from skimage.morphology import skeletonize

from matching.engine.extraction import networks
from matching.engine.types.geometry import Array, Frames, Image, Points, Transform, compute_resize_transform, get_size

WORKING_SIDE_PX = 320  # the heart fills the frame, so a pixel is about 0.4 mm
VESSEL_THRESHOLD = 0.35
MIN_COMPONENT_AREA_PX = 120  # smaller components are more often lung markings than arteries
MIN_CENTRELINE_LENGTH_PX = 6
SIMPLIFICATION_TOLERANCE_PX = 0.8

_NEIGHBOUR_OFFSETS = ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1))

Pixel = tuple[int, int]  # (x, y)


def resize_to_working_size(frames: Frames) -> tuple[Frames, Transform]:
    """Return `frames` scaled and edge-padded to WORKING_SIDE_PX square, and the transform back to their pixels."""
    size = get_size(frames)
    scale = WORKING_SIDE_PX / max(size)
    width, height = (max(1, round(side * scale)) for side in size)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    resized = np.stack([cv2.resize(frame, (width, height), interpolation=interpolation) for frame in frames])
    padded = np.pad(resized, ((0, 0), (0, WORKING_SIDE_PX - height), (0, WORKING_SIDE_PX - width)), "edge")
    return padded, compute_resize_transform((width, height), size)


def compute_vessel_map(frame: Image) -> Image:
    """Return the amount of opacified artery, from 0 to 1, at each pixel of a working-size `frame`."""
    logits = networks.run_network("vessels", frame[None, None])[0][0, 0]
    vessel_map: Image = expit(logits)
    return vessel_map


def segment_arteries(vessel_map: Image) -> Array:
    """Return the mask of `vessel_map` above VESSEL_THRESHOLD, without components below MIN_COMPONENT_AREA_PX."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats((vessel_map > VESSEL_THRESHOLD).astype(np.uint8))
    is_artery = statistics[:, cv2.CC_STAT_AREA] >= MIN_COMPONENT_AREA_PX
    is_artery[0] = False  # the background
    return is_artery[labels]


def is_negative(frame: Image) -> bool:
    """Return whether the arteries of a working-size `frame` are bright, as some workstations export them."""
    original_area = segment_arteries(compute_vessel_map(frame)).sum()
    inverted_area = segment_arteries(compute_vessel_map(1 - frame)).sum()
    return bool(inverted_area > max(1.5 * original_area, 5 * MIN_COMPONENT_AREA_PX))


def trace_centrelines(mask: Array) -> tuple[Points, ...]:
    """Return the skeleton of `mask` as polylines that meet at its bifurcations."""
    rows, columns = np.nonzero(skeletonize(mask))
    skeleton = set(zip(columns.tolist(), rows.tolist()))

    def get_neighbours(pixel: Pixel) -> list[Pixel]:
        adjacent_pixels = [(pixel[0] + dx, pixel[1] + dy) for dx, dy in _NEIGHBOUR_OFFSETS]
        return [neighbour for neighbour in adjacent_pixels if neighbour in skeleton]

    unvisited = set(skeleton)
    centrelines = []
    # Paths start at end points, which have the fewest neighbours, and stop where they reach an earlier path.
    for start in sorted(skeleton, key=lambda pixel: (len(get_neighbours(pixel)), pixel)):
        if start not in unvisited:
            continue
        unvisited.remove(start)
        visited_neighbours = [pixel for pixel in get_neighbours(start) if pixel not in unvisited]
        path = [*visited_neighbours[:1], start]
        while next_pixels := [pixel for pixel in get_neighbours(path[-1]) if pixel in unvisited]:
            unvisited.remove(next_pixels[0])
            path.append(next_pixels[0])
        junction_pixels = [pixel for pixel in get_neighbours(path[-1]) if pixel not in path[-3:]]
        path += junction_pixels[:1]
        if len(path) >= MIN_CENTRELINE_LENGTH_PX:
            centrelines.append(cv2.approxPolyDP(np.array(path, np.float32), SIMPLIFICATION_TOLERANCE_PX, False)[:, 0])
    return tuple(centrelines)
