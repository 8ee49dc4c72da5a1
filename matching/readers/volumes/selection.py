"""Choice of the series, and of the part of it, that shows the teeth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from matching.engine.types.geometry import Array
from matching.engine.types.volume import Volume, to_axes, to_vector
from matching.readers.images.parsed_file import ScanFile, UnreadableFileError
from matching.readers.volumes import array_files, dicom_series, head_regions, resampling
from matching.readers.volumes.resampling import ResampledStack, ValueMap
from matching.readers.volumes.slice_stack import SliceStack, find_missing_slices

MAX_SLICE_SPACING_MM = 5.0
MAX_THIN_SPACING_MM = 1.5  # thicker slices blur roots and small fillings
_PREVIEW_SPACING_MM = 4.0
_VALUE_SAMPLE_SLICES = 9
_SPACING_DECIMALS = 2
_UNKNOWN_SIDE_NOTE = "The file does not say how the patient lay, so left and right may be swapped."


@dataclass(frozen=True)
class ScanVolume:
    """A head-sized part of one series."""

    volume: Volume
    description: str  # such as "Head bone, 600 slices 0.6 mm apart"
    notes: tuple[str, ...]  # defects, as sentences for the examiner
    has_patient_orientation: bool  # if False, the volume may be a mirror image


def iter_volumes(scan_files: Sequence[ScanFile]) -> Iterator[ScanVolume]:
    """Yield the volumes in which to look for jaws, the thinnest series first. Raise UnreadableFileError if none.

    `scan_files` are readable only while the traversal that yielded them is suspended.
    """
    stacks, errors = _build_stacks(scan_files)
    has_yielded = False
    for stack in sorted(stacks, key=_get_preference):
        try:
            for scan_volume in _iter_head_volumes(stack):
                has_yielded = True
                yield scan_volume
        except UnreadableFileError as error:
            errors.insert(0, str(error))
    if not has_yielded:
        raise UnreadableFileError(errors[0])


def _build_stacks(scan_files: Sequence[ScanFile]) -> tuple[list[SliceStack], list[str]]:
    """Return the stacks of `scan_files`, and why each other series is none, the longest series first."""
    if scan_files[0].header is None:
        return [array_files.build_stack(scan_files[0].entry)], []
    stacks = []
    errors = []
    for frames in sorted(dicom_series.group_series(scan_files), key=len, reverse=True):
        try:
            stacks.append(dicom_series.build_stack(frames))
        except UnreadableFileError as error:
            errors.append(str(error))
    return stacks, errors


def _get_preference(stack: SliceStack) -> tuple[float, bool, float]:
    """Return a sort key: thin slices, then the scanner's own before a reformat, then small pixels."""
    return round(stack.slice_spacing_mm, _SPACING_DECIMALS), stack.is_reconstruction, stack.pixel_spacing_mm.max()


def _iter_head_volumes(stack: SliceStack) -> Iterator[ScanVolume]:
    if round(stack.slice_spacing_mm, _SPACING_DECIMALS) > MAX_SLICE_SPACING_MM:
        raise UnreadableFileError(
            f"Its slices are {stack.slice_spacing_mm:.3g} mm apart, which is too far to show teeth. "
            "Ask for slices of 1 mm or less."
        )
    value_map = _estimate_value_map(stack)
    body_axis = int(np.abs(stack.axes[:, 2]).argmax())
    regions = [stack.bounds]
    if np.ptp(stack.bounds[:, body_axis]) > head_regions.MAX_HEAD_EXTENT_MM:
        preview_grid = resampling.plan_grid(stack, stack.bounds, _PREVIEW_SPACING_MM)
        preview = resampling.resample_stack(stack, preview_grid, value_map, is_preview=True)
        regions = [np.clip(region, *stack.bounds) for region in head_regions.list_head_regions(preview, body_axis)]
    for region in regions:
        if np.count_nonzero(stack.select_depths(region)) > 1:
            yield _read_region(stack, region, value_map)


def _estimate_value_map(stack: SliceStack) -> ValueMap:
    indices = np.unique(np.linspace(0, len(stack.positions) - 1, _VALUE_SAMPLE_SLICES).astype(int))
    return ValueMap.from_samples(np.stack([pixels[::2, ::2] for _, pixels in stack.load_slices(indices.tolist())]))


def _read_region(stack: SliceStack, bounds: Array, value_map: ValueMap) -> ScanVolume:
    resampled = resampling.resample_stack(stack, resampling.plan_grid(stack, bounds), value_map)
    volume = Volume(
        voxels=resampled.voxels,
        spacing_mm=to_vector(resampled.grid.spacing_mm[::-1]),
        origin_mm=to_vector(resampled.grid.origin @ stack.axes),
        directions=to_axes(stack.axes[::-1]),
    )
    size_text = f"{len(stack.positions):,} slices {stack.slice_spacing_mm:.3g} mm apart"
    description = f"{stack.description}, {size_text}" if stack.description else size_text
    return ScanVolume(volume, description, _describe_defects(stack, resampled), stack.has_patient_orientation)


def _describe_defects(stack: SliceStack, resampled: ResampledStack) -> tuple[str, ...]:
    notes = []
    missing_count, max_gap_mm = find_missing_slices(resampled.depths_mm)
    if missing_count:
        count_text = "One slice is" if missing_count == 1 else f"{missing_count} slices are"
        remedy = "left empty" if max_gap_mm > resampling.MAX_INTERPOLATED_GAP_MM else "interpolated"
        notes.append(
            f"{count_text} missing or damaged. The widest gap, of {max_gap_mm:.3g} mm, is {remedy}. "
            "Ask for the complete series."
        )
    if stack.slice_spacing_mm > MAX_THIN_SPACING_MM:
        notes.append("Slices this thick blur roots and fillings. Ask for slices of 1 mm or less.")
    if not stack.has_patient_orientation:
        notes.append(_UNKNOWN_SIDE_NOTE)
    return tuple(notes)
