"""The result page of a search, and the search form."""

import re

import pytest
from django.urls import reverse

from matching.engine.types.enums import Term
from matching.models import Search
from matching.templatetags.labels import TERM_LABELS
from tests import factories


@pytest.fixture
def get_result_text(client_for, examiner):
    def get_text(search):
        page = client_for(examiner).get(search.get_absolute_url()).text
        return " ".join(re.sub("<[^>]*>", "", page).split())

    return get_text


def test_credible_result_shows_probability_and_all_terms(get_result_text, case, subject, incident):
    terms = [[Term.LOCAL_ANATOMY, 38.25], [Term.CONTOURS, 2.25]]
    search = factories.create_search(case, [subject, factories.create_subject(incident)], terms=terms, teeth=[[1, 1]])
    search.candidates.filter(rank=1).update(false_positive_probability=1e-9)
    text = get_result_text(search)
    assert "Credible candidate: Lindqvist, Maja" in text
    assert "is far less than 1 in 10,000 (extrapolated)" in text
    assert "not a probability of identity" in text
    for part in ("Lead over the second20.3", "Local anatomy38.25", "Tooth contours2.25", "PM36–AM36"):
        assert part in text


def test_every_term_has_label():
    assert set(TERM_LABELS) == set(Term)


@pytest.mark.parametrize(
    ("verdict", "expected_text"),
    [
        ("weak", "No credible candidate The records were compared"),
        ("nothing_comparable", "no comparison could be made"),
        ("uncalibrated", "somebody always comes first"),
    ],
)
def test_other_verdicts_have_distinct_text_and_are_not_exclusions(
    get_result_text, case, subject, verdict, expected_text
):
    text = get_result_text(factories.create_search(case, [subject], verdict=verdict))
    assert expected_text in text
    assert "not an exclusion" in text
    assert "Credible" not in text


def test_mirrored_match_is_flagged_and_renumbered(get_result_text, case, subject):
    text = get_result_text(factories.create_search(case, [subject], mirrored=True, teeth=[[1, 1]]))
    assert "only with the PM image mirrored" in text
    assert "PM46–AM36" in text


def test_copy_is_flagged(get_result_text, case, subject):
    assert "one and the same exposure" in get_result_text(
        factories.create_search(case, [subject], verdict="weak", copy=True)
    )


def test_unanalysed_and_changed_radiographs_are_reported(get_result_text, case, subject):
    search = factories.create_search(case, [subject])
    assert "Not everything" not in get_result_text(search)
    assert "have changed since" not in get_result_text(search)
    Search.objects.update(am_unanalysed=3)
    factories.create_radiograph(case)
    assert "3 AM and 0 PM radiographs had not been analysed" in get_result_text(search)
    assert "have changed since" in get_result_text(search)


def test_angiography_result_shows_limitations(get_result_text, case, subject):
    for owner in (case, subject):
        factories.create_radiograph(owner, modality="angiography")
    assert "never on postmortem images" in get_result_text(factories.create_search(case, [subject]))


def test_inaccessible_subject_is_omitted(get_result_text, case):
    hidden = factories.create_subject(factories.create_incident(standing=True), family_name="Zielinski")
    assert "Zielinski" not in get_result_text(factories.create_search(case, [hidden]))


def test_named_subject_must_be_in_scope(client_for, examiner, case, subject):
    factories.create_radiograph(case)
    factories.create_subject(factories.create_incident(), reference="AM-900")
    client = client_for(examiner)
    url = reverse("search-start", args=[case.uuid])
    assert client.post(url, {"named": "AM-900"}).status_code == 422
    client.post(url, {"named": " am-001, "})
    assert list(Search.objects.get().named.all()) == [subject]


def test_empty_case_is_not_searched(client_for, examiner, case):
    assert "nothing to search with" in client_for(examiner).post(reverse("search-start", args=[case.uuid])).text
    assert not Search.objects.exists()
