import numpy as np
import pytest

from matching.engine.extraction.dental.numbering import ARCHES, assign_fdi_numbers
from matching.engine.types.dentition import Jaw

ANY_MOLAR = {36: 1 / 3, 37: 1 / 3, 38: 1 / 3}


def label_teeth(teeth, min_probability=0.7):
    """Return each tooth's FDI number, or its jaw if unnumbered. `teeth` maps x in mm to probabilities by FDI."""
    probabilities = np.array([[tooth.get(fdi, 0) for fdi in ARCHES.flat] for tooth in teeth.values()])
    return [
        fdi or jaw for jaw, fdi in assign_fdi_numbers(probabilities, np.array([(x, 0) for x in teeth]), min_probability)
    ]


def test_tooth_with_ambiguous_side_has_jaw_but_no_number():
    assert label_teeth({0: {36: 0.5, 46: 0.5}, 1: {11: 0.9, 21: 0.1}}) == [Jaw.LOWER, 11]


@pytest.mark.parametrize("magnification", [0.8, 1, 1.1])
def test_ambiguous_teeth_are_numbered_from_certain_neighbour(magnification):
    assert label_teeth({0: {35: 1}, 13 * magnification: ANY_MOLAR, 28 * magnification: ANY_MOLAR}) == [35, 36, 37]


def test_numbering_skips_missing_tooth():
    assert label_teeth({0: {34: 1}, 10: {35: 1}, 39: {36: 0.5, 37: 0.5}}) == [34, 35, 37]


def test_duplicate_detection_does_not_shift_neighbours():
    labels = label_teeth({0: {35: 1}, 13: {36: 1}, 14: {36: 1}, 29: {37: 1}})
    assert labels in ([35, 36, Jaw.LOWER, 37], [35, Jaw.LOWER, 36, 37])


@pytest.mark.parametrize("count", [1, 20, 60])
def test_numbers_are_unique_and_consistent_with_jaw(count):
    rng = np.random.default_rng(count)
    labels = assign_fdi_numbers(
        rng.dirichlet(np.full(32, 0.05), count), np.sort(rng.uniform(0, 160, (count, 2)), axis=0), 0.1
    )
    fdi_numbers = [fdi for _, fdi in labels if fdi]
    assert len(labels) == count
    assert len(set(fdi_numbers)) == len(fdi_numbers) > 0
    assert all(jaw is Jaw.from_fdi(fdi) for jaw, fdi in labels if fdi)
