"""NIfTI and NRRD files as slice stacks.

Their libraries parse the header, in pure Python. The array is streamed here, which neither does from an archive.
"""

import bz2
import gzip
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import nibabel
import nrrd
import numpy as np

from matching.engine.types.geometry import Array
from matching.readers.images import limits
from matching.readers.images.containers import FileEntry
from matching.readers.images.formats import GZIP_SIGNATURE, decompress_gzip_head
from matching.readers.images.parsed_file import UnreadableFileError
from matching.readers.volumes.slice_stack import SliceStack

_MAX_HEADER_BYTES = 1 << 18
_RAS_TO_LPS = np.array([-1, -1, 1])
_MILLIMETRES_BY_NIFTI_UNIT = {"meter": 1000, "micron": 0.001}
_SIGNS_BY_NRRD_SPACE = {
    **dict.fromkeys(["left-posterior-superior", "lps"], (1, 1, 1)),
    **dict.fromkeys(["right-anterior-superior", "ras"], (-1, -1, 1)),
    **dict.fromkeys(["left-anterior-superior", "las"], (1, -1, 1)),
}
_OPENERS_BY_ENCODING: dict[str, Callable[..., Any]] = {
    "raw": nullcontext,
    **dict.fromkeys(["gzip", "gz"], gzip.open),
    **dict.fromkeys(["bzip2", "bz2"], bz2.open),
}


@dataclass(frozen=True)
class ArrayLayout:
    """Where the voxels are in a file. The axes are in the file's order, the fastest first."""

    sizes: Sequence[int]
    steps: Array  # (3, 3) in patient coordinates, one row for each axis
    has_patient_orientation: bool
    dtype: np.dtype[Any]
    encoding: str
    encoded_offset: int = 0  # bytes of the file that precede the encoded stream
    decoded_offset: int = 0  # bytes of the decoded stream that precede the voxels
    slope: float = 1
    intercept: float = 0


def build_stack(entry: FileEntry) -> SliceStack:
    """Return the stack of a NIfTI or NRRD file, or raise UnreadableFileError."""
    head = entry.read_prefix(_MAX_HEADER_BYTES)
    try:
        layout = _parse_nrrd_header(head) if head.startswith(b"NRRD") else _parse_nifti_header(head)
    except UnreadableFileError:
        raise
    except Exception:  # the libraries raise almost every exception type on corrupt input
        raise UnreadableFileError("The volume's header is damaged or incomplete.") from None
    is_scalar_volume = len(layout.sizes) >= 3 and np.prod(layout.sizes[3:]) == 1 and layout.dtype.kind in "iuf"
    if not is_scalar_volume or min(layout.sizes[:3]) < limits.MIN_SCAN_SLICES:
        raise UnreadableFileError("It is not a single three-dimensional volume of grey values.")
    if layout.steps.shape != (3, 3) or not np.isfinite(layout.steps).all() or not np.linalg.det(layout.steps):
        raise UnreadableFileError("It does not give the size of its voxels.")
    width, height, slice_count = (int(size) for size in layout.sizes[:3])
    limits.check_pixel_count(width, height)
    limits.check_limit(slice_count, limits.MAX_SCAN_SLICES, "slices")
    limits.check_limit(width * height * slice_count * layout.dtype.itemsize, limits.MAX_SCAN_BYTES, "bytes")
    return SliceStack(
        description="",
        shape=(height, width),
        row_step=layout.steps[1],
        column_step=layout.steps[0],
        positions=np.outer(np.arange(slice_count), layout.steps[2]),
        has_patient_orientation=layout.has_patient_orientation,
        load_slices=partial(_load_slices, entry, layout),
    )


def _parse_nifti_header(head: bytes) -> ArrayLayout:
    is_compressed = head.startswith(GZIP_SIGNATURE)
    block = decompress_gzip_head(head) if is_compressed else head
    header_class = nibabel.Nifti2Header if block[4:7] == b"n+2" else nibabel.Nifti1Header
    header = header_class(block[: header_class.sizeof_hdr], check=False)
    millimetres_per_unit = _MILLIMETRES_BY_NIFTI_UNIT.get(header.get_xyzt_units()[0], 1)
    slope, intercept = header.get_slope_inter()
    if header["pixdim"][0] == 0:  # the standard reads this handedness factor as 1, and nibabel rejects it
        header["pixdim"][0] = 1
    return ArrayLayout(
        sizes=header.get_data_shape(),
        steps=header.get_best_affine()[:3, :3].T * _RAS_TO_LPS * millimetres_per_unit,
        has_patient_orientation=bool(header["sform_code"] or header["qform_code"]),
        dtype=header.get_data_dtype(),
        encoding="gzip" if is_compressed else "raw",
        decoded_offset=max(header.get_data_offset(), header_class.single_vox_offset),
        slope=slope or 1,
        intercept=intercept or 0,
    )


def _parse_nrrd_header(head: bytes) -> ArrayLayout:
    stream = BytesIO(head)
    header = nrrd.read_header(stream)
    is_detached = any(map(header.get, ["data file", "datafile", "line skip", "lineskip", "byte skip", "byteskip"]))
    if is_detached or header["encoding"] not in _OPENERS_BY_ENCODING:
        raise UnreadableFileError("Its voxels are in another file, or are text. Save it as one binary .nrrd file.")
    # The library exposes the data type only by reading an array, so it is given one of a single voxel.
    voxel_header = {**header, "dimension": 1, "sizes": np.ones(1, int), "encoding": "raw"}
    dtype = nrrd.read_data(voxel_header, BytesIO(bytes(8))).dtype
    signs = _SIGNS_BY_NRRD_SPACE.get(header.get("space", "").lower())
    has_directions = "space directions" in header
    steps = header["space directions"] if has_directions else np.diag(header.get("spacings", [0, 0, 0]))
    return ArrayLayout(
        sizes=header["sizes"],
        steps=np.asarray(steps, float) * (signs or 1),
        has_patient_orientation=has_directions and signs is not None,
        dtype=dtype,
        encoding=header["encoding"],
        encoded_offset=stream.tell(),
    )


def _load_slices(entry: FileEntry, layout: ArrayLayout, indices: Sequence[int]) -> Iterator[tuple[int, Array]]:
    width, height = layout.sizes[:2]
    slice_bytes = int(width * height * layout.dtype.itemsize)
    with entry.open_checked() as encoded_stream:
        encoded_stream.read(layout.encoded_offset)
        with _OPENERS_BY_ENCODING[layout.encoding](encoded_stream) as stream:
            first_offset = stream.tell() + layout.decoded_offset
            for index in indices:
                stream.seek(first_offset + int(index) * slice_bytes)
                content = stream.read(slice_bytes)
                if len(content) < slice_bytes:
                    raise UnreadableFileError("The volume is cut short.")
                stored_values = np.frombuffer(content, layout.dtype).reshape(height, width)
                yield index, np.nan_to_num(stored_values.astype(np.float32)) * layout.slope + layout.intercept
