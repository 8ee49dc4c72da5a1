"""Checks of a JPEG (ISO/IEC 10918-1) or JPEG-LS (ISO/IEC 14495-1) codestream that the codecs do not make."""

import struct
from typing import NamedTuple

import imagecodecs
import numpy as np

END_OF_IMAGE = b"\xff\xd9"
_FILLER = b"\x55\xaa\x33" * 32  # contains no marker
_START_OF_IMAGE = b"\xff\xd8"
# SOF0 to SOF15, a range that also contains DHT, JPG and DAC, and SOF55 for JPEG-LS.
_START_OF_FRAME_MARKERS = {*range(0xFFC0, 0xFFD0), 0xFFF7} - {0xFFC4, 0xFFC8, 0xFFCC}
_SEGMENT_START = struct.Struct(">HH")  # marker, and length excluding the marker
_FRAME_HEADER = struct.Struct(">BHH")


class JpegHeader(NamedTuple):
    precision: int  # bits per sample
    height: int
    width: int


def read_jpeg_header(codestream: bytes) -> JpegHeader | None:
    """Return the frame header of `codestream`, or None if it has none."""
    if not codestream.startswith(_START_OF_IMAGE):
        return None
    offset = len(_START_OF_IMAGE)
    while offset + _SEGMENT_START.size + _FRAME_HEADER.size <= len(codestream):
        marker, segment_length = _SEGMENT_START.unpack_from(codestream, offset)
        if marker in _START_OF_FRAME_MARKERS:
            return JpegHeader(*_FRAME_HEADER.unpack_from(codestream, offset + _SEGMENT_START.size))
        offset += 2 + segment_length
    return None


def is_scan_truncated(codestream: bytes) -> bool:
    """Return whether the JPEG `codestream` reaches its end marker before its last pixel, which codecs fill with grey.

    A decoder ignores filler after a complete scan, but decodes it into the missing pixels of an incomplete one.
    """
    scans, end_marker, _ = codestream.rpartition(END_OF_IMAGE)
    try:
        pixels = imagecodecs.jpeg8_decode(codestream)
        return not np.array_equal(pixels, imagecodecs.jpeg8_decode(scans + _FILLER + end_marker))
    except imagecodecs.Jpeg8Error:  # another coding, such as JPEG-LS or JPEG 2000, whose codec detects truncation
        return False
