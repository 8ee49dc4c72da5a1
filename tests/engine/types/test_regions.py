"""Tests of the region names of films."""

import pytest

from matching.engine.types.dentition import get_contralateral_fdi
from matching.engine.types.regions import find_region


@pytest.mark.parametrize(
    ("fdi_numbers", "expected"),
    [
        ([15, 16, 17, 18], "Upper right molars"),
        ([35, 36, 37], "Lower left molars"),
        ([43, 44, 45, 46], "Lower right premolars"),
        ([22, 23, 24], "Upper left canine"),
        ([12, 11, 21, 22], "Upper incisors"),
        ([15, 16, 17, 45, 46, 47], "Right molar bitewing"),
        ([24, 25, 26, 34, 35], "Left premolar bitewing"),
        ([26, 35, 36, 37, 38], "Lower left molars"),
    ],
)
def test_region_name(fdi_numbers, expected):
    region = find_region(fdi_numbers)
    assert region.format_name() == expected
    assert find_region([get_contralateral_fdi(fdi) for fdi in fdi_numbers]) == region.mirror()


def test_primary_teeth_are_not_named_premolars():
    assert find_region([83, 84, 85, 46]).format_name(is_primary=True) == "Lower right primary molars"
