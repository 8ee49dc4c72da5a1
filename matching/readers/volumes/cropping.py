"""Cropping of a scan to its jaws, which is all that is stored besides the original."""

from dataclasses import replace

import numpy as np

from matching.engine.types.volume import Scan, to_vector

JAW_RADIUS_MM = 100  # from the middle of an arch to beyond the condyles and the chin


def crop_to_jaws(scan: Scan) -> Scan:
    """Return `scan` with only the voxels around its arches. Patient coordinates do not change."""
    volume = scan.volume
    to_index = np.linalg.inv(volume.to_patient)
    centres = [
        (to_index @ arch.to_patient @ [*np.mean(arch.control_points, axis=0), 0, 1])[:3]
        for arch in scan.jaw_model.arches
    ]
    radii = JAW_RADIUS_MM / np.array(volume.spacing_mm)
    start = np.maximum(np.floor(np.min(centres, axis=0) - radii), 0).astype(int)
    stop = np.ceil(np.max(centres, axis=0) + radii).astype(int)
    voxels = volume.voxels[start[2] : stop[2], start[1] : stop[1], start[0] : stop[0]]
    origin_mm = to_vector((volume.to_patient @ [*start, 1])[:3])
    return replace(scan, volume=replace(volume, voxels=np.ascontiguousarray(voxels), origin_mm=origin_mm))
