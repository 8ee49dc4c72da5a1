"""Moving tooth and restoration outlines onto another crop of the same page."""

from dataclasses import replace

import numpy as np

from matching.engine.types.crop_geometry import compute_area, project_points
from matching.engine.types.dentition import Dentition, Tooth
from matching.engine.types.geometry import Array, Points, Size

MIN_VISIBLE_FRACTION = 0.1  # of an outline's area; less is a sliver along the border


def crop_dentition(dentition: Dentition, homography: Array, size: Size) -> Dentition:
    """Project `dentition` by `homography` and clip it to an image of `size`, omitting outlines outside it."""
    teeth: list[Tooth] = []
    new_indices: dict[int | None, int | None] = {None: None}
    for index, tooth in enumerate(dentition.teeth):
        outline = _crop_outline(tooth.outline, homography, size)
        if outline is not None:
            new_indices[index] = len(teeth)
            teeth.append(replace(tooth, outline=outline))
    restorations = []
    for restoration in dentition.restorations:
        outline = _crop_outline(restoration.outline, homography, size)
        if outline is not None and restoration.tooth in new_indices:
            restorations.append(replace(restoration, outline=outline, tooth=new_indices[restoration.tooth]))
    return Dentition(tuple(teeth), tuple(restorations))


def _crop_outline(outline: Points, homography: Array, size: Size) -> Points | None:
    projected = project_points(outline, homography)
    clipped = np.clip(projected, 0, np.array(size) - 1)
    if compute_area(clipped) <= MIN_VISIBLE_FRACTION * compute_area(projected):
        return None
    is_distinct = (clipped != np.roll(clipped, 1, axis=0)).any(axis=1)
    return clipped[is_distinct]
