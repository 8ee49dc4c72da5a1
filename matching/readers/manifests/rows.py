"""Parsing and validation of a manifest's rows, with errors reported by row and column."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from matching.common.text_folding import fold_text
from matching.readers.manifests.columns import DATE_FIELDS, list_field_names
from matching.readers.manifests.dates import (
    AmbiguousDateError,
    DateOrder,
    is_century_ambiguous,
    parse_date,
    parse_partial_date,
    validate_date,
)
from matching.readers.manifests.tables import Cell, ManifestError, read_table
from matching.readers.manifests.worksheets import UNSAVED_FORMULA_PREFIX

_MAX_EXCERPT_LENGTH = 60  # characters of a cell that an error message quotes
_MULTILINE_FIELDS = {"notes", "source", "found_at", "taken_on", "chart"}
_NULL_VALUES = {"", "-", "--", "–", "—", "?", "n/a", "unknown", "not known"}
# These are null only as a date or a sex, because each could be a name.
_NULL_DATE_OR_SEX_VALUES = {"na", "null", "none", "u", "x", "o", "other", "undetermined"}
_SEX_BY_SPELLING = {"f": "female", "female": "female", "woman": "female", "m": "male", "male": "male", "man": "male"}
_SPREADSHEET_ERROR = re.compile(r"#(REF!|VALUE!|NAME\?|N/A|DIV/0!|#+)|\d[.,]\d+E\+\d+")
_TOTAL_LABEL = re.compile(r"(grand |sub-?)?totals?:?|sum:?|count:?")
_NON_TEXT_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1f\ufffd]")
# A comma is a separator only after a year and not before a time, because "March 4, 2020" contains one too.
_DATE_SEPARATOR = re.compile(r"[;|\n]|(?<=\d{4}),(?! *\d\d?:)|(?<=[-/.]\d\d),(?! *\d\d?:)")


@dataclass(frozen=True)
class ManifestRow:
    """The valid values of one row."""

    number: int  # 1-based, as in a spreadsheet program
    values: dict[str, Any]  # by field name, without empty cells; "taken_on" lists dates and PartialDates


@dataclass
class Manifest:
    """A parsed manifest and its validation errors."""

    headings: dict[str, str] = field(default_factory=dict)  # original text by field name
    rows: list[ManifestRow] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # these do not block the import
    ignored_headings: list[str] = field(default_factory=list)  # those that denote no field
    needs_date_order: bool = False  # whether any error is an AmbiguousDateError

    def add_error(self, row: int, name: str, problem: str) -> None:
        """Record `problem` for row number `row`, in the column of the field `name`."""
        heading = self.headings.get(name) or self.headings["name"]
        self.errors.append(f"Row {row}, column “{heading}”: {problem}.")


def read_manifest(data: bytes, *, today: date, order: DateOrder | None = None, encoding: str = "utf-8-sig") -> Manifest:
    """Parse a CSV or XLSX manifest.

    Invalid cells are reported in `Manifest.errors`. ManifestError is raised only if no row can be parsed.
    """
    table, header_index = read_table(data, encoding)
    header = table[header_index]
    field_names = list_field_names(header)
    manifest = Manifest()
    for heading, field_name in zip(header, field_names):
        if field_name in manifest.headings and field_name != "notes":
            first_heading = manifest.headings[field_name]
            raise ManifestError(f"Row {header_index + 1}: “{first_heading}” and “{heading}” mean the same. Keep one.")
        if field_name:
            manifest.headings[field_name] = str(heading)
        elif heading:
            manifest.ignored_headings.append(str(heading))
    for row_number, cells in enumerate(table[header_index + 1 :], header_index + 2):
        if any(cells[len(header) :]):
            manifest.errors.append(f"Row {row_number} has more cells than headings: is a comma in it not quoted?")
        elif any(cells) and cells != header:
            cell_by_field = _map_cells_to_fields(field_names, cells)
            if _TOTAL_LABEL.fullmatch(fold_text(str(cell_by_field.get("reference", "")))):
                manifest.remarks.append(f"Row {row_number} is a total, not a person, and is left out.")
            else:
                _add_row(manifest, row_number, cell_by_field, order, today)
    return manifest


def _map_cells_to_fields(field_names: list[str | None], cells: list[Cell]) -> dict[str, Cell]:
    """Return the cells of one row by field name. Several columns of notes are joined, one to a line."""
    cell_by_field = {field_name: cell for field_name, cell in zip(field_names, cells) if field_name}
    notes = [str(cell) for field_name, cell in zip(field_names, cells) if field_name == "notes" and cell]
    if notes:
        cell_by_field["notes"] = "\n".join(notes)
    return cell_by_field


def _add_row(manifest: Manifest, row_number: int, cells: dict[str, Cell], order: DateOrder | None, today: date) -> None:
    values = {}
    for field_name, cell in cells.items():
        try:
            if value := _parse_cell(field_name, cell, order, today):
                values[field_name] = value
        except ValueError as error:
            if isinstance(error, AmbiguousDateError):
                manifest.needs_date_order = True
            manifest.add_error(row_number, field_name, f"“{str(cell)[:_MAX_EXCERPT_LENGTH]}” {error}")
    if full_name := values.pop("name", None):
        if "family_name" in manifest.headings and "given_names" not in manifest.headings:
            values["given_names"] = full_name
        else:
            values = _split_full_name(full_name) | values
    if "reference" in values:
        manifest.rows.append(ManifestRow(row_number, values))
    elif values and str(cells.get("reference", "")).lower() in _NULL_VALUES:
        manifest.add_error(row_number, "reference", "it is empty")


def _split_full_name(full_name: str) -> dict[str, str]:
    """Split "Family, Given" into fields. A name without a comma has no known order, so all of it is the family name."""
    family_name, _, given_names = full_name.partition(",")
    parts = {"family_name": family_name.strip(), "given_names": given_names.strip()}
    return {field_name: part for field_name, part in parts.items() if part}


def _parse_cell(field_name: str, cell: Cell, order: DateOrder | None, today: date) -> Any:
    """Return the typed value of `cell`, or None if it is null. Raise ValueError if it is invalid."""
    text = _convert_to_text(field_name, cell, today)
    folded_text = fold_text(text).rstrip(".")
    if folded_text in _NULL_VALUES:
        return None
    if folded_text in _NULL_DATE_OR_SEX_VALUES and field_name in {*DATE_FIELDS, "sex"}:
        return None
    if field_name == "sex":
        if folded_text not in _SEX_BY_SPELLING:
            raise ValueError("is not female, male or unknown")
        return _SEX_BY_SPELLING[folded_text]
    if field_name == "taken_on":
        parts = map(str.strip, _DATE_SEPARATOR.split(text))
        return [parse_partial_date(part, today) or parse_date(part, order, today) for part in parts if part]
    if field_name in DATE_FIELDS:
        parsed_date = parse_date(text, order, today)
        if field_name == "birth_date" and is_century_ambiguous(text, parsed_date, today):
            raise ValueError(f"could be {parsed_date.year} or {parsed_date.year - 100}; write the year in full")
        return parsed_date
    return text if field_name in {"notes", "chart"} else " ".join(text.split())


def _convert_to_text(field_name: str, cell: Cell, today: date) -> str:
    """Return `cell` as NFC text. Raise ValueError if a spreadsheet program or a quoting error corrupted it."""
    if isinstance(cell, date):
        if field_name in DATE_FIELDS:
            validate_date(cell, today)
        elif field_name != "notes":
            raise ValueError("was turned into a date by the spreadsheet; format the column as text and type it again")
        cell = cell.isoformat()
    text = unicodedata.normalize("NFC", cell).replace("\r\n", "\n")
    if "\n" in text and field_name not in _MULTILINE_FIELDS:
        raise ValueError("runs over several lines; is a quotation mark left open?")
    if _NON_TEXT_CHARACTER.search(text):
        raise ValueError("contains a character that is not text")
    if text.startswith(UNSAVED_FORMULA_PREFIX):
        raise ValueError("is a formula with no saved value; open the file in a spreadsheet program and save it again")
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise ValueError("was corrupted by the spreadsheet")
    return text
