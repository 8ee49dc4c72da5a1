"""Ordering of DICOM files into slice stacks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from matching.engine.types.geometry import Array
from matching.readers.images import isolation, limits
from matching.readers.images.containers import FileEntry
from matching.readers.images.parsed_file import ScanFile, UnreadableFileError
from matching.readers.images.protocol import Operation
from matching.readers.images.slice_header import SliceHeader
from matching.readers.volumes.slice_stack import SliceStack

_SAME_DEPTH_MM = 0.01
_GEOMETRY_DECIMALS = 2  # scanners round the directions and spacing of each slice separately


class Frame(NamedTuple):
    entry: FileEntry
    header: SliceHeader
    frame_index: int


def group_series(scan_files: Iterable[ScanFile]) -> list[list[Frame]]:
    """Return the frames of each series. A series whose slices differ in size or direction is split."""
    frames_by_series: dict[object, list[Frame]] = defaultdict(list)
    for scan_file in scan_files:
        if header := scan_file.header:
            geometry = [round(value, _GEOMETRY_DECIMALS) for value in (*header.directions, *header.pixel_spacing_mm)]
            key = (header.series_uid, header.is_scout, header.width, header.height, *geometry)
            frames_by_series[key] += [Frame(scan_file.entry, header, index) for index in range(len(header.positions))]
    return list(frames_by_series.values())


def build_stack(frames: Sequence[Frame]) -> SliceStack:
    """Return the stack of one series, or raise UnreadableFileError if it is not a CT volume."""
    header = frames[0].header
    if header.modality != "CT":
        raise UnreadableFileError(f"It is {header.modality}, not CT, so it does not show the teeth. Ask for a CT.")
    if header.is_scout:
        raise UnreadableFileError("It is only the scout view that plans a CT. Ask for the thin axial slices.")
    if len(frames) < limits.MIN_SCAN_SLICES:
        count_text = "one slice" if len(frames) == 1 else f"{len(frames)} slices"
        raise UnreadableFileError(f"It is only {count_text} of a CT. Add the folder that holds all of them, or a zip.")
    along_row = np.array(header.directions[:3])
    down_column = np.array(header.directions[3:])
    ordered_frames = _order_frames(frames, np.cross(along_row, down_column))
    if not header.pixel_spacing_mm or len(ordered_frames) < limits.MIN_SCAN_SLICES:
        raise UnreadableFileError("Its slices do not give their size and position. Ask for the scanner's own DICOM.")
    return SliceStack(
        description=header.description,
        shape=(header.height, header.width),
        row_step=down_column * header.pixel_spacing_mm[0],
        column_step=along_row * header.pixel_spacing_mm[1],
        positions=np.array([frame.header.positions[frame.frame_index] for frame in ordered_frames]),
        has_patient_orientation=all(frame.header.has_patient_orientation for frame in frames),
        load_slices=partial(_load_slices, ordered_frames),
        is_reconstruction=header.is_reconstruction,
    )


def _order_frames(frames: Sequence[Frame], normal: Array) -> list[Frame]:
    """Sort `frames` along `normal`. Of several frames at one depth, the first acquired is kept."""
    acquired_frames = sorted(frames, key=lambda frame: frame.header.instance_number)
    depths_mm = np.array([frame.header.positions[frame.frame_index] for frame in acquired_frames]) @ normal
    _, first_indices = np.unique(np.rint(depths_mm / _SAME_DEPTH_MM), return_index=True)
    return [acquired_frames[index] for index in first_indices]


def _load_slices(frames: Sequence[Frame], indices: Sequence[int]) -> Iterator[tuple[int, Array]]:
    """Implement `SliceStack.load_slices`. If no file can be decoded, raise the error of the last."""
    errors = []
    has_decoded = False
    with isolation.DecoderSession() as session:
        for entry, file_indices in groupby(indices, key=lambda index: frames[index].entry):
            try:
                (stored_values,) = session.decode(entry.read(), Operation.SLICE_PIXELS).pages
            except UnreadableFileError as error:
                errors.append(str(error))
                continue
            has_decoded = True
            for index in file_indices:
                frame = frames[index]
                slope, intercept = frame.header.rescales[frame.frame_index]
                yield index, stored_values[frame.frame_index].astype(np.float32) * slope + intercept
    if errors and not has_decoded:
        raise UnreadableFileError(errors[-1])
