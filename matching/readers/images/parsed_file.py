"""The result and exception types of the image readers."""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from matching.engine.types.geometry import Array, Frames, Image, Size, get_size
from matching.engine.types.orientation import Orientation
from matching.readers.images.slice_header import SliceHeader
from matching.readers.images.tones import set_levels

if TYPE_CHECKING:
    from matching.readers.images.containers import FileEntry

# Four (x, y) points, clockwise from the top left, on pixel edges: an 800 x 600 page spans (0, 0) to (800, 600).
Corners = tuple[tuple[float, float], ...]


class UnreadableFileError(ValueError):
    """A file that cannot be read or decoded. The message gives the cause, as a sentence for the examiner."""


class FileTooLargeError(UnreadableFileError):
    """A file that exceeds a limit in the `limits` module."""


class FileKind(StrEnum):
    """The classification of a file by its content. The values are stored in the database."""

    IMAGE = "image"  # has pixels for the engine to analyse
    DOCUMENT = "document"
    PHOTOGRAPH = "photograph"
    VOLUME = "volume"
    SURFACE_SCAN = "surface_scan"
    UNOPENED_ARCHIVE = "unopened_archive"
    UNKNOWN = "unknown"  # usually a sensor vendor's proprietary format
    IGNORED = "passed_over"  # DICOMDIR, viewer software or system files
    DAMAGED = "damaged"
    TOO_LARGE = "too_large"


@dataclass(frozen=True)
class Patient:
    """The patient identity in a DICOM file's tags."""

    family_name: str = ""
    given_names: str = ""
    identifier: str = ""
    birth_date: date | None = None
    sex: str = ""  # "M", "F", or empty if unknown

    def __str__(self) -> str:
        name = f"{self.given_names} {self.family_name}".strip() or self.identifier or "an unnamed patient"
        return f"{name}, born {self.birth_date}" if self.birth_date else name


@dataclass(frozen=True)
class FileMetadata:
    """The metadata embedded in a file. None means absent or malformed."""

    patient: Patient | None = None
    patient_aliases: tuple[Patient, ...] = ()  # the same patient, with the name in other scripts
    taken_on: date | None = None
    spacing_mm: float | None = None  # per pixel
    frame_rate: float | None = None  # frames per second
    standard_orientation: Orientation | None = None  # maps the image to the standard view, if the tags determine it
    has_background: bool = False  # a rendered page or a photograph, where even a single film has a background
    series_uid: str = ""  # empty unless it is a DICOM file that names its series
    instance_number: int = 0  # its position in that series; 0 if absent
    slice_header: SliceHeader | None = None  # of a DICOM file of kind VOLUME
    page_count: int | None = None  # of a file of which only one page was decoded


@dataclass(frozen=True)
class DecodedFile:
    """The decoder process's output for one file, before its pages are split into films."""

    kind: FileKind
    pages: tuple[Array, ...] = ()  # each (frames, height, width), scaled to the full range of uint8 or uint16
    metadata: FileMetadata = field(default_factory=FileMetadata)
    colour_planes: Array | None = None  # of a single image in colour; see `colour_planes.create_colour_planes`


@dataclass(frozen=True)
class Film:
    """One radiograph or cine run, and its location in its file."""

    pixels: Array  # same format as an item of DecodedFile.pages
    page: int = 0  # zero-based index
    corners: Corners | None = None  # None for the whole page

    def get_frames(self, frame_slice: slice) -> Frames:
        """Return the frames in `frame_slice` as float32 in [0, 1], with levels set from the content of all frames."""
        pixels = set_levels(self.pixels)[frame_slice]
        return np.divide(pixels, np.iinfo(pixels.dtype).max, dtype=np.float32)

    @property
    def frames(self) -> Frames:
        return self.get_frames(slice(None))

    @property
    def middle_frame(self) -> Image:
        """The middle frame as float32. In a cine run, the contrast agent has reached the arteries by then."""
        middle_index = len(self.pixels) // 2
        return self.get_frames(slice(middle_index, middle_index + 1))[0]

    @property
    def size(self) -> Size:
        return get_size(self.pixels)


@dataclass(frozen=True)
class ScanFile:
    """One file of a CT study."""

    entry: "FileEntry"
    header: SliceHeader | None  # None for NIfTI and NRRD


@dataclass(frozen=True)
class ParsedFile:
    """The result of reading one file, one directory of frames that was packed into a zip, or one CT study."""

    name: str  # a path with "/" after each directory or archive
    kind: FileKind
    data: bytes = field(default=b"", repr=False)  # empty if the file was ignored or could not be read
    films: tuple[Film, ...] = ()
    metadata: FileMetadata = field(default_factory=FileMetadata)
    note: str = ""  # if `films` is empty: the reason, and what to request instead
    # For kind VOLUME, instead of `data`. They are readable only while the traversal that yielded this is suspended.
    scan_files: tuple[ScanFile, ...] = field(default=(), repr=False)
    origin: str = ""  # the sender and date of the e-mail that contained the file
