"""Tests of the search for names in free text."""

import pytest

from matching.common.name_matching import find_name_part


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Núñez José María", "Asked by the family of Jose Nunez"),
        ("Núñez José María", "NUNEZ, J."),
        ("Nunez Jose", "Nu\u0301n\u0303ez"),
        ("Müller Jörg", "Order for Mueller"),
        ("Mueller Joerg", "Order for Müller"),
        ("Ødegård Åse", "ase_odegard.pdf"),
        ("Lindqvist-Berg Maja", "the Bergs"),
        ("O'Neill Sean", "ONeill’s estate"),
        ("Li Na", "Order 7, Na Li"),
        ("Li Na", "NaLi2026"),
        ("王 小明", "关于王小明的命令"),
        ("Иванов Пётр", "Петр"),
    ],
)
def test_name_part_is_found_in_any_spelling(name, text):
    assert find_name_part(text, [name])


@pytest.mark.parametrize("name", ["Li Na", "van der Berg A.", "Ord Ann", "de la Cruz Eva", ""])
def test_text_without_name_has_no_match(name):
    assert find_name_part("A final order of the police, planned by der Richter de la cour: 7/2026", [name]) is None
