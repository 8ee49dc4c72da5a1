"""Result tables of evaluations and benchmarks, formatted as text or saved as JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import fill

Cell = str | int | float | None  # None if not measured
NOTE_WIDTH = 100


@dataclass(frozen=True)
class Table:
    """A titled table. The field names are the keys of its JSON form."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""  # the measurement method and the data used

    def __str__(self) -> str:
        cells = [list(self.columns), *([_format_cell(cell) for cell in row] for row in self.rows)]
        label_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        header, *body = ("  ".join([row[0].ljust(label_width), *map(str.rjust, row[1:], widths)]) for row in cells)
        lines = [self.title, header, "-" * len(header), *body, fill(self.note, NOTE_WIDTH)]
        return "\n".join(filter(None, lines))


def save_tables(tables: Iterable[Table], path: Path) -> None:
    """Write `tables` to `path` as a JSON list, converting NumPy scalars to Python scalars."""
    path.write_text(json.dumps([asdict(table) for table in tables], indent=1, default=lambda value: value.item()))


def _format_cell(cell: Cell) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
