"""Tests of row redaction in manifests."""

from datetime import date
from io import BytesIO

from openpyxl import Workbook

from matching.readers.manifests.redaction import redact_rows
from matching.readers.manifests.tables import read_table


def test_other_rows_preserve_numbers_dates_and_text():
    workbook = Workbook()
    for row in (["Reference", "Born", "Notes"], ["A1", None, "erased"], ["007", date(1985, 3, 14), "=1+1"]):
        workbook.active.append(row)
    workbook.active["C3"].data_type = "s"
    stream = BytesIO()
    workbook.save(stream)
    table, _ = read_table(redact_rows(stream.getvalue(), "utf-8", lambda reference: reference == "A1"), "utf-8")
    assert not any(table[1])
    assert table[2] == ["007", date(1985, 3, 14), "=1+1"]


def test_manifest_without_matching_row_is_not_rewritten():
    assert redact_rows(b"Reference\nA2\n", "utf-8", lambda reference: reference == "A1") is None
