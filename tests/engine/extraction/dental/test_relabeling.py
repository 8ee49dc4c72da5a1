from dataclasses import replace

import pytest

from matching.engine.extraction.dental.relabeling import relabel_teeth
from matching.engine.types.dentition import Jaw
from tests import factories

DETECTED_UPSIDE_DOWN = factories.build_dentition((15, 16, 17)).teeth
DETECTED_UPRIGHT = factories.build_dentition((34, 35, 36)).teeth


@pytest.mark.parametrize(
    ("corrected", "expected"),
    [
        pytest.param((15, 16, 17), [34, 35, 36], id="automatic numbers are assigned again"),
        pytest.param((15, 16, 47), [34, 35, 47], id="a number in the examiner's own jaw is kept"),
        pytest.param((15, 16, 18), [34, 35, 38], id="a number in the segmenter's jaw keeps its position"),
        pytest.param((15, 16, 17, 18), [34, 35, 36, 38], id="an added tooth follows its neighbor"),
        pytest.param((15, 16, 35), [34, None, 35], id="the examiner's number wins a collision"),
    ],
)
def test_teeth_are_relabeled_after_half_turn(corrected, expected):
    teeth = relabel_teeth(factories.build_dentition(corrected).teeth, DETECTED_UPSIDE_DOWN, DETECTED_UPRIGHT)
    assert [tooth.fdi for tooth in teeth] == expected
    assert {tooth.jaw for tooth in teeth} == {Jaw.LOWER}


def test_unnumbered_tooth_changes_jaw():
    corrected = [replace(DETECTED_UPSIDE_DOWN[0], fdi=None)]
    [tooth] = relabel_teeth(corrected, DETECTED_UPSIDE_DOWN, DETECTED_UPRIGHT)
    assert (tooth.jaw, tooth.fdi) == (Jaw.LOWER, None)


def test_labels_are_preserved_when_rotation_does_not_affect_segmenter():
    teeth = relabel_teeth(factories.build_dentition((34, 37, 18)).teeth, DETECTED_UPRIGHT, DETECTED_UPRIGHT)
    assert [tooth.fdi for tooth in teeth] == [34, 37, 18]
