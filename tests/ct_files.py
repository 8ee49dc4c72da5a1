"""Generators of CT files: DICOM series, enhanced multi-frame DICOM, NIfTI and NRRD."""

import io

import nibabel
import nrrd
import numpy as np
from pydicom import Dataset, uid

from matching.lab.synthetic.dicom_series import encode_dicom_series
from tests import sample_files

AXIAL_DIRECTIONS = (1, 0, 0, 0, 1, 0)


def encode_slice(pixels, position, directions=AXIAL_DIRECTIONS, spacing_mm=(1, 1), **tags):
    """Encode Hounsfield `pixels` as scanners do: unsigned, with a rescale intercept."""
    stored_values = np.rint((pixels + 1024) * 2).astype(np.uint16)
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "StudyInstanceUID": "1.2",
        "SeriesInstanceUID": "1.2.1",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImagePositionPatient": [round(float(value), 4) for value in position],
        "ImageOrientationPatient": [round(float(value), 6) for value in directions],
        "PixelSpacing": list(spacing_mm),
        "RescaleSlope": 0.5,
        "RescaleIntercept": -1024,
    }
    return sample_files.encode_dicom(stored_values, **(defaults | tags))


def encode_enhanced_dicom(volume):
    """Encode `volume` as one Enhanced CT file whose frames are in descending order."""
    shared_groups = _create_groups(
        PixelMeasuresSequence={"PixelSpacing": [volume.spacing_mm[1], volume.spacing_mm[0]]},
        PlaneOrientationSequence={"ImageOrientationPatient": [*volume.directions[0], *volume.directions[1]]},
        PixelValueTransformationSequence={"RescaleSlope": 1, "RescaleIntercept": -1024},
    )
    positions = [(volume.to_patient @ [0, 0, index, 1])[:3].tolist() for index in range(len(volume.voxels))]
    frame_groups = [_create_groups(PlanePositionSequence={"ImagePositionPatient": value}) for value in positions]
    return sample_files.encode_dicom(
        (volume.voxels[::-1] + 1024).astype(np.uint16),
        SOPClassUID=uid.EnhancedCTImageStorage,
        Modality="CT",
        SharedFunctionalGroupsSequence=[shared_groups],
        PerFrameFunctionalGroupsSequence=frame_groups[::-1],
    )


def encode_nifti(volume, image_class=nibabel.Nifti1Image, has_orientation=True):
    to_ras = np.diag([-1, -1, 1, 1]) @ volume.to_patient
    return image_class(volume.voxels.T, to_ras if has_orientation else None).to_bytes()


def encode_nrrd(volume, encoding="gzip"):
    directions = volume.to_patient[:3, :3].T * [-1, -1, 1]
    header = {"space": "right-anterior-superior", "space directions": directions, "encoding": encoding}
    buffer = io.BytesIO()
    nrrd.write(buffer, volume.voxels.T, header)
    return buffer.getvalue()


def encode_series(volume, directory="ct", **tags):
    """Return {name: bytes} for the slices of `volume`."""
    return {f"{directory}/{name}": data for name, data in encode_dicom_series(volume, **tags).items()}


def _create_groups(**tags_by_sequence):
    groups = Dataset()
    for keyword, tags in tags_by_sequence.items():
        item = Dataset()
        item.update(tags)
        setattr(groups, keyword, [item])
    return groups
