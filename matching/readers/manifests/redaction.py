"""Removal of erased subjects' rows from a stored manifest."""

import csv
from collections.abc import Callable
from io import BytesIO, StringIO

from matching.readers.manifests.columns import list_field_names
from matching.readers.manifests.tables import Table, is_workbook, read_table


def redact_rows(data: bytes, encoding: str, is_redacted: Callable[[str], bool]) -> bytes | None:
    """Return the manifest without the rows whose reference satisfies `is_redacted`, or None if there are none.

    Those rows become blank, so that the others keep their numbers. Raise ManifestError if `data` is unreadable.
    """
    table, header_index = read_table(data, encoding)
    reference_column = list_field_names(table[header_index]).index("reference")
    redacted_table = list(table)
    for row_index in range(header_index + 1, len(table)):
        row = table[row_index]
        if reference_column < len(row) and is_redacted(str(row[reference_column])):
            redacted_table[row_index] = []
    if redacted_table == table:
        return None
    return _write_workbook(redacted_table) if is_workbook(data) else _write_csv(redacted_table, encoding)


def _write_csv(table: Table, encoding: str) -> bytes:
    output = StringIO()
    csv.writer(output).writerows(table)
    return output.getvalue().encode(encoding)


def _write_workbook(table: Table) -> bytes:
    from openpyxl import Workbook  # slow to import

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    for row_number, row in enumerate(table, 1):
        for column_number, value in enumerate(row, 1):
            cell = sheet.cell(row_number, column_number, value or None)
            if cell.data_type == "f":  # openpyxl stores text that starts with "=" as a formula
                cell.data_type = "s"
    output = BytesIO()
    workbook.save(output)
    return output.getvalue()
