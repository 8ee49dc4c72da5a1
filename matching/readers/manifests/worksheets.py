"""The values of an XLSX worksheet as a spreadsheet program shows them. openpyxl is imported late, as it is slow."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from matching.readers.manifests.columns import DATE_FIELDS, HEADER_SEARCH_ROWS, get_field_name

UNSAVED_FORMULA_PREFIX = "=… in cell "  # followed by the coordinate; stands for a formula without a saved value
_DATE_SERIALS = range(10_000, 100_000)  # days since the epoch; a smaller number could be a year
_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ZERO_PADDED_FORMAT = re.compile(r'(?:"(?P<prefix>[^"]*)")?(?P<zeros>0+)')


def iter_displayed_rows(sheet: Any, max_column_count: int) -> Iterator[list[object]]:
    """Yield the values of each row of the read-only openpyxl `sheet`. Vertically merged cells repeat their value."""
    from openpyxl.utils import get_column_letter

    merge_end_by_start, unsaved_formulas = _scan_structure(sheet)
    active_merges: dict[int, tuple[int, object]] = {}  # (last row number, value) by column index
    date_columns: set[int] = set()
    sheet.reset_dimensions()  # some writers declare the wrong size
    for row_number, cells in enumerate(sheet.iter_rows(), 1):
        values = []
        for column_index, cell in enumerate(cells[:max_column_count]):
            value = _get_displayed_value(cell, sheet.parent.epoch, is_date=column_index in date_columns)
            coordinate = f"{get_column_letter(column_index + 1)}{row_number}"
            if coordinate in unsaved_formulas:
                value = UNSAVED_FORMULA_PREFIX + coordinate
            if coordinate in merge_end_by_start:
                active_merges[column_index] = merge_end_by_start[coordinate], value
            if row_number <= HEADER_SEARCH_ROWS and get_field_name(value) in DATE_FIELDS:
                date_columns.add(column_index)
            values.append(value)
        for column_index, (last_row_number, value) in active_merges.items():
            if row_number <= last_row_number and any(values):
                values += [None] * (column_index + 1 - len(values))
                values[column_index] = value
        yield values


def _get_displayed_value(cell: Any, epoch: object, *, is_date: bool) -> object:
    from openpyxl.utils.datetime import from_excel
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if not isinstance(value, int | float):
        return value
    if is_date and int(value) in _DATE_SERIALS:
        return from_excel(value, epoch)
    if value == int(value) and (match := _ZERO_PADDED_FORMAT.fullmatch(cell.number_format)):
        return (match["prefix"] or "") + str(int(value)).zfill(len(match["zeros"]))
    return value


def _scan_structure(sheet: Any) -> tuple[dict[str, int], set[str]]:
    """Return the last row number of each merged range by its first cell, and the formula cells with no saved value.

    A read-only worksheet exposes neither, and an editable one would hold every cell of a merged range in memory.
    """
    from openpyxl.utils import coordinate_to_tuple

    merge_end_by_start = {}
    unsaved_formulas = set()
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            if element.tag == f"{_NAMESPACE}mergeCell":
                first_cell, _, last_cell = element.attrib["ref"].partition(":")
                merge_end_by_start[first_cell], _ = coordinate_to_tuple(last_cell or first_cell)
            elif element.tag == f"{_NAMESPACE}c" and element.find(f"{_NAMESPACE}f") is not None:
                # The type "str" marks a saved text result, which may be empty.
                if not element.findtext(f"{_NAMESPACE}v") and element.get("t") != "str":
                    unsaved_formulas.add(element.get("r", ""))
            elif element.tag == f"{_NAMESPACE}row":
                element.clear()
    return merge_end_by_start, unsaved_formulas
