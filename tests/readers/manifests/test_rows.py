"""Tests of manifest parsing and validation."""

import io
import unicodedata
from datetime import date, datetime

import openpyxl
import pytest

from matching.readers.manifests.dates import DateOrder, PartialDate
from matching.readers.manifests.rows import read_manifest
from matching.readers.manifests.tables import ManifestError
from tests.sample_files import encode_csv, encode_workbook

TODAY = date(2026, 6, 1)
HEADINGS = ["Reference", "Family name", "Given names", "Sex", "Birth date", "Source practice", "Exposure date"]
ROW = ["1007", "Ødegård", "Åse", "female", "1985-03-14", "Quay Dental, Bergen", "2019-11-30"]
EXPECTED_VALUES = {
    "reference": "1007",
    "family_name": "Ødegård",
    "given_names": "Åse",
    "sex": "female",
    "birth_date": date(1985, 3, 14),
    "source": "Quay Dental, Bergen",
    "taken_on": [date(2019, 11, 30)],
}


def parse_manifest(data, **options):
    return read_manifest(data, today=TODAY, **options)


def encode_with_birth_date(text):
    return encode_csv([HEADINGS, [*ROW[:4], text, *ROW[5:]]])


MANIFEST_VARIANTS = {
    "clean": encode_csv([HEADINGS, ROW]),
    "semicolons": encode_csv([HEADINGS, ROW], ";"),
    "tabs": encode_csv([HEADINGS, ROW], "\t"),
    "Excel's hint": b"sep=;\r\n" + encode_csv([HEADINGS, ROW], ";"),
    "byte order mark": encode_csv([HEADINGS, ROW], encoding="utf-8-sig"),
    "title and blank rows": encode_csv(
        [["Missing persons, ferry"], ["Reference", "2026/4"], [], HEADINGS, [""] * 7, ROW, []]
    ),
    "other headings": encode_csv(
        [[" REF. ", "SURNAME", "first_name", "Gender", "D.O.B. (y-m-d)", "Practice", "Taken on"], ROW]
    ),
    "other case": encode_csv([HEADINGS, [*ROW[:3], " F ", *ROW[4:]]]),
    "decomposed accents": encode_csv([HEADINGS, [unicodedata.normalize("NFD", cell) for cell in ROW]]),
    "one name column": encode_csv([["Reference", "Names", *HEADINGS[3:]], ["1007", "Ødegård, Åse", *ROW[3:]]]),
    "workbook": encode_workbook([["Missing"], [], HEADINGS, [1007, *ROW[1:4], datetime(1985, 3, 14), *ROW[5:]]]),
    **{
        text: encode_with_birth_date(text)
        for text in [
            "14/03/1985",
            "3/14/85",
            "14.3.1985",
            "14-Mar-85",
            "March 14th, 1985",
            "19850314",
            "1985-03-14T00:00:00Z",
        ]
    },
}


@pytest.mark.parametrize("variant", MANIFEST_VARIANTS)
def test_manifest_variants_parse_to_same_values(variant):
    manifest = parse_manifest(MANIFEST_VARIANTS[variant])
    assert ([row.values for row in manifest.rows], manifest.errors) == ([EXPECTED_VALUES], [])


def test_ambiguous_date_requires_date_order():
    manifest = parse_manifest(encode_with_birth_date("03/04/1985"))
    assert manifest.needs_date_order
    assert manifest.errors == ["Row 2, column “Birth date”: “03/04/1985” could be day-first or month-first; say which."]
    assert parse_manifest(encode_with_birth_date("03/04/1985"), order=DateOrder.DAY_FIRST).rows[0].values[
        "birth_date"
    ] == date(1985, 4, 3)
    assert parse_manifest(encode_with_birth_date("03/04/1985"), order=DateOrder.MONTH_FIRST).rows[0].values[
        "birth_date"
    ] == date(1985, 3, 4)
    assert (
        "cannot be month-first"
        in parse_manifest(encode_with_birth_date("14/03/1985"), order=DateOrder.MONTH_FIRST).errors[0]
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("31/02/1985", "not a date"),
        ("1985", "not a whole date"),
        ("2085-03-14", "future"),
        ("14/03/24", "2024 or 1924"),
    ],
)
def test_invalid_date_error_names_row_and_column(text, expected_message):
    [error] = parse_manifest(b"Title\n\n" + encode_with_birth_date(text)).errors
    assert error.startswith("Row 4, column “Birth date”")
    assert expected_message in error


