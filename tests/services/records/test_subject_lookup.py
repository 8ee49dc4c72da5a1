"""Tests of subject lookup by name and reference."""

import pytest
from django.urls import reverse

from matching.models import Subject
from matching.services.merge import subject_merge
from matching.services.records import subject_lookup
from tests import factories


@pytest.mark.parametrize(
    ("query", "expected_references"),
    [
        ("öberg", ["A(1)"]),
        ("OBERG, asa", ["A(1)"]),
        ("O\u0308berg", ["A(1)"]),
        ("a(1)", ["A(1)"]),
        ("иванов", ["B"]),
        ("田中", ["C"]),
        ("o'brien", ["D"]),
        (".*", []),
        ("[ \\", []),
        ("", ["A(1)", "B", "C", "D"]),
    ],
)
def test_lookup_ignores_case_and_accents(incident, query, expected_references):
    family_names = {"A(1)": "Öberg", "B": "Иванов", "C": "田中", "D": "O'Brien"}
    for reference, family_name in family_names.items():
        given_names = "Åsa" if family_name == "Öberg" else ""
        factories.create_subject(incident, reference=reference, family_name=family_name, given_names=given_names)
    matches = subject_lookup.filter_by_name(Subject.objects.order_by("pk"), query)
    assert [subject.reference for subject in matches] == expected_references


@pytest.mark.parametrize(
    "route",
    [
        "subjects",
        "choose-subject",
        "admin:matching_subject_changelist",
        "admin:matching_exhibit_changelist",
        "admin:matching_radiograph_changelist",
    ],
)
@pytest.mark.parametrize(("query", "is_match"), [("berg", True), ("OLD-7", True), ("Berg Maja", True), ("Ek", False)])
def test_lookup_by_merged_name_or_reference(client_for, administrator, subject, case, route, query, is_match):
    duplicate = factories.create_subject(subject.incident, reference="OLD-7", family_name="Berg")
    factories.create_radiograph(duplicate)
    subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
    url = reverse(route, args=[case.uuid] if route == "choose-subject" else [])
    assert (subject.reference in client_for(administrator).get(url, {"q": query}).text) == is_match


@pytest.mark.parametrize(
    ("query", "family_name"),
    [
        ("O'Brien", "O’Brien"),
        ("obrien", "O'Brien"),
        ("Strauss", "Strauß"),
        ("STRAUß", "Strauss"),
        ("Mueller", "Müller"),
        ("Müller", "Mueller"),
        ("Soerensen", "Sørensen"),
        ("Müller, Åsa (Ø-17)", "Müller"),
    ],
)
def test_lookup_finds_other_spellings_and_pasted_labels(incident, query, family_name):
    expected = factories.create_subject(incident, reference="Ø-17", family_name=family_name, given_names="Åsa")
    factories.create_subject(incident, reference="Ø-18", family_name="Miller")
    assert list(subject_lookup.filter_by_name(Subject.objects.all(), query)) == [expected]


@pytest.mark.parametrize(("lookup", "value"), [("iexact", "øst-ł.1"), ("icontains", "-ł.")])
def test_case_insensitive_lookups_fold_beyond_ascii(incident, lookup, value):
    expected = factories.create_subject(incident, reference="Øst-Ł.1")
    factories.create_subject(incident, reference="Øst-Ł-1")
    assert list(Subject.objects.filter(**{f"reference__{lookup}": value})) == [expected]
