"""Encoding of a volume as the DICOM files that a CT scanner writes."""

import hashlib
from io import BytesIO
from typing import Any

from pydicom import Dataset, uid

from matching.engine.types.volume import Volume

_DECIMALS = 6  # a DICOM decimal string holds 16 characters


def encode_dicom_series(volume: Volume, **tags: Any) -> dict[str, bytes]:
    """Return a file for each slice of `volume`, by name. `tags` override the defaults. The output is deterministic."""
    digest = hashlib.sha256(volume.voxels.tobytes()).hexdigest()
    directions = [round(value, _DECIMALS) for direction in volume.directions[:2] for value in direction]
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.CTImageStorage
    dataset.Modality = "CT"
    dataset.ImageType = ["ORIGINAL", "PRIMARY", "AXIAL"]
    dataset.StudyInstanceUID = uid.generate_uid(entropy_srcs=[digest, "study"])
    dataset.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[digest, "series"])
    dataset.ImageOrientationPatient = directions
    dataset.PixelSpacing = [round(volume.spacing_mm[1], _DECIMALS), round(volume.spacing_mm[0], _DECIMALS)]
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    files = {}
    for index, pixels in enumerate(volume.voxels):
        dataset.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        dataset.SOPInstanceUID = uid.generate_uid(entropy_srcs=[dataset.SeriesInstanceUID, str(index)])
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = (volume.to_patient @ [0, 0, index, 1])[:3].round(_DECIMALS).tolist()
        buffer = BytesIO()
        dataset.save_as(buffer, enforce_file_format=True)
        files[f"{index + 1:04}.dcm"] = buffer.getvalue()
    return files
