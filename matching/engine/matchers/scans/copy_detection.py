"""The detection of one acquisition that is filed on both sides."""

import numpy as np

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.sampling import sample_rays
from matching.engine.matchers.scans.parameters import SCAN_PARAMETERS
from matching.engine.types.volume import Scan

NOISE_QUANTILE = 0.25  # of the differences round the arch; the smallest lie in uniform tissue
MIN_SAMPLE_COUNT = 500


def is_same_acquisition(first: Scan, second: Scan) -> bool:
    """Return whether the scans share their noise at the same patient coordinates, which cropping and export keep.

    Their projections cannot tell: two scans of one person, projected at one angle, have no parallax either.
    """
    arch = first.jaw_model.arches[0]
    points, _, normals = ArchCurve(arch).get_frames(np.linspace(-50, 50, 41))
    origins = points - 15 * normals + np.multiply.outer(np.linspace(-20, 20, 11), (0, 0, 1))[:, None]
    first_values, second_values = (
        sample_rays(scan.volume, arch.to_patient, origins, normals, 30, np.inf) for scan in (first, second)
    )
    is_inside = np.isfinite(first_values + second_values).all(axis=-1)
    local_differences = np.abs(np.diff(first_values[is_inside]))
    scan_differences = np.abs(first_values[is_inside] - second_values[is_inside])[:, 1:]
    is_noisy = local_differences > 0.01  # unlike padding, or air that was clipped
    if is_noisy.sum() < MIN_SAMPLE_COUNT:
        return False
    noise, difference = np.quantile([local_differences[is_noisy], scan_differences[is_noisy]], NOISE_QUANTILE, axis=1)
    return bool(difference < SCAN_PARAMETERS.max_copy_noise_ratio * noise)
