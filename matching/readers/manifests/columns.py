"""The mapping from a manifest's column headings to field names."""

import re
from collections.abc import Iterable

from matching.common.text_folding import fold_text

HEADER_SEARCH_ROWS = 50  # title rows may precede the header
DATE_FIELDS = {"birth_date", "last_seen", "found_on", "taken_on", "charted_on"}
_MAX_HEADING_LENGTH = 200
# These name the reference only if no other column does.
_FALLBACK_REFERENCE_HEADINGS = "id, subject, case, patient id, patient number, patient no"
_HEADINGS_BY_FIELD = {
    "reference": "reference, ref, reference number, reference no, ref no, subject id, case id, case number, case no, "
    f"am number, am reference, pm number, pm reference, {_FALLBACK_REFERENCE_HEADINGS}",
    "family_name": "family name, surname, last name",
    "given_names": "given names, given name, first name, first names, forename, forenames",
    "name": "name, names, full name, patient name",
    "sex": "sex, gender",
    "birth_date": "birth date, date of birth, dob, born",
    "last_seen": "last seen, date last seen, last seen date, last seen on, missing since",
    "source": "source, source practice, practice, dentist, supplier, supplied by",
    "taken_on": "exposure date, exposure dates, date of exposure, taken on, date taken, radiograph date, x-ray date",
    "file": "file, file name, path",
    "found_on": "found on, date found, found",
    "found_at": "found at, place found",
    "chart": "winid fdi, winid universal, ncic, ncic codes, chart fdi, chart universal, chart ncic, "
    "winid, winid codes, chart, dental chart",
    "charted_on": "chart date, date of chart, charted on, date charted",
    "notes": "notes, note, comments, comment, remarks",
}


def _normalize_heading(heading: object) -> str:
    """Return `heading` without case, accents, punctuation, spaces or parenthesised text."""
    return re.sub(r"\([^()]*\)|[\W_]", "", fold_text(str(heading)[:_MAX_HEADING_LENGTH]))


_FIELD_BY_HEADING = {
    _normalize_heading(heading): field_name
    for field_name, headings in _HEADINGS_BY_FIELD.items()
    for heading in headings.split(",")
}


def count_known_columns(row: Iterable[object]) -> int:
    """Return the number of distinct fields that `row` names, or 0 if "reference" is not among them."""
    field_names = set(map(get_field_name, row)) - {None}
    return len(field_names) if "reference" in field_names else 0


def get_field_name(heading: object) -> str | None:
    """Return the field that `heading` denotes, or None if it is not recognised."""
    return _FIELD_BY_HEADING.get(_normalize_heading(heading))


def list_field_names(header: Iterable[object]) -> list[str | None]:
    """Return the field of each column of `header`, or None for a column that is not read."""
    fallback_headings = set(map(_normalize_heading, _FALLBACK_REFERENCE_HEADINGS.split(",")))
    columns = [(get_field_name(heading), _normalize_heading(heading) in fallback_headings) for heading in header]
    has_specific_reference = ("reference", False) in columns
    return [None if is_fallback and has_specific_reference else field_name for field_name, is_fallback in columns]
