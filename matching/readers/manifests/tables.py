"""Decoding of a CSV or XLSX file into rows of cells."""

import csv
import warnings
from collections.abc import Iterable, Iterator
from datetime import date
from io import BytesIO, StringIO
from itertools import islice

from matching.readers.images.containers import ArchiveQuota, list_zip_entries
from matching.readers.manifests.columns import HEADER_SEARCH_ROWS, count_known_columns
from matching.readers.manifests.worksheets import iter_displayed_rows

MAX_MANIFEST_BYTES = 20 << 20
MAX_UNPACKED_BYTES = 200 << 20
MAX_ROWS = 100_000
MAX_COLUMNS = 100
ENCODINGS = {
    "utf-8-sig": "UTF-8",
    "cp1252": "Western European (Excel's plain CSV)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "utf-16": "Unicode text",
}
_MAX_HEADER_LENGTH = 5000  # characters
_MAX_XLSX_ROWS = 1 << 20
_DELIMITERS = ",;\t|"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ZIP_SIGNATURE = b"PK\x03\x04"

Cell = str | date
Table = list[list[Cell]]


class ManifestError(ValueError):
    """A manifest that cannot be parsed at all. The message gives the user the cause and the remedy."""


def read_table(data: bytes, encoding: str) -> tuple[Table, int]:
    """Return the manifest's rows and the index of its header row. `encoding` applies only to CSV."""
    if len(data) > MAX_MANIFEST_BYTES:
        raise ManifestError(f"The manifest is larger than the limit of {MAX_MANIFEST_BYTES >> 20} MB.")
    if data.startswith(_OLE_SIGNATURE):
        raise ManifestError("The manifest is an old .xls file, or has a password. Save it as XLSX or CSV.")
    table_by_sheet = dict(_iter_worksheets(data)) if is_workbook(data) else {"": _parse_csv(data, encoding)}
    sheet_names = [name for name, table in table_by_sheet.items() if _compute_header_score(table)]
    if not sheet_names:
        raise ManifestError("The manifest needs a row of headings, one of which is “Reference”.")
    if len(sheet_names) > 1:
        raise ManifestError(f"Sheets “{sheet_names[0]}” and “{sheet_names[1]}” both look like the manifest. Keep one.")
    table = table_by_sheet[sheet_names[0]]
    known_column_counts = [count_known_columns(row) for row in table[:HEADER_SEARCH_ROWS]]
    return table, known_column_counts.index(max(known_column_counts))


def is_workbook(data: bytes) -> bool:
    return data.startswith(_ZIP_SIGNATURE)


def _compute_header_score(rows: Iterable[Iterable[object]]) -> int:
    """Return the largest number of known columns in any of the first HEADER_SEARCH_ROWS of `rows`."""
    return max((count_known_columns(islice(row, MAX_COLUMNS)) for row in islice(rows, HEADER_SEARCH_ROWS)), default=0)


def _detect_delimiter(text: str) -> str:
    """Return the delimiter with which the most column headings in `text` are recognised."""
    lines = [line[:_MAX_HEADER_LENGTH] for line in text.splitlines()[:HEADER_SEARCH_ROWS]]

    def score_delimiter(delimiter: str) -> int:
        return _compute_header_score(next(csv.reader([line], delimiter=delimiter)) for line in lines)

    return max(_DELIMITERS, key=score_delimiter)


def _parse_csv(data: bytes, encoding: str) -> Table:
    try:
        text = data.decode(encoding)
    except (UnicodeError, LookupError):
        raise ManifestError(
            f"The manifest is not {ENCODINGS.get(encoding, encoding)} text, so its accents could be misread. "
            "Save it as XLSX or CSV UTF-8, or say which encoding it has (Excel's plain CSV is usually cp1252)."
        ) from None
    # Without strict=True, an unclosed quotation mark would merge all later rows into one cell.
    reader = csv.reader(
        StringIO(text, newline=""), delimiter=_detect_delimiter(text), skipinitialspace=True, strict=True
    )
    table: Table = []
    try:
        table.extend(_normalize_rows(reader))
    except csv.Error:
        raise ManifestError(f"Row {len(table) + 1} of the manifest has a quotation mark out of place.") from None
    return table


def _iter_worksheets(data: bytes) -> Iterator[tuple[str, Table]]:
    """Yield (title, rows) for each visible worksheet of an XLSX file."""
    from openpyxl import load_workbook  # slow to import, and rarely needed

    try:
        unpacked_bytes = sum(entry.size for entry in list_zip_entries(BytesIO(data), ArchiveQuota()))
        if unpacked_bytes > MAX_UNPACKED_BYTES:
            raise ManifestError(f"The manifest unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MB.")
        with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions, which are not read
            for sheet in load_workbook(BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    yield sheet.title, list(_normalize_rows(iter_displayed_rows(sheet, MAX_COLUMNS)))
    except ManifestError:
        raise
    except Exception:  # openpyxl propagates the exceptions of its zip and XML readers
        raise ManifestError("The manifest is not a readable XLSX workbook. Save it again as XLSX or CSV.") from None


def _normalize_rows(rows: Iterable[Iterable[object]]) -> Iterator[list[Cell]]:
    """Yield up to MAX_ROWS rows of up to MAX_COLUMNS cells. Raise ManifestError if a later row has content."""
    for row_index, row in enumerate(rows):
        cells = [_normalize_cell(value) for value in islice(row, MAX_COLUMNS)]
        if row_index < MAX_ROWS:
            yield cells
        elif any(cells) or row_index > _MAX_XLSX_ROWS:  # formatted empty rows can extend to the end of a sheet
            raise ManifestError(f"The manifest has more than the limit of {MAX_ROWS:,} rows.")


def _normalize_cell(value: object) -> Cell:
    if isinstance(value, date):
        return date(value.year, value.month, value.day)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip(" \t\r\n\xa0\ufeff\u200b")
