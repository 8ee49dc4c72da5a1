"""The stored form of decoded pixels."""

import io
import zlib

import numpy as np
import pytest

from matching.models import Radiograph
from matching.services.storage import blob_store, pixel_data


def compress_values(frames):
    """Return `frames` as the first release stored them."""
    buffer = io.BytesIO()
    np.save(buffer, frames)
    return zlib.compress(buffer.getvalue(), level=1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_pixels_load_exactly_from_both_stored_forms(store, dtype):
    max_value = np.iinfo(dtype).max
    frames = np.random.default_rng(0).integers(max_value, size=(2, 9, 7), dtype=dtype, endpoint=True)
    for digest in (pixel_data.store_frames(frames)["pixels"], blob_store.PIXELS.put(compress_values(frames))):
        loaded = pixel_data.load_frames(Radiograph(pixels=digest))
        np.testing.assert_array_equal(np.rint(loaded * max_value), frames)


def test_smooth_image_is_smaller_than_its_compressed_values(store):
    steps = np.random.default_rng(0).integers(-2, 3, size=(1, 200, 300))
    frames = (128 + steps.cumsum(-1)).astype(np.uint8)
    stored = blob_store.PIXELS.read(pixel_data.store_frames(frames)["pixels"])
    assert len(stored) < 0.7 * len(compress_values(frames))
