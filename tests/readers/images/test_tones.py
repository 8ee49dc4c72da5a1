"""Levels are set from the content, whatever else the file holds."""

import numpy as np
import pytest

from matching.readers.images.parsed_file import Film
from matching.readers.images.tones import set_levels
from matching.readers.images.traversal import read_bytes
from tests import sample_files


def add_label(pixels, value):
    labelled_pixels = pixels.copy()
    labelled_pixels[:40, :90] = value
    return labelled_pixels


def encode_padded_dicom(pixels):
    dataset = sample_files.create_dataset(add_label(sample_files.scale_to_bit_depth(pixels, 12), 65535))
    dataset.add_new("PixelPaddingValue", "US", 65535)
    return sample_files.encode_dicom(dataset)


ENCODERS = {
    "quarter brightness": lambda pixels: sample_files.encode_image(pixels // 4),
    "label on a dark film": lambda pixels: sample_files.encode_image(add_label(pixels // 3, 255)),
    "label on 12 bits": lambda pixels: sample_files.encode_image(add_label(pixels.astype(np.uint16) * 16, 65535)),
    "offset without window": lambda pixels: sample_files.encode_dicom(pixels.astype(np.uint16) * 3 + 3100, 12),
    "padding": encode_padded_dicom,
}


@pytest.mark.parametrize("name", ENCODERS)
def test_badly_exposed_file_reads_with_tones_of_clean_file(name):
    pixels = sample_files.create_film()
    [parsed_file] = read_bytes("film", ENCODERS[name](pixels))
    frame = parsed_file.films[0].frames[0, 40:]
    clean_frame = pixels[40:] / 255
    assert np.corrcoef(frame.ravel(), clean_frame.ravel())[0, 1] > 0.995
    assert 0.98 < frame.std() / clean_frame.std() < 1.5


def test_well_exposed_and_blank_images_are_unchanged():
    blank_image = np.random.default_rng(0).integers(100, 108, (50, 50), np.uint8)
    for pixels in (sample_files.create_film(), blank_image):
        assert set_levels(pixels) is pixels


def test_frames_of_run_share_one_mapping():
    dim_frame = sample_files.create_film() // 4
    film = Film(np.stack([dim_frame, dim_frame // 2]))
    assert np.array_equal(film.get_frames(slice(1, 2))[0], film.frames[1])
    assert film.frames[1].mean() < 0.6 * film.frames[0].mean()
