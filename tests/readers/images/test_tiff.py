"""Tests of TIFF decoding."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from matching.readers.images import isolation
from matching.readers.images.tones import LUMA_WEIGHTS

PLANES = np.random.default_rng(0).integers(0, 65536, (4, 70, 90)).astype(np.uint16)
EXPECTED_LUMA = np.tensordot(LUMA_WEIGHTS, PLANES[:3], 1)


def encode_planar(planes, **options):
    buffer = BytesIO()
    tifffile.imwrite(buffer, planes, photometric="rgb", planarconfig="separate", **options)
    return buffer.getvalue()


@pytest.mark.parametrize("plane_count", [3, 4])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"rowsperstrip": 16},
        {"tile": (32, 32)},
        {"bigtiff": True},
        {"compression": "zlib", "predictor": True, "rowsperstrip": 16},
        {"compression": "zlib", "byteorder": ">", "tile": (32, 32)},
    ],
    ids=str,
)
def test_planar_rgb_decodes_to_16_bit_luma(plane_count, options):
    [page] = isolation.decode_in_subprocess(encode_planar(PLANES[:plane_count], **options)).pages
    np.testing.assert_allclose(page[0], EXPECTED_LUMA, atol=1)


def test_each_planar_page_is_decoded_and_rotated_by_its_orientation_tag():
    buffer = BytesIO()
    with tifffile.TiffWriter(buffer) as writer:
        writer.write(PLANES[1:], photometric="rgb", planarconfig="separate")
        writer.write(PLANES[:3], photometric="rgb", planarconfig="separate", extratags=[(274, "H", 1, 3)])
    _, page = isolation.decode_in_subprocess(buffer.getvalue()).pages
    np.testing.assert_allclose(page[0], np.rot90(EXPECTED_LUMA, 2), atol=1)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_greyscale_tagged_as_planar_is_decoded(compression):
    buffer = BytesIO()
    Image.fromarray(PLANES[0]).save(buffer, "TIFF", compression=compression)
    buffer.seek(0)
    with tifffile.TiffFile(buffer) as tiff:
        tiff.pages[0].tags["PlanarConfiguration"].overwrite(2)
    [page] = isolation.decode_in_subprocess(buffer.getvalue()).pages
    np.testing.assert_array_equal(page[0], PLANES[0])


@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
def test_deep_grey_with_alpha_keeps_grey_channel(planarconfig):
    planes = np.stack([PLANES[0], np.full_like(PLANES[0], 65535)], axis=0 if planarconfig == "separate" else -1)
    buffer = BytesIO()
    tifffile.imwrite(buffer, planes, photometric="minisblack", extrasamples=["unassalpha"], planarconfig=planarconfig)
    [page] = isolation.decode_in_subprocess(buffer.getvalue()).pages
    np.testing.assert_array_equal(page[0], PLANES[0])


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[("L", {"tiffinfo": {274: orientation}}) for orientation in range(1, 9)],
        ("1", {"compression": "group4"}),
        ("P", {}),
        ("RGB", {"compression": "jpeg"}),
        ("YCbCr", {"compression": "jpeg"}),
    ],
    ids=str,
)
def test_8_bit_page_decodes_as_in_pillow(mode, options):
    buffer = BytesIO()
    Image.fromarray((PLANES[0] >> 8).astype(np.uint8)).convert(mode).save(buffer, "TIFF", **options)
    [page] = isolation.decode_in_subprocess(buffer.getvalue()).pages
    expected = np.asarray(ImageOps.exif_transpose(Image.open(buffer)).convert("L"))
    np.testing.assert_allclose(page[0] / np.iinfo(page.dtype).max * 255, expected, atol=1)
