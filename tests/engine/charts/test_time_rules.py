"""The rule for time of each defect, trait, appliance and denture."""

from dataclasses import replace

import pytest

from matching.engine.charts.comparison import compare_findings
from matching.engine.charts.findings import (
    Filling,
    Finding,
    Mark,
    Status,
    deserialize_findings,
    merge_latest_findings,
    serialize_findings,
)
from matching.engine.charts.mouth import Denture, DentureType, Mouth, MouthFeature, deserialize_mouth, serialize_mouth
from matching.engine.charts.mouth_comparison import compare_mouths
from matching.engine.types.dentition import Jaw


def build_finding(text):
    """Return the finding of `text`, which is a status value, optionally ":" and surfaces, then its marks."""
    head, *marks = text.split(", ")
    status, _, surfaces = head.partition(":")
    return Finding(Status(status), frozenset(surfaces), frozenset(map(Mark, marks)))


def build_fillings(**material_by_surfaces):
    fillings = [
        Filling(frozenset(surfaces), frozenset(map(Mark, material.split())))
        for surfaces, material in material_by_surfaces.items()
    ]
    return Finding.from_fillings(fillings, frozenset())


@pytest.mark.parametrize(
    ("am", "pm", "expected_outcome"),
    [
        ("sound", "sound, caries", "explainable"),
        ("sound, caries", "restored:O", "explainable"),
        ("sound, caries", "sound", "explainable"),
        ("sound, caries", "sound, caries", "concordant"),
        ("sound, caries", "present", "not comparable"),
        ("restored:O", "sound, caries", "unexplainable"),
        ("sound", "sound, fracture", "explainable"),
        ("sound, fracture", "restored:MO", "explainable"),
        ("sound, fracture", "sound", "unexplainable"),
        ("restored, crown", "present, retained root", "explainable"),
        ("present, retained root", "present, retained root", "concordant"),
        ("present, retained root", "restored, crown", "explainable"),
        ("present, retained root", "sound", "unexplainable"),
        ("restored, crown", "restored, crown, post", "explainable"),
        ("restored, crown, post", "restored, crown, root filling", "explainable"),
        ("restored, crown, post", "restored, crown, root filling, post", "concordant"),
        ("restored, crown, post", "restored, crown", "unexplainable"),
        ("restored:M", "restored, veneer", "explainable"),
        ("restored, veneer", "restored, crown", "explainable"),
        ("restored, veneer", "restored:L", "unexplainable"),
        ("restored, veneer", "sound", "unexplainable"),
        ("restored, crown", "restored, veneer", "unexplainable"),
        ("sound, sealant", "sound", "explainable"),
        ("sound", "sound, sealant", "explainable"),
        ("sound, rotated", "sound", "explainable"),
        ("restored:O", "restored:O, rotated", "concordant"),
        ("present, rotated", "present, rotated", "concordant"),
        ("sound, diastema", "sound", "explainable"),
        ("sound", "sound, diastema", "concordant"),
        ("unerupted", "unerupted, impacted", "concordant"),
        ("unerupted, impacted", "sound", "explainable"),
        ("sound", "unerupted, impacted", "unexplainable"),
        ("extracted", "extracted, congenitally absent", "concordant"),
        ("extracted, congenitally absent", "sound", "unexplainable"),
        ("sound", "extracted, congenitally absent", "unexplainable"),
        ("sound, supernumerary", "sound", "explainable"),
        ("sound", "sound, supernumerary", "explainable"),
        ("present, supernumerary", "present, supernumerary", "concordant"),
        ("restored:O, resin", "sound, burnt", "not comparable"),
        ("restored:O", "restored:O, burnt", "concordant"),
        ("extracted", "sound, burnt", "unexplainable"),
    ],
)
def test_finding_has_its_rule_for_time(am, pm, expected_outcome):
    assert compare_findings(build_finding(am), build_finding(pm))[0] == expected_outcome


@pytest.mark.parametrize(
    ("pm", "expected_outcome"),
    [
        (build_fillings(F="resin", MO="amalgam"), "concordant"),
        (build_fillings(MO="", F=""), "concordant"),
        (build_finding("restored:MOF, amalgam, resin"), "concordant"),
        (build_fillings(MO="resin", F="amalgam"), "explainable"),
        (build_fillings(MO="amalgam", L="resin"), "unexplainable"),
    ],
)
def test_separate_restorations_are_compared_one_by_one(pm, expected_outcome):
    assert compare_findings(build_fillings(MO="amalgam", F="resin"), pm)[0] == expected_outcome


@pytest.mark.parametrize(("make", "expected"), [("acme-1", "concordant"), ("", "concordant"), ("Zen", "explainable")])
def test_implant_makes_are_compared_if_both_are_recorded(make, expected):
    implant = build_finding("extracted, implant")
    assert compare_findings(replace(implant, make="Acme 1"), replace(implant, make=make))[0] == expected


def test_retained_root_replaces_earlier_restorations():
    root = build_finding("present, retained root")
    assert merge_latest_findings([{36: build_finding("restored:O")}, {36: root}]) == {36: root}


def test_new_keys_are_serialized_only_if_used():
    findings = {
        35: build_finding("restored:O, amalgam"),
        36: build_fillings(MO="amalgam", F="resin"),
        37: replace(build_finding("extracted, implant"), make="Acme"),
    }
    data = serialize_findings(findings)
    assert data["35"] == {"status": "restored", "surfaces": "O", "marks": ["amalgam"], "confirmed": True}
    assert deserialize_findings(data) == findings
    assert serialize_mouth(Mouth()) == {}


def build_mouth(denture_type=None, label="", feature=None):
    dentures = {Jaw.UPPER: Denture(DentureType(denture_type), label)} if denture_type else {}
    mouth = Mouth(frozenset([MouthFeature(feature)] if feature else []), dentures)
    return deserialize_mouth(serialize_mouth(mouth))


@pytest.mark.parametrize(
    ("am", "pm", "expected_outcome"),
    [
        (build_mouth("complete", "M. Berg"), build_mouth("complete", "M BERG"), "concordant"),
        (build_mouth("complete", "M. Berg"), build_mouth("complete", "K. Dahl"), "explainable"),
        (build_mouth("acrylic partial"), build_mouth("complete"), "explainable"),
        (build_mouth("complete"), build_mouth("acrylic partial"), "unexplainable"),
        (build_mouth("complete"), build_mouth(), "not comparable"),
        (build_mouth(), build_mouth("complete"), "explainable"),
        (build_mouth(feature="palatal torus"), build_mouth(feature="palatal torus"), "concordant"),
        (build_mouth(feature="palatal torus"), build_mouth(), "explainable"),
        (build_mouth(), build_mouth(feature="bonded retainer"), "explainable"),
        (build_mouth(), build_mouth(feature="burnt"), "not comparable"),
    ],
)
def test_mouth_finding_has_its_rule_for_time(am, pm, expected_outcome):
    assert [row.outcome for row in compare_mouths(am, pm)] == [expected_outcome]
