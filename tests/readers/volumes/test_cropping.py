"""Tests of cropping a scan to its jaws."""

import numpy as np

from matching.engine.types.dentition import Jaw
from matching.engine.types.volume import IDENTITY_AXES, Arch, JawModel, Scan, Volume
from matching.readers.volumes.cropping import crop_to_jaws


def test_crop_keeps_patient_coordinates():
    voxels = np.zeros((80, 60, 50), np.int16)
    voxels[60, 30, 10] = 1
    volume = Volume(voxels, (4, 5, 6), (100, 0, -300), ((-1, 0, 0), (0, 1, 0), (0, 0, 1)))
    arch = Arch((Jaw.LOWER,), (60, 140, 60), IDENTITY_AXES, ((-20, 30), (0, 0), (20, 30)))
    cropped = crop_to_jaws(Scan(volume, JawModel((arch,), 0, 1))).volume
    (index,) = np.argwhere(cropped.voxels)
    assert cropped.voxels.shape == (34, 40, 35)
    assert (cropped.to_patient @ [*index[::-1], 1]).tolist() == [60, 150, 60, 1]
