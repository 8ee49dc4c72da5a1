"""Fuzz tests: the parsers accept valid input, and return a result or an error message for any other input."""

import random
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matching.readers.images.containers import get_natural_sort_key, sanitize_filename
from matching.readers.images.traversal import read_bytes
from matching.readers.manifests.dates import DateOrder, parse_date
from matching.readers.manifests.rows import read_manifest
from matching.readers.manifests.tables import ManifestError
from tests import sample_files

TODAY = date(2026, 6, 1)
FUZZ_SETTINGS = settings(max_examples=150, derandomize=True, deadline=None, database=None)
IMAGE_FORMATS = ["PNG", "TIFF", "zip", "PDF", "DICOM, VOI LUT and window", "DICOM, RLE"]
MANIFEST_ROWS = [
    ["Reference", "Name", "Sex", "DOB", "Exposure dates"],
    ["A1", "Ek, Åse", "F", "14 March 1985", "2019-01-02"],
]


@pytest.fixture
def pixels():
    return sample_files.create_film()[:96, :96]  # a smaller image is below the minimum film area on a PDF page


def iter_mutations(data, count):
    """Yield `count` copies of `data` with one to four random edits, mostly in the headers at either end."""
    rng = random.Random(0)
    for _ in range(count):
        mutated = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            direction = rng.choice([1, -1])
            offset = direction * min(int(rng.expovariate(1 / 250)), len(mutated) - 1)
            replacement = rng.choice([b"\0", b"\xff", b'"', b",", rng.randbytes(1)])
            replaced_length = rng.choice([1, 1, 1, 0, 4])
            mutated[offset : offset + replaced_length] = replacement
        yield bytes(mutated)


@pytest.mark.parametrize("format_name", IMAGE_FORMATS)
@pytest.mark.parametrize("padding", [b"", bytes(8)], ids=["intact", "padded"])
def test_intact_or_padded_file_decodes_to_original_pixels(pixels, format_name, padding):
    [parsed_file] = read_bytes("file", sample_files.ENCODERS[format_name](pixels) + padding)
    [film] = parsed_file.films
    np.testing.assert_allclose(film.frames[0] * 255, pixels, atol=0.6)


def test_mutated_dicom_preamble_does_not_change_pixels(pixels):
    data = sample_files.encode_dicom(pixels)
    for preamble in iter_mutations(data[:128], 20):
        [parsed_file] = read_bytes("file", preamble.ljust(128, b"\0")[:128] + data[128:])
        [film] = parsed_file.films
        np.testing.assert_array_equal(film.pixels[0], pixels)


@pytest.mark.parametrize("format_name", IMAGE_FORMATS)
def test_mutated_file_yields_valid_films_or_note(pixels, format_name):
    for data in iter_mutations(sample_files.ENCODERS[format_name](pixels), 40):
        parsed_files = list(read_bytes("file", data))
        assert parsed_files
        for parsed_file in parsed_files:
            assert parsed_file.films or parsed_file.note
            assert all(0 <= film.frames.min() <= film.frames.max() <= 1 for film in parsed_file.films)


@pytest.mark.parametrize(("encode", "count"), [(sample_files.encode_csv, 400), (sample_files.encode_workbook, 40)])
def test_mutated_manifest_yields_valid_rows_or_errors(encode, count):
    original_data = encode(MANIFEST_ROWS)
    assert [row.values["reference"] for row in read_manifest(original_data, today=TODAY).rows] == ["A1"]
    parsed_row_count = 0
    for data in iter_mutations(original_data, count):
        try:
            manifest = read_manifest(data, today=TODAY)
        except ManifestError:
            continue
        parsed_row_count += len(manifest.rows)
        assert all(row.values["reference"] for row in manifest.rows)
        assert all(error.startswith("Row ") for error in manifest.errors)
    assert parsed_row_count > 0


@FUZZ_SETTINGS
@given(st.text("0123456789/-. ,:Tmarchjun²٣", max_size=24), st.sampled_from([None, *DateOrder]))
def test_arbitrary_text_yields_valid_date_or_error_message(text, order):
    try:
        assert date(1850, 1, 1) <= parse_date(text, order, TODAY) <= TODAY
    except ValueError as error:
        assert str(error).startswith(("is ", "could ", "cannot "))


@FUZZ_SETTINGS
@given(st.dates(date(1900, 1, 1), TODAY), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%b %d, %Y"]))
def test_formatted_date_round_trips_or_is_reported_ambiguous(expected_date, date_format):
    try:
        assert parse_date(expected_date.strftime(date_format), None, TODAY) == expected_date
    except ValueError as error:
        assert "day-first or month-first" in str(error)
        assert expected_date.day <= 12


@FUZZ_SETTINGS
@given(st.lists(st.text(st.characters())))
def test_sanitized_filenames_are_sortable_and_encodable(names):
    for name in sorted(map(sanitize_filename, names), key=get_natural_sort_key):
        assert b"\0" not in name.encode()
