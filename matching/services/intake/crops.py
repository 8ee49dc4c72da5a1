"""Geometric relations between radiographs cropped from the same original file."""

from collections.abc import Iterable

import numpy as np

from matching.engine.types import crop_geometry
from matching.engine.types.geometry import Array, Points
from matching.models import Radiograph

MIN_OVERLAP_FRACTION = 0.5  # of the smaller crop's area, for two crops to show the same film


def get_page_index(radiograph: Radiograph) -> int:
    return radiograph.crop["page"] if radiograph.crop else 0


def get_bounds(radiograph: Radiograph) -> Points:
    """Return the (4, 2) corner coordinates of `radiograph` in its unrotated pixels."""
    return crop_geometry.get_bounds((radiograph.width, radiograph.height))


def filter_same_page(radiograph: Radiograph, candidates: Iterable[Radiograph]) -> list[Radiograph]:
    """Return the `candidates` that were cropped from the same page of the same file as `radiograph`.

    A photograph corresponds only to another copy of itself, and never to a film that was marked on it.
    """
    return [other for other in candidates if _get_page_key(other) == _get_page_key(radiograph)]


def compute_homography(source: Radiograph, target: Radiograph) -> Array:
    """Return the homography from the unrotated pixels of `source` to those of `target`, a crop of the same page."""
    return np.linalg.inv(_compute_page_homography(target)) @ _compute_page_homography(source)


def find_overlapping(radiograph: Radiograph, candidates: Iterable[Radiograph]) -> list[Radiograph]:
    """Return the `candidates` that show the same film as `radiograph`, largest intersection first."""
    polygon = _compute_page_polygon(radiograph)
    matches = []
    for candidate in filter_same_page(radiograph, candidates):
        candidate_polygon = _compute_page_polygon(candidate)
        shared_area = crop_geometry.compute_area(crop_geometry.intersect_polygons(polygon, candidate_polygon))
        smaller_area = min(crop_geometry.compute_area(polygon), crop_geometry.compute_area(candidate_polygon))
        if shared_area >= MIN_OVERLAP_FRACTION * smaller_area:
            matches.append((shared_area, candidate))
    matches.sort(key=lambda match: -match[0])
    return [candidate for _, candidate in matches]


def _get_page_key(radiograph: Radiograph) -> tuple[str, int, bool]:
    digest = radiograph.pixels if radiograph.projection else radiograph.exhibit.sha256  # projections share no page
    return digest, get_page_index(radiograph), radiograph.is_photograph


def _compute_page_homography(radiograph: Radiograph) -> Array:
    corners = radiograph.crop["corners"] if radiograph.crop else None
    return crop_geometry.compute_page_homography(corners, (radiograph.width, radiograph.height))


def _compute_page_polygon(radiograph: Radiograph) -> Points:
    return crop_geometry.project_points(get_bounds(radiograph), _compute_page_homography(radiograph))
