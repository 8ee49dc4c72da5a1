"""Tests of film detection and cropping on sheets and photographs."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from matching.lab.synthetic import make_person, panoramic
from matching.readers.images.sheets import create_rectangle, crop_film, find_films
from matching.readers.images.traversal import read_bytes
from tests import sample_files

EXPOSURES = [(0.7, 10), (0.7, 50), (0.7, 50), (0.7, 10)]  # gain and offset


def compute_correlation(image, reference):
    resized = cv2.resize(image, reference.shape[::-1], interpolation=cv2.INTER_AREA)
    return np.corrcoef(resized.ravel(), reference.ravel())[0, 1]


@pytest.mark.parametrize("background_level", [0, 255])
@pytest.mark.parametrize("count", [2, 7, 20])
def test_exported_sheet_yields_films_in_reading_order(count, background_level):
    page, boxes = sample_files.create_sheet(
        [sample_files.create_film(person % 6) for person in range(count)], background_level
    )
    detected_corners = find_films(page)
    assert len(detected_corners) == count
    assert np.abs(np.array(detected_corners) - [create_rectangle(*box) for box in boxes]).max() <= 1


@pytest.mark.parametrize("background_level", [12, 238])
def test_rotated_noisy_scan_yields_rectified_films(background_level):
    films = [sample_files.create_film(person) for person in range(4)]
    page, _ = sample_files.create_sheet(
        [np.rint(film * 0.75 + 30).astype(np.uint8) for film in films], background_level, columns=2, gap=30
    )
    rotated_page = cv2.warpAffine(
        page, cv2.getRotationMatrix2D((400, 400), 2, 1), page.shape[::-1], borderValue=background_level
    )
    scan = np.clip(rotated_page + np.random.default_rng(0).normal(0, 2, page.shape), 0, 255).astype(np.uint8)
    [parsed_file] = read_bytes("scan.jpg", sample_files.encode_image(scan, "JPEG", quality=85))
    assert len(parsed_file.films) == 4
    assert min(compute_correlation(film.pixels[0], original) for film, original in zip(parsed_file.films, films)) > 0.95


def test_bitewing_on_black_background_is_not_split_at_occlusal_gap():
    bitewing = np.maximum(sample_files.create_film(), 20)
    rows, columns = np.indices(bitewing.shape)
    bitewing[np.abs(rows - len(bitewing) / 2 - 9 * np.sin(columns / 14)) < 12] = 0
    page, boxes = sample_files.create_sheet([bitewing] * 4, 0, columns=2)
    assert find_films(page) == [create_rectangle(*box) for box in boxes]


def test_nested_sheet_is_split_into_films():
    films = [np.maximum(sample_files.create_film(person), 9) for person in range(4)]
    sheet, _ = sample_files.create_sheet(films, 0, columns=2)
    [parsed_file] = read_bytes("letter.pdf", sample_files.encode_pdf([sheet]))
    assert [film.pixels[0].tolist() for film in parsed_file.films] == [film.tolist() for film in films]


def test_large_scan_is_cropped_exactly():
    films = [cv2.resize(sample_files.create_film(person), (1003, 751)) for person in range(3)]
    page, boxes = sample_files.create_sheet(films, 255, gap=20, margin=151)
    assert find_films(page.astype(np.uint16) * 257) == [create_rectangle(*box) for box in boxes]


def test_film_is_extracted_from_photograph():
    photograph = sample_files.simulate_photograph(sample_files.create_film())
    [parsed_file] = read_bytes("IMG_0001", sample_files.encode_image(photograph, "JPEG", quality=90))
    [film] = parsed_file.films
    assert compute_correlation(film.pixels[0], sample_files.create_film()) > 0.97


def test_film_is_extracted_from_rotated_heic_photograph():
    """phone.heic is the simulated photograph at half size. It is a stored file because pi_heif cannot encode."""
    [parsed_file] = read_bytes("IMG_0001", Path(__file__).with_name("phone.heic").read_bytes())
    [film] = parsed_file.films
    assert compute_correlation(film.pixels[0], sample_files.create_film()) > 0.9


def create_open_bite_image():
    image = np.maximum(sample_files.create_film(), 20)
    rows, columns = np.indices(image.shape)
    return np.where(np.abs(rows - len(image) / 2) < 75 + 8 * np.sin(columns / 14), 0, image).astype(np.uint8)


def create_isolated_teeth_image():
    image = np.zeros((400, 600), np.uint8)
    for x in (120, 300, 480):
        cv2.ellipse(image, (x, 200), (50, 150), 0, 0, 360, 255, -1)
    return np.minimum(image, np.maximum(cv2.resize(sample_files.create_film(), (600, 400)), 20))


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize(
    "create_image",
    [
        sample_files.create_film,
        lambda: sample_files.create_film(1),
        lambda: np.pad(sample_files.convert_to_uint8(panoramic(make_person(0)).image), 20),
        lambda: np.pad(sample_files.create_cine_run()[2], 20),
        create_isolated_teeth_image,
        create_open_bite_image,
        sample_files.create_notes_page,
    ],
)
def test_single_image_is_not_split(create_image, negative):
    image = create_image()
    assert find_films(~image if negative else image) == []


def test_perspective_crop_matches_slicing():
    page = sample_files.create_film()[None]
    offset_corners = tuple((x + 0.001, y) for x, y in create_rectangle(10, 20, 210, 170))
    assert np.abs(crop_film(page, offset_corners).astype(int) - page[:, 20:170, 10:210]).max() <= 1


@pytest.mark.parametrize("margin_px", [0, 40])
def test_touching_films_are_split(margin_px):
    # Real films differ in exposure, which is what marks their seams.
    films = [sample_files.create_film(2 * index) * gain + offset for index, (gain, offset) in enumerate(EXPOSURES)]
    page = np.pad(np.block([films[:2], films[2:]]).astype(np.uint8), margin_px, constant_values=255)
    height, width = films[0].shape
    origins = [(margin_px + column * width, margin_px + row * height) for row in range(2) for column in range(2)]
    expected_corners = [create_rectangle(x, y, x + width, y + height) for x, y in origins]
    assert np.abs(np.array(find_films(page)) - expected_corners).max() <= 1


@pytest.mark.parametrize("tint", [(1, 0.55, 0.3), (0.4, 0.6, 1)])
def test_film_is_extracted_from_photograph_in_coloured_uneven_light(tint):
    photograph = np.asarray(sample_files.simulate_photograph(sample_files.create_film()))
    lighting = np.linspace(0.7, 1, len(photograph))[:, None, None] * tint
    [parsed_file] = read_bytes("IMG_0001", sample_files.encode_image((photograph * lighting).astype(np.uint8), "JPEG"))
    [film] = parsed_file.films
    assert np.abs(np.array(film.corners) - [[150, 120], [650, 138], [640, 530], [138, 505]]).max() < 5
