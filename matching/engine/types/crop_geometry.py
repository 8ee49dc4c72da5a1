"""Coordinate transforms and overlaps between crops of one page."""

import cv2
import numpy as np

from matching.engine.types.geometry import Array, Points, Size, Transform, fit_affine, transform_points


def get_bounds(size: Size) -> Points:
    """Return the four outer corners of an image of `size`, with pixel centers at integer coordinates."""
    width, height = size
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], float) - 0.5


def compute_page_homography(corners: Points | None, size: Size) -> Array:
    """Return the 3 x 3 homography from the pixels of a crop to those of its page. None is the whole page."""
    if corners is None:
        return np.eye(3)
    return cv2.getPerspectiveTransform(get_bounds(size).astype(np.float32), np.array(corners, np.float32) - 0.5)


def project_points(points: Points, homography: Array) -> Points:
    """Apply `homography` to (count, 2) `points`."""
    return cv2.perspectiveTransform(np.array([points], np.float64), homography)[0]


def intersect_polygons(first: Points, second: Points) -> Points:
    """Return the intersection of two convex polygons as (count, 2) vertices, by Sutherland-Hodgman clipping.

    cv2.intersectConvexConvex can return a vertex at FLT_MAX for polygons that share an edge, as adjacent crops do.
    """
    vertices = first
    center = second.mean(axis=0)
    for start, end in zip(second, np.roll(second, -1, axis=0)):
        normal = np.array([start[1] - end[1], end[0] - start[0]])
        inward_normal = normal * np.sign((center - start) @ normal)
        distances = (vertices - start) @ inward_normal
        clipped = []
        for index, distance in enumerate(distances):
            previous_distance = distances[index - 1]
            if previous_distance * distance < 0:
                fraction = distance / (distance - previous_distance)
                clipped.append(vertices[index] + fraction * (vertices[index - 1] - vertices[index]))
            if distance >= 0:
                clipped.append(vertices[index])
        vertices = np.array(clipped).reshape(-1, 2)
    return vertices


def compute_area(polygon: Points) -> float:
    return cv2.contourArea(polygon.astype(np.float32)) if len(polygon) >= 3 else 0.0


def approximate_affine(homography: Array, region: Points) -> tuple[Transform, float]:
    """Return the affine transform nearest to `homography` at the vertices of `region`, and its RMS error in pixels."""
    projected = project_points(region, homography)
    transform = fit_affine(region, projected)
    errors = np.linalg.norm(transform_points(region, transform) - projected, axis=1)
    return transform, float(np.sqrt(np.mean(errors**2)))
