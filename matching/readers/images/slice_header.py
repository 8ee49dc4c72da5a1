"""The tags that place the frames of one DICOM file in a volume."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SliceHeader:
    """Coordinates are in DICOM's patient system: millimetres towards the left, the back and the head."""

    study_uid: str
    series_uid: str
    modality: str
    description: str
    instance_number: int
    is_scout: bool
    is_reconstruction: bool  # computed from other images, as a reformat or a panoramic view is
    width: int
    height: int
    pixel_spacing_mm: Sequence[float]  # between rows, then between columns; empty if absent
    directions: Sequence[float]  # the unit vector along a row, then the one down a column
    positions: Sequence[Sequence[float]]  # the centre of each frame's first pixel
    rescales: Sequence[Sequence[float]]  # each frame's slope and intercept
    has_patient_orientation: bool  # False if `directions` or `positions` is assumed, so the sides may be swapped
