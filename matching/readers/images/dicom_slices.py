"""Parsing of the DICOM files of a volume: classic slices and multi-frame files. It runs in the decoder process."""

from dataclasses import replace

import numpy as np
from pydicom import Dataset, uid

from matching.readers.images import limits
from matching.readers.images.dicom_tags import get_first_number, parse_header
from matching.readers.images.parsed_file import DecodedFile, FileKind
from matching.readers.images.slice_header import SliceHeader

_VOLUME_MODALITIES = {"CT", "MR", "PT"}
_AXIAL_DIRECTIONS = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
_MIN_NORMAL_LENGTH = 0.9  # the cross product of two perpendicular unit vectors has length 1
_MAX_DESCRIPTION_LENGTH = 64  # of DICOM's LO value representation


def get_sop_class_name(dataset: Dataset) -> str:
    return uid.UID(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or "").name


def is_volume(dataset: Dataset) -> bool:
    """Return whether `dataset` is an image from a CT, CBCT, MR or PET scanner."""
    if not dataset.get("Rows") or not dataset.get("Columns"):
        return False
    class_name = get_sop_class_name(dataset)
    return dataset.get("Modality") in _VOLUME_MODALITIES or "CT Image" in class_name or "X-Ray 3D" in class_name


def describe_volume(dataset: Dataset) -> DecodedFile:
    """Return the metadata of a `dataset` for which `is_volume` is true, without decoding its pixels."""
    return DecodedFile(FileKind.VOLUME, metadata=replace(parse_header(dataset), slice_header=_parse_geometry(dataset)))


def _parse_geometry(dataset: Dataset) -> SliceHeader:
    frame_count = int(get_first_number(dataset, "NumberOfFrames")) or 1
    limits.check_limit(frame_count, limits.MAX_SCAN_SLICES, "slices")
    frame_indices = range(frame_count)
    measures = _get_functional_group(dataset, "PixelMeasuresSequence", 0)
    plane = _get_functional_group(dataset, "PlaneOrientationSequence", 0)
    directions = _get_numbers(plane, "ImageOrientationPatient", 6)
    if directions and np.linalg.norm(np.cross(directions[:3], directions[3:])) < _MIN_NORMAL_LENGTH:
        directions = []
    position_groups = [_get_functional_group(dataset, "PlanePositionSequence", index) for index in frame_indices]
    positions = [_get_numbers(group, "ImagePositionPatient", 3) for group in position_groups]
    has_positions = all(positions) and (frame_count == 1 or positions[0] != positions[-1])
    if not has_positions:
        positions = _estimate_positions(dataset, measures, directions or _AXIAL_DIRECTIONS, frame_count)
    pixel_spacing_mm = _get_numbers(measures, "PixelSpacing", 2)
    image_type = str(dataset.get("ImageType", ""))
    modality = str(dataset.get("Modality", ""))
    return SliceHeader(
        study_uid=str(dataset.get("StudyInstanceUID", "")),
        series_uid=str(dataset.get("SeriesInstanceUID", "")),
        modality=modality if modality in _VOLUME_MODALITIES else "CT",
        description=str(dataset.get("SeriesDescription") or "").replace("\0", "")[:_MAX_DESCRIPTION_LENGTH],
        instance_number=int(get_first_number(dataset, "InstanceNumber")),
        is_scout="LOCALIZER" in image_type,
        is_reconstruction="DERIVED" in image_type or "Secondary Capture" in get_sop_class_name(dataset),
        width=dataset.Columns,
        height=dataset.Rows,
        pixel_spacing_mm=pixel_spacing_mm if min(pixel_spacing_mm, default=0) > 0 else [],
        directions=directions or _AXIAL_DIRECTIONS,
        positions=positions,
        rescales=[_get_rescale(dataset, index) for index in frame_indices],
        has_patient_orientation=has_positions and bool(directions),
    )


def _get_functional_group(dataset: Dataset, keyword: str, frame_index: int) -> Dataset:
    """Return the frame's item of the functional group `keyword` (PS3.3 C.7.6.16), or `dataset` if it has none."""
    per_frame_groups = dataset.get("PerFrameFunctionalGroupsSequence") or []
    shared_groups = dataset.get("SharedFunctionalGroupsSequence") or []
    for groups in (*per_frame_groups[frame_index : frame_index + 1], *shared_groups):
        if items := groups.get(keyword):
            return items[0]
    return dataset


def _get_numbers(dataset: Dataset, keyword: str, count: int) -> list[float]:
    """Return the values of the tag `keyword`, or an empty list unless they are `count` finite numbers."""
    try:
        numbers = [float(value) for value in dataset.get(keyword)]
    except (TypeError, ValueError):
        return []
    return numbers if len(numbers) == count and np.isfinite(numbers).all() else []


def _estimate_positions(
    dataset: Dataset, measures: Dataset, directions: list[float], frame_count: int
) -> list[list[float]]:
    """Place frames that have no position along the normal, by SliceLocation or else by InstanceNumber."""
    gap_mm = abs(get_first_number(measures, "SpacingBetweenSlices")) or get_first_number(measures, "SliceThickness")
    instance_depth_mm = gap_mm * frame_count * get_first_number(dataset, "InstanceNumber")
    first_depth_mm = get_first_number(dataset, "SliceLocation", default=instance_depth_mm)
    depths_mm = first_depth_mm + gap_mm * np.arange(frame_count)
    return np.outer(depths_mm, np.cross(directions[:3], directions[3:])).tolist()


def _get_rescale(dataset: Dataset, frame_index: int) -> list[float]:
    """Return the slope and intercept that map stored values to values that increase with density."""
    transformation = _get_functional_group(dataset, "PixelValueTransformationSequence", frame_index)
    sign = -1 if dataset.get("PhotometricInterpretation") == "MONOCHROME1" else 1
    slope = get_first_number(transformation, "RescaleSlope") or 1
    return [sign * slope, sign * get_first_number(transformation, "RescaleIntercept")]