def test_cell_may_contain_multiple_exposure_dates():
    manifest = parse_manifest(encode_csv([["Ref", "Exposure dates"], ["A", "March 4, 2020, 2019-01-02; 30.11.2018"]]))
    assert manifest.rows[0].values["taken_on"] == [date(2020, 3, 4), date(2019, 1, 2), date(2018, 11, 30)]


def test_non_utf8_manifest_requires_explicit_encoding():
    data = encode_csv([HEADINGS, ROW], encoding="cp1252")
    with pytest.raises(ManifestError, match="not UTF-8"):
        parse_manifest(data)
    assert parse_manifest(data, encoding="cp1252").rows[0].values == EXPECTED_VALUES


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("Ref,Surname\nA,Ek,Åse", "Row 2 has more cells"),
        ('Ref,Surname\nA,"Ek\nB,Berg', "quotation mark"),
        ('Ref,Notes\nA,"tall\nB,short', "quotation mark"),
        ("Ref,Surname\n,Ek", "Row 2, column “Ref”: it is empty"),
        ("Ref,Surname\n1.2E+15,Ek", "corrupted"),
        ("Surname\nEk", "one of which is “Reference”"),
        ("Ref,Surname,Last name\nA,Ek,Berg", "mean the same"),
    ],
)
def test_malformed_manifest_is_rejected_with_cause(text, expected_message):
    try:
        [error] = parse_manifest(text.encode()).errors
    except ManifestError as manifest_error:
        error = str(manifest_error)
    assert expected_message in error


def test_workbook_is_read_as_displayed():
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Reference", "Source practice", "Birth date", "Notes"])
    sheet.append([42, "Quay Dental", 31120, "Crown_x000D_\non 36"])
    sheet.append([107])
    sheet.append(["AM-3", None, "=C2+1"])
    sheet["A2"].number_format = "00000"
    sheet["A3"].number_format = '"AM-"0000'
    sheet.merge_cells("B2:B3")
    buffer = io.BytesIO()
    workbook.save(buffer)
    manifest = parse_manifest(buffer.getvalue())
    assert [row.values for row in manifest.rows] == [
        {"reference": "00042", "source": "Quay Dental", "birth_date": date(1985, 3, 14), "notes": "Crown\non 36"},
        {"reference": "AM-0107", "source": "Quay Dental"},
        {"reference": "AM-3"},
    ]
    [error] = manifest.errors
    assert "cell C4" in error
    assert "no saved value" in error


@pytest.mark.parametrize(
    ("header", "row", "expected_values", "ignored_headings"),
    [
        (["ID", "Reference"], ["1", "AM-1"], {"reference": "AM-1"}, ["ID"]),
        (["Patient ID"], ["1001"], {"reference": "1001"}, []),
        (["Ref", "Notes", "Remarks"], ["A", "Crown", "Yearly"], {"reference": "A", "notes": "Crown\nYearly"}, []),
        (
            ["Ref", "Exposure date"],
            ["A", "2019; March 2019; 04/2020"],
            {"reference": "A", "taken_on": [PartialDate(2019), PartialDate(2019, 3), PartialDate(2020, 4)]},
            [],
        ),
    ],
)
def test_common_column_layouts_are_read(header, row, expected_values, ignored_headings):
    manifest = parse_manifest(encode_csv([header, row, ["Total"] * len(header)]))
    assert [row.values for row in manifest.rows] == [expected_values]
    assert (manifest.errors, manifest.ignored_headings) == ([], ignored_headings)
    assert manifest.remarks == ["Row 3 is a total, not a person, and is left out."]
