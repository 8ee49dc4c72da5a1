"""CSV export that is safe from formula injection in spreadsheet programs."""

import csv
import io
from collections.abc import Iterable

_FORMULA_PREFIXES = tuple("=+-@＝＋－＠")
_CONTROL_PREFIXES = ("\t", "\r", "\n")


def encode_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Return `rows` as UTF-8 CSV with formulas escaped.

    Every cell is quoted, so that no choice of delimiter on import can split one cell into two.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for row in rows:
        writer.writerow([_escape_formula(cell) for cell in row])
    return buffer.getvalue().encode("utf-8-sig")  # Excel misreads accents without the byte-order mark


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and (cell.lstrip().startswith(_FORMULA_PREFIXES) or cell.startswith(_CONTROL_PREFIXES)):
        return f"'{cell}"
    return cell
