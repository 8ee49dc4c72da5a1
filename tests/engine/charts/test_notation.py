"""Tests of FDI and Universal tooth numbering."""

import pytest

from matching.engine.charts.notation import (
    TEETH,
    ChartError,
    Notation,
    format_tooth,
    get_adjacent_teeth,
    get_tooth_name,
    parse_tooth,
)


def test_quadrant_endpoints_have_expected_universal_labels():
    endpoints = [18, 11, 21, 28, 38, 31, 41, 48, 55, 51, 61, 65, 75, 71, 81, 85]
    assert (
        " ".join(format_tooth(tooth, Notation.UNIVERSAL) for tooth in endpoints)
        == "1 8 9 16 17 24 25 32 A E F J K O P T"
    )


@pytest.mark.parametrize("notation", Notation)
def test_tooth_label_round_trips(notation):
    assert [parse_tooth(format_tooth(tooth, notation), notation) for tooth in TEETH] == list(TEETH)


def test_same_label_denotes_different_teeth_in_each_notation():
    assert get_tooth_name(parse_tooth("14", Notation.FDI)) == "upper right first premolar"
    assert get_tooth_name(parse_tooth("14", Notation.UNIVERSAL)) == "upper left first molar"


@pytest.mark.parametrize(("text", "notation"), [("19", Notation.FDI), ("33", Notation.UNIVERSAL), ("", Notation.FDI)])
def test_invalid_tooth_label_is_rejected(text, notation):
    with pytest.raises(ChartError, match=notation):
        parse_tooth(text, notation)


def test_adjacency_crosses_midline_but_not_arches():
    assert [get_adjacent_teeth(tooth) for tooth in (11, 28, 48, 75)] == [(12, 21), (27,), (47,), (74,)]
