"""Location of the head in a scan that is longer than a head, from a coarse preview."""

import numpy as np
from scipy import ndimage

from matching.engine.types.geometry import Array
from matching.readers.volumes.resampling import ResampledStack

MAX_HEAD_EXTENT_MM = 360  # a scan no longer than this is used whole
_CRANIUM_RADIUS_MM = 190  # from the middle of the braincase to the chin, in any pose and with the jaws open
_DENTITION_RADIUS_MM = 150
_MIN_CRANIUM_AREA_MM2 = 6000  # of the braincase in one plane; an adult's is about 15,000
_DENTITION_LENGTH_MM = 20
# In Hounsfield units, which every scanner long enough for a body uses.
_BONE_LEVEL = 250
_ENAMEL_LEVEL = 1700


def list_head_regions(preview: ResampledStack, body_axis: int) -> list[Array]:
    """Return the (2, 3) bounds of the regions that may hold the jaws, the most likely first.

    They are around the braincase, around the densest matter, and at each end of `body_axis`, an axis of the preview.
    """
    grid = preview.grid
    regions = []
    for centre_index, radius_mm in (
        (_find_cranium(preview, body_axis), _CRANIUM_RADIUS_MM),
        (_find_densest_matter(preview, body_axis), _DENTITION_RADIUS_MM),
    ):
        if centre_index is not None:
            centre = grid.origin + centre_index * grid.spacing_mm
            regions.append(np.array([centre - radius_mm, centre + radius_mm]))
    scan_bounds = np.array([grid.origin, grid.origin + np.multiply(grid.shape, grid.spacing_mm)])
    for end_index, direction in ((1, -1), (0, 1)):
        region = scan_bounds.copy()
        region[1 - end_index, body_axis] = region[end_index, body_axis] + direction * MAX_HEAD_EXTENT_MM
        regions.append(region)
    return regions


def _find_cranium(preview: ResampledStack, body_axis: int) -> Array | None:
    """Return the index of the middle of the largest area that bone encloses in one cross-section, or None."""
    pixel_area_mm2 = np.delete(preview.grid.spacing_mm, body_axis).prod()
    max_area_mm2 = _MIN_CRANIUM_AREA_MM2
    centre_index = None
    for plane_index, is_bone in enumerate(np.moveaxis(preview.voxels, body_axis, 0) > _BONE_LEVEL):
        is_enclosed = ndimage.binary_fill_holes(is_bone) & ~is_bone
        area_mm2 = is_enclosed.sum() * pixel_area_mm2
        if area_mm2 > max_area_mm2:
            max_area_mm2 = area_mm2
            centre_index = np.insert(ndimage.center_of_mass(is_enclosed), body_axis, plane_index)
    return centre_index


def _find_densest_matter(preview: ResampledStack, body_axis: int) -> Array | None:
    """Return the index of the middle of the slab with most voxels as dense as enamel, or None if there are none."""
    indices = np.argwhere(preview.voxels > _ENAMEL_LEVEL)
    if not len(indices):
        return None
    slab_length = _DENTITION_LENGTH_MM / preview.grid.spacing_mm[body_axis]
    counts = ndimage.gaussian_filter1d(np.bincount(indices[:, body_axis]).astype(float), slab_length / 2)
    is_in_slab = np.abs(indices[:, body_axis] - counts.argmax()) <= slab_length
    return np.median(indices[is_in_slab], axis=0)
