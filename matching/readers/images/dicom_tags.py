"""Patient, date, pixel spacing and orientation from DICOM tags. A malformed tag is treated as absent."""

import math
import re
from datetime import date
from itertools import product

from pydicom import Dataset
from pydicom.multival import MultiValue

from matching.engine.types.orientation import Orientation
from matching.readers.images.parsed_file import FileMetadata, Patient

_OPPOSITE_DIRECTIONS = dict(zip("LRAPHF", "RLPAFH", strict=True))  # left, right, anterior, posterior, head, foot
_RIGHTWARD_DIRECTION_BY_LATERALITY = {"R": "A", "L": "P"}
# Both in order of preference.
_DATE_TAGS = ("AcquisitionDate", "AcquisitionDateTime", "FrameAcquisitionDateTime", "ContentDate", "StudyDate")
_SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")
_FUNCTIONAL_GROUPS = (
    "FrameContentSequence",
    "FrameDisplayShutterSequence",
    "FramePixelDataPropertiesSequence",
    "FrameVOILUTSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
)
_MAX_ASPECT_RATIO = 8  # of a pixel; a more extreme value is malformed
_LATEST_PLACEHOLDER_DATE = date(1900, 1, 1)  # this and earlier dates mean "unknown"


def parse_header(dataset: Dataset) -> FileMetadata:
    """Return the metadata in the tags of `dataset`."""
    dates = (_parse_date_tag(dataset, tag) for tag in _DATE_TAGS)
    spacings_mm = _get_first_pair(dataset, _SPACING_TAGS)
    patients = _parse_patients(dataset)
    frame_time_ms = get_first_number(dataset, "FrameTime")
    frame_rate = 1000 / frame_time_ms if frame_time_ms else get_first_number(dataset, "CineRate")
    return FileMetadata(
        patient=patients[0] if patients else None,
        patient_aliases=tuple(patients[1:]),
        taken_on=next(filter(None, dates), None),
        spacing_mm=min(spacings_mm) if spacings_mm else None,  # pixels are resampled to the finer spacing
        frame_rate=frame_rate if frame_rate > 0 else None,
        standard_orientation=_find_standard_orientation(dataset),
        series_uid=_get_text(dataset, "SeriesInstanceUID"),
        instance_number=int(get_first_number(dataset, "InstanceNumber")),
    )


def flatten_functional_groups(dataset: Dataset) -> None:
    """Copy the display attributes of an enhanced multi-frame image (PS3.3 C.7.6.16) to the top level of `dataset`.

    A group that varies by frame is taken from the first frame, so that all frames share one mapping of tones.
    """
    for container_tag in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for groups in (dataset.get(container_tag) or [])[:1]:
            for group_tag in _FUNCTIONAL_GROUPS:
                for group in (groups.get(group_tag) or [])[:1]:
                    dataset.update(group)


def get_pixel_aspect_ratio(dataset: Dataset) -> float:
    """Return the height of a pixel divided by its width (PS3.3 10.7.1.3 and C.7.6.3.1.7)."""
    height, width = _get_first_pair(dataset, (*_SPACING_TAGS, "PixelAspectRatio")) or (1, 1)
    return height / width


def get_numbers(dataset: Dataset, tag: str) -> list[float]:
    """Return the values of `tag`, or [] if it is absent, or any value is malformed or not finite."""
    try:
        value = dataset.get(tag)
        numbers = [float(item) for item in value] if isinstance(value, MultiValue | list) else [float(value)]
    except (TypeError, ValueError):
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def get_first_number(dataset: Dataset, tag: str, default: float = 0) -> float:
    """Return the first value of `tag`, or `default` if it is absent, malformed or not finite."""
    return next(iter(get_numbers(dataset, tag)), default)


def _get_first_pair(dataset: Dataset, tags: tuple[str, ...]) -> tuple[float, float] | None:
    """Return the (vertical, horizontal) sizes in the first valid one of `tags`. A single value applies to both."""
    for tag in tags:
        sizes = get_numbers(dataset, tag)
        if sizes and 0 < max(sizes) <= _MAX_ASPECT_RATIO * min(sizes):
            return sizes[0], sizes[-1]
    return None


def _get_text(dataset: Dataset, tag: str) -> str:
    return str(dataset.get(tag) or "").replace("\0", "").strip()


def _parse_date_tag(dataset: Dataset, tag: str) -> date | None:
    digits = re.sub(r"\D", "", _get_text(dataset, tag))
    try:
        parsed_date = date.fromisoformat(digits[:8])
    except ValueError:
        return None
    return parsed_date if parsed_date > _LATEST_PLACEHOLDER_DATE else None


def _parse_patients(dataset: Dataset) -> list[Patient]:
    """Return the patient once for each group of the name: alphabetic, ideographic and phonetic (PS3.5 6.2.1)."""
    name_groups = [group for group in _get_text(dataset, "PatientName").split("=") if group.strip("^ ")]
    sex = _get_text(dataset, "PatientSex")
    patients = []
    for name_group in name_groups or [""]:
        family_name, *given_names = name_group.split("^")[:3]
        patient = Patient(
            family_name=family_name.strip(),
            given_names=" ".join(given_names).strip(),
            identifier=_get_text(dataset, "PatientID"),
            birth_date=_parse_date_tag(dataset, "PatientBirthDate"),
            sex=sex if sex in {"M", "F"} else "",
        )
        if patient != Patient():
            patients.append(patient)
    return patients


def _find_standard_orientation(dataset: Dataset) -> Orientation | None:
    """Return the Orientation that shows a dental radiograph upright and as seen from outside the mouth, or None.

    PatientOrientation is required, because laterality alone does not distinguish an image from its mirror image.
    """
    directions = dataset.get("PatientOrientation")
    if dataset.get("Modality") == "XA" or not isinstance(directions, MultiValue) or len(directions) != 2:
        return None
    row_direction, column_direction = (str(direction)[:1] for direction in directions)
    if row_direction not in _OPPOSITE_DIRECTIONS or column_direction not in _OPPOSITE_DIRECTIONS:
        return None
    laterality = _get_text(dataset, "ImageLaterality") or _get_text(dataset, "Laterality")
    expected_rightward = {"L", _RIGHTWARD_DIRECTION_BY_LATERALITY.get(laterality)}
    for mirrored, turns in product((False, True), range(4)):
        rightward = _OPPOSITE_DIRECTIONS[row_direction] if mirrored else row_direction
        downward = column_direction
        for _ in range(turns):
            rightward, downward = _OPPOSITE_DIRECTIONS[downward], rightward
        if downward == "F" and rightward in expected_rightward:
            return Orientation(turns, mirrored)
    return None
