"""Classification and decoding of a DICOM file."""

from dataclasses import replace
from io import BytesIO

import pydicom

from matching.readers.images import dicom_slices, pdf
from matching.readers.images.dicom_pixels import decode_frames, decode_photograph, decode_stored_values
from matching.readers.images.dicom_tags import flatten_functional_groups, parse_header
from matching.readers.images.parsed_file import DecodedFile, FileKind, UnreadableFileError

_PHOTOGRAPH_MODALITIES = {"XC", "ES"}
_STILL_MODALITIES = {"IO", "PX", "DX", "CR"}  # their frames are separate radiographs, not a cine run


def decode_file(data: bytes) -> DecodedFile:
    """Decode a DICOM file, with or without its preamble and file meta information."""
    dataset = pydicom.dcmread(_open_stream(data), force=True)
    if "DirectoryRecordSequence" in dataset:
        return DecodedFile(FileKind.IGNORED)
    if dicom_slices.is_volume(dataset):
        return dicom_slices.describe_volume(dataset)
    flatten_functional_groups(dataset)
    metadata = parse_header(dataset)
    modality = dataset.get("Modality")
    sop_class_name = dicom_slices.get_sop_class_name(dataset)
    if "Encapsulated PDF" in sop_class_name:
        document = pdf.decode_file(dataset.EncapsulatedDocument)
        # Spacing and orientation tags cannot describe a rendered page.
        metadata = replace(metadata, spacing_mm=None, standard_orientation=None, has_background=True)
        return DecodedFile(document.kind, document.pages, metadata)
    if "PixelData" not in dataset:
        if "Rows" in dataset or "Image" in sop_class_name or not sop_class_name:
            raise UnreadableFileError("The DICOM file ends before its pixel data does.")
        return DecodedFile(FileKind.DOCUMENT, metadata=metadata)
    if modality in _PHOTOGRAPH_MODALITIES:
        return DecodedFile(FileKind.PHOTOGRAPH, metadata=metadata, colour_planes=decode_photograph(dataset))
    frames = decode_frames(dataset)
    pages = tuple(frames[:, None]) if modality in _STILL_MODALITIES else (frames,)
    return DecodedFile(FileKind.IMAGE, pages, metadata)


def decode_picture(data: bytes) -> DecodedFile:
    """Decode a view that was exported from a CT as an ordinary image."""
    dataset = pydicom.dcmread(_open_stream(data), force=True)
    return DecodedFile(FileKind.IMAGE, (decode_frames(dataset),), parse_header(dataset))


def decode_slice_header(prefix: bytes) -> DecodedFile:
    """Describe a slice from the `prefix` of its file. The kind is UNKNOWN for another file or a truncated header."""
    stream = _open_stream(prefix)
    dataset = pydicom.dcmread(stream, force=True, stop_before_pixels=True)
    has_reached_pixels = bool(stream.read(1))
    if has_reached_pixels and dicom_slices.is_volume(dataset):
        return dicom_slices.describe_volume(dataset)
    return DecodedFile(FileKind.UNKNOWN)


def decode_slice_pixels(data: bytes) -> DecodedFile:
    """Decode a file of a volume to one page of its stored values, of shape (frames, height, width)."""
    dataset = pydicom.dcmread(_open_stream(data), force=True)
    if dataset.get("SamplesPerPixel", 1) != 1:
        raise UnreadableFileError("Its slices are colour pictures. Ask for the scanner's own DICOM.")
    return DecodedFile(FileKind.VOLUME, (decode_stored_values(dataset).reshape(-1, dataset.Rows, dataset.Columns),))


def _open_stream(data: bytes) -> BytesIO:
    """Return a stream of `data` that pydicom can parse, which it cannot if only the preamble is missing."""
    return BytesIO(data if data[128:132] == b"DICM" else data.removeprefix(b"DICM"))
