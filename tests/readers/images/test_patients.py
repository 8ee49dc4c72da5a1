"""Tests of patient identity comparison."""

from datetime import date

import pytest

from matching.readers.images.parsed_file import Patient
from matching.readers.images.patients import list_conflicting_fields

REFERENCE_PATIENT = Patient("Müller-Sørensen", "Anna Maria", "AM-1", date(1970, 4, 13), "F")


@pytest.mark.parametrize(
    ("patient", "expected"),
    [
        (Patient("MUELLER SOERENSEN", "ANNA", "5521"), []),
        (Patient("Anna Muller-Sorensen"), []),
        (Patient("Müller", "A."), []),
        (Patient("Anonymous", sex="F"), []),
        (Patient("Müller-Sørensen", "Hanna"), ["name"]),
        (Patient("Müller-Sørensen", "Anna Mario"), ["name"]),
        (Patient("Schmidt", "Anna", birth_date=date(1970, 4, 13)), ["name"]),
        (Patient("Müller-Sørensen", "Anna", birth_date=date(1994, 4, 13), sex="M"), ["date of birth", "sex"]),
    ],
)
def test_conflicting_fields_ignore_spelling_variants(patient, expected):
    assert (
        list_conflicting_fields(patient, REFERENCE_PATIENT)
        == list_conflicting_fields(REFERENCE_PATIENT, patient)
        == expected
    )


@pytest.mark.parametrize(("first", "second"), [("Michael", "Michal"), ("Joel", "Jol"), ("Isaac", "Isac")])
def test_vowel_pair_is_not_an_umlaut_unless_one_name_has_it(first, second):
    assert list_conflicting_fields(Patient("Novak", first), Patient("Novak", second)) == ["name"]
