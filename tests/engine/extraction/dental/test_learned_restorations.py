"""The shipped segmenter's restorations on synthetic radiographs, and the paper's separate segmentation."""

from dataclasses import replace

import pytest

from matching.engine.extraction.dental.restorations import find_restorations
from matching.engine.extraction.pipeline import extract_features
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Method
from matching.lab import synthetic


@pytest.fixture(scope="module")
def film():
    person = synthetic.make_person(3, age=18)
    treatments = {
        36: synthetic.ToothState(crown=True, root_filled=True),
        37: synthetic.ToothState(fillings=(synthetic.Filling("MO", synthetic.Material.AMALGAM, 1),)),
    }
    return synthetic.periapical(replace(person, teeth={**person.teeth, **treatments}), tooth=36)


@pytest.mark.parametrize("orientation", [Orientation(), Orientation(1, negative=True)], ids=str)
def test_restorations_are_classified_in_any_orientation(film, orientation):
    dentition = extract_features(orientation.apply(film.image)[None], method=Method.PAPER).dentition
    teeth_by_kind = {restoration.kind: restoration.tooth for restoration in dentition.restorations}
    assert teeth_by_kind.keys() == {"crown", "root_filling", "filling"}
    assert teeth_by_kind["crown"] == teeth_by_kind["root_filling"] != teeth_by_kind["filling"]


def test_paper_method_keeps_mixture_segmentation(film):
    template = extract_features(film.image[None], method=Method.PAPER)
    expected = find_restorations(film.image, template.dentition.teeth, template.view_estimate)
    assert expected
    assert template.paper_dentition.to_json() == replace(template.dentition, restorations=expected).to_json()


def test_paper_method_uses_corrected_restorations(film):
    template = extract_features(film.image[None], method=Method.PAPER, dentition=film.dentition)
    assert template.paper_dentition is film.dentition
