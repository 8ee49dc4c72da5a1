"""Tests of JPEG frame header parsing."""

import pytest

from matching.readers.images.jpeg_codestream import read_jpeg_header

HUFFMAN_TABLE_SEGMENT = b"\xff\xc4\x00\x04\xff\xc0"  # its payload looks like a frame marker


@pytest.mark.parametrize("marker", [b"\xff\xc0", b"\xff\xc3", b"\xff\xf7"])
def test_precision_and_size_are_read_from_frame_header(marker):
    assert read_jpeg_header(b"\xff\xd8" + HUFFMAN_TABLE_SEGMENT + marker + b"\0\x0b\x0c\0\2\1\0" + bytes(4)) == (
        12,
        2,
        256,
    )


@pytest.mark.parametrize("codestream", [b"", b"\xff\xc0\x00\x0b\x0c", b"\xff\xd8\xff\xc0\x00", b"\xff\xd8" + bytes(99)])
def test_malformed_codestream_has_no_header(codestream):
    assert read_jpeg_header(codestream) is None
