"""Decoding of DICOM pixel data in every transfer syntax to greyscale frames."""

from collections.abc import Callable

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_fragments, generate_frames
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import get_j2k_parameters

from matching.engine.types.geometry import Array
from matching.readers.images import dicom_display, limits
from matching.readers.images.colour_planes import create_colour_planes
from matching.readers.images.jpeg_codestream import END_OF_IMAGE, is_scan_truncated, read_jpeg_header
from matching.readers.images.parsed_file import UnreadableFileError
from matching.readers.images.tones import convert_to_uint8, scale_to_full_range

_GREEN_CHANNEL = 1
_TRUNCATED_MESSAGE = "The pixel data is cut short."
# pydicom's GDCM plugin decodes all the other syntaxes.
_DECODER_BY_SYNTAX: dict[str, Callable[[bytes], Array]] = {
    uid.JPEGExtended12Bit: imagecodecs.jpeg8_decode,
    uid.HTJ2K: imagecodecs.jpeg2k_decode,
    uid.HTJ2KLossless: imagecodecs.jpeg2k_decode,
    uid.HTJ2KLosslessRPCL: imagecodecs.jpeg2k_decode,
}


def decode_frames(dataset: pydicom.Dataset) -> Array:
    """Return the pixel data for display, as a greyscale (frames, height, width) array of uint8 or uint16."""
    if dataset.file_meta.get("TransferSyntaxUID") in uid.MPEGTransferSyntaxes:
        return _decode_video(dataset)
    frames = _convert_to_greyscale(decode_stored_values(dataset), dataset)
    return dicom_display.resample_to_square_pixels(dicom_display.apply_shutter(frames, dataset), dataset)


def decode_photograph(dataset: pydicom.Dataset) -> Array | None:
    """Return the RGB planes of a single-frame photograph, or None for a video."""
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        return None
    (pixels,) = decode_frames(dataset)
    if dataset.get("SamplesPerPixel", 1) == 3:
        pixels = decode_stored_values(dataset)
    return create_colour_planes(Image.fromarray(convert_to_uint8(pixels)))


def decode_stored_values(dataset: pydicom.Dataset) -> Array:
    """Return the stored values, in the shape of `Dataset.pixel_array`. Bit depth tags are corrected in place."""
    frame_count = int(dataset.get("NumberOfFrames") or 1)
    limits.check_pixel_count(dataset.Columns, dataset.Rows, frames=frame_count)
    if "TransferSyntaxUID" not in dataset.file_meta:  # the file has no preamble or file meta information
        is_implicit_vr, _ = dataset.original_encoding
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if is_implicit_vr else uid.ExplicitVRLittleEndian
        )
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_compressed:
        return _decode_uncompressed(dataset, frame_count)
    try:
        if syntax != uid.RLELossless:
            codestreams = _extract_codestreams(dataset, frame_count)
            _correct_bit_depth(dataset, codestreams[0])
            if decode_codestream := _DECODER_BY_SYNTAX.get(syntax):
                frames = [decode_codestream(codestream) for codestream in codestreams]
                return np.stack(frames) if frame_count > 1 else np.asarray(frames[0])
        return dataset.pixel_array
    except (RuntimeError, NotImplementedError):
        raise UnreadableFileError(
            f"Its pixel data ({syntax.name}) could not be decoded. Ask for it uncompressed."
        ) from None


def _decode_uncompressed(dataset: pydicom.Dataset, frame_count: int) -> Array:
    expected_bits = frame_count * dataset.Rows * dataset.Columns * dataset.BitsAllocated
    if len(dataset.PixelData) * 8 < expected_bits:
        raise UnreadableFileError(_TRUNCATED_MESSAGE)
    shift = min(dataset.get("HighBit") or 0, dataset.BitsAllocated - 1) + 1 - dataset.BitsStored
    if shift <= 0:
        return dataset.pixel_array
    dataset.BitsStored += shift  # pydicom would otherwise mask the high bits
    stored_values = dataset.pixel_array
    has_low_bits = np.any(stored_values & ((1 << shift) - 1))  # then HighBit is wrong, and the values are not shifted
    return stored_values if has_low_bits else np.asarray(stored_values >> shift)


def _decode_video(dataset: pydicom.Dataset) -> Array:
    from matching.readers.images import video  # imports OpenCV, which is slow

    _, *fragments = generate_fragments(dataset.PixelData)  # the first item is the offset table
    return video.decode_file(b"".join(fragments)).pages[0]


def _convert_to_greyscale(stored_values: Array, dataset: pydicom.Dataset) -> Array:
    shape = (-1, dataset.Rows, dataset.Columns)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored_values = apply_color_lut(stored_values, dataset)[..., :3]
    elif dataset.get("SamplesPerPixel", 1) == 1:
        return dicom_display.convert_for_display(stored_values.reshape(shape), dataset)
    return scale_to_full_range(stored_values.reshape(*shape, 3)[..., _GREEN_CHANNEL])  # green approximates luma


def _extract_codestreams(dataset: pydicom.Dataset, frame_count: int) -> list[bytes]:
    """Return the compressed frames. Reject a truncated one, which the codecs would silently pad with grey."""
    padded_codestreams = generate_frames(dataset.PixelData, number_of_frames=frame_count)
    codestreams = [codestream.rstrip(b"\0\xff") for codestream in padded_codestreams]
    is_terminated = all(END_OF_IMAGE in codestream[-16:] for codestream in codestreams)
    if len(codestreams) < frame_count or not is_terminated or any(map(is_scan_truncated, codestreams)):
        raise UnreadableFileError(_TRUNCATED_MESSAGE)
    return codestreams


def _correct_bit_depth(dataset: pydicom.Dataset, codestream: bytes) -> None:
    """Overwrite the bit depth tags of `dataset`, which may be wrong, with the precision of `codestream`."""
    if dataset.file_meta.TransferSyntaxUID in uid.JPEG2000TransferSyntaxes:
        precision = get_j2k_parameters(codestream).get("precision")
    else:
        header = read_jpeg_header(codestream)
        precision = header.precision if header else None
    if not isinstance(precision, int) or precision > 16:
        return
    dataset.BitsAllocated = 8 if precision <= 8 else 16
    # The sign bit of signed values stays at the dataset's HighBit, even if the codestream has more bits.
    if not dataset.PixelRepresentation or precision < dataset.BitsStored:
        dataset.BitsStored = precision
        dataset.HighBit = precision - 1
