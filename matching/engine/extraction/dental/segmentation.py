"""Segmentation and numbering of the teeth on a radiograph, and segmentation of their restorations."""

import numpy as np

from matching.engine.extraction.dental.contours import refine_outlines
from matching.engine.extraction.dental.instances import ToothInstance, find_instances
from matching.engine.extraction.dental.numbering import assign_fdi_numbers
from matching.engine.extraction.dental.primary_teeth import withhold_permanent_numbers
from matching.engine.extraction.dental.restoration_regions import (
    compute_kind_masks,
    extract_restorations,
    is_prosthesis,
)
from matching.engine.extraction.dental.tooth_maps import ToothMaps, compute_tooth_maps
from matching.engine.types.dentition import Dentition, Jaw, Tooth, orient_clockwise
from matching.engine.types.enums import View
from matching.engine.types.geometry import Image, transform_points
from matching.engine.types.view_estimate import ViewEstimate

# A film seldom shows the midline or the last tooth, so its numbers need a higher posterior.
MIN_NUMBER_PROBABILITY = {View.PANORAMIC: 0.25, View.FILM: 0.9}
MAX_VERTICAL_OFFSET_MM = 55  # from the median tooth; detections further away are burned-in text


def find_dentition(image: Image, view_estimate: ViewEstimate) -> Dentition:
    """Return the teeth and classified restorations, outlined in the pixels of `image`."""
    if view_estimate.view not in MIN_NUMBER_PROBABILITY:
        return Dentition()
    maps = compute_tooth_maps(image, view_estimate)
    kind_masks = compute_kind_masks(maps)
    instances = [instance for instance in find_instances(maps) if not is_prosthesis(instance.outline, kind_masks)]
    teeth = _build_teeth(instances, maps, image, view_estimate)
    return Dentition(teeth, extract_restorations(maps, kind_masks, teeth))


def find_teeth(image: Image, view_estimate: ViewEstimate) -> tuple[Tooth, ...]:
    """Return only the teeth of `find_dentition`."""
    return find_dentition(image, view_estimate).teeth


def _build_teeth(
    instances: list[ToothInstance], maps: ToothMaps, image: Image, view_estimate: ViewEstimate
) -> tuple[Tooth, ...]:
    """Return the teeth outlined in the pixels of `image`: upper then lower, each left to right in the upright image."""
    instances = sorted(instances, key=lambda instance: instance.centre[0])
    if not instances:
        return ()
    median_y = np.quantile([instance.centre[1] for instance in instances], 0.5, method="nearest")
    max_offset = MAX_VERTICAL_OFFSET_MM * maps.cells_per_mm
    instances = [instance for instance in instances if abs(instance.centre[1] - median_y) < max_offset]

    centres_mm = np.array([instance.centre for instance in instances]) / maps.cells_per_mm
    position_probabilities = np.array([instance.position_probabilities for instance in instances])
    labels = assign_fdi_numbers(position_probabilities, centres_mm, MIN_NUMBER_PROBABILITY[view_estimate.view])
    labels = withhold_permanent_numbers(labels, instances, maps, view_estimate.view)

    coarse_outlines = [orient_clockwise(transform_points(instance.outline, maps.to_image)) for instance in instances]
    positive_image = 1 - image if view_estimate.upright.negative else image
    outlines = refine_outlines(positive_image, coarse_outlines, view_estimate.pixels_per_mm)
    teeth = (Tooth(outline, jaw, fdi) for outline, (jaw, fdi) in zip(outlines, labels, strict=True))
    return tuple(sorted(teeth, key=lambda tooth: tooth.jaw is Jaw.LOWER))
