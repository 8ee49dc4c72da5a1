"""The text of each verdict on the result page, the worklist, the case page and the match list."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils.html import strip_tags

from matching.engine.search.scoring_version import SCORING_VERSION
from matching.engine.types.versions import FEATURE_VERSION
from matching.models import Conclusion, Radiograph, Search
from matching.services.maintenance import erasure
from matching.services.merge import subject_merge
from matching.services.records import retirement
from tests import factories
from tests.search_results import save_search

NO_MATCH_TEXT = "no match is better than chance"


@pytest.fixture
def other_subject(incident):
    return factories.create_subject(incident, reference="AM-002", family_name="Okafor", given_names="Ngozi")


@pytest.fixture
def get_text(client_for, examiner):
    client = client_for(examiner)
    return lambda url: " ".join(strip_tags(client.get(url).text).split())


@pytest.fixture
def get_tags(client_for, examiner):
    client = client_for(examiner)
    return lambda url: re.findall(r'<span class="tag[^"]*">([^<]*)</span>', client.get(url).text)


def get_urls(search):
    return [search.get_absolute_url(), reverse("worklist"), reverse("board", args=[search.incident.uuid])]


def assert_on_all_pages(get_text, search, label, sentence):
    for url in get_urls(search):
        text = get_text(url)
        assert f"{label} {sentence}" in text or f"{label}{sentence}" in text, url
        assert NO_MATCH_TEXT not in text
    stored = str(Search.objects.values().get(pk=search.pk)) + str(list(search.candidates.values()))
    assert "Lindqvist" not in stored


def test_two_strong_subjects_are_named(get_text, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
    sentence = f"Several subjects match strongly: {subject} and {other_subject}."
    assert_on_all_pages(get_text, search, "Several close candidates", sentence)


def test_strong_subject_without_margin_is_not_described_as_chance(get_text, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 9, 0.001), (other_subject, 8, 0.0027)])
    sentence = f"The match with {subject} is strong, but not clearly ahead of {other_subject}."
    assert_on_all_pages(get_text, search, "Several close candidates", sentence)
    text = get_text(search.get_absolute_url())
    assert "match: 1 in 500 or less (extrapolated)" in text
    assert "match: about 1 in 300 (extrapolated), short of the threshold of 1 in 500" in text


def test_copy_names_its_owner_and_another_strong_subject(get_text, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 60, 1.0), (other_subject, 20, 1e-8)], copied=[subject])
    sentence = (
        f"A PM image is the same exposure as an AM image of {subject}. The threshold is also met by {other_subject}."
    )
    assert_on_all_pages(get_text, search, "Copy of an AM image", sentence)


def test_conflict_names_subject_of_each_modality(get_text, get_tags, case, subject, other_subject):
    dental = [(subject, 20, 1e-8), (other_subject, 1, 0.9)]
    search = save_search(case, dental=dental, angiography=[(other_subject, 30, 1e-9), (subject, 1, 0.9)])
    sentence = f"The teeth point to {subject}, but the angiogram points to {other_subject}."
    assert_on_all_pages(get_text, search, "Teeth and angiogram disagree", sentence)
    assert get_tags(get_urls(search)[2]).count("Teeth and angiogram disagree") == 2


def test_credible_result_names_second_subject_that_meets_threshold(get_text, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 30, 1e-12), (other_subject, 15, 1e-6)])
    for url in get_urls(search):
        assert f"The threshold is also met by {other_subject}." in get_text(url)


def test_each_modality_has_its_own_sorted_list(get_text, case, incident, subject, other_subject):
    third = factories.create_subject(incident)
    dental = [(subject, 4, 0.1), (other_subject, 1, 0.9)]
    search = save_search(case, dental=dental, angiography=[(third, 7, 0.02), (other_subject, 6, 0.04)])
    text = get_text(search.get_absolute_url())
    assert f"Teeth 1 {subject} 4.0 2 {other_subject} 1.0 Angiogram 1 {third} 7.0 2 {other_subject} 6.0" in text
    assert "Angiogram · Rank 1 · Score 7.0 · Chance of a coincidental match: about 1 in 50, short of" in text
    assert "threshold of 1 in 100" in text


def test_subject_without_access_is_not_named(get_text, case, subject):
    hidden = factories.create_subject(factories.create_incident(standing=True), family_name="Zielinski")
    search = save_search(case, dental=[(subject, 20, 1e-8), (hidden, 19, 1e-7)])
    for url in get_urls(search):
        assert "Zielinski" not in get_text(url)
        assert "a subject to whom you have no access" in get_text(url)


def test_blinded_reviewer_sees_no_explanation(client_for, examiner, teammate, case, subject, other_subject):
    save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
    case.comparisons.create(subject=subject, state="in_review", round=1, examiner=examiner, reviewer=teammate)
    assert "Okafor" in client_for(examiner).get(reverse("worklist")).text
    assert "Okafor" not in client_for(teammate).get(reverse("worklist")).text


def test_erasing_second_subject_withdraws_verdict(get_text, admin_user, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
    erasure.erase_subject(other_subject, by=admin_user, version=other_subject.version, authority="Court order 7")
    for url in get_urls(search):
        assert "Okafor" not in get_text(url)
    assert "Withdrawn" in get_text(search.get_absolute_url())


@pytest.mark.parametrize("target", ["subject", "AM exhibit", "AM radiograph", "PM exhibit", "PM radiograph"])
def test_retirement_outdates_credible_verdict_until_restored(get_text, get_tags, examiner, case, subject, target):
    search = save_search(case, dental=[(subject, 20, 1e-8)])
    am = Radiograph.objects.filter_by_owner(subject).get()
    pm = Radiograph.objects.filter_by_owner(case).get()
    records = {"subject": subject, "AM exhibit": am.exhibit, "AM radiograph": am, "PM exhibit": pm.exhibit}
    record = records.get(target, pm)
    retirement.retire_record(record, by=examiner, version=record.version)
    assert "Credible" not in get_text(search.get_absolute_url())
    for url in (search.get_absolute_url(), reverse("worklist")):
        assert f"{subject} has since been withdrawn." in get_text(url)
    for url in (reverse("worklist"), case.get_absolute_url(), reverse("worklist") + "?verdict=outdated"):
        assert "Out of date" in get_tags(url)
        assert "Credible candidate" not in get_tags(url)
    assert "No case fits" in get_text(reverse("worklist") + "?verdict=credible")
    retirement.restore_record(record, by=examiner, version=record.version)
    assert "Credible candidate" in get_tags(reverse("worklist"))


def test_retiring_runner_up_preserves_verdict(get_tags, examiner, case, subject, other_subject):
    save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 1, 0.9)])
    retirement.retire_record(other_subject, by=examiner, version=other_subject.version)
    assert "Credible candidate" in get_tags(reverse("worklist"))


def test_merging_duplicate_outdates_verdict(get_text, admin_user, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
    subject_merge.merge_subjects(
        primary=subject, duplicate=other_subject, by=admin_user, versions=(subject.version, other_subject.version)
    )
    assert_on_all_pages(get_text, search, "Out of date", f"The record of {other_subject} has since been merged")


def test_signed_exclusion_is_marked(get_text, get_tags, case, subject, other_subject):
    for excluded in (subject, other_subject):
        case.comparisons.create(subject=excluded, state="signed", conclusion=Conclusion.EXCLUDED, excludes=True)
    search = save_search(case, dental=[(subject, 20, 1e-8), (other_subject, 1, 0.9)])
    for url in (search.get_absolute_url(), reverse("worklist")):
        assert f"An exclusion of {subject} is signed for this case." in get_text(url)
    assert "Credible" not in get_text(search.get_absolute_url())
    assert get_tags(search.get_absolute_url()).count("Exclusion signed") == 2
    assert "Best match excluded" in get_tags(reverse("worklist"))


@pytest.mark.parametrize(
    ("match_mirrored", "pm_flipped", "am_flipped", "am_confirmed", "expected"),
    [
        (True, False, False, True, True),
        (True, False, False, False, False),
        (False, False, False, True, False),
        (True, True, False, True, False),
        (True, False, True, True, False),
        (False, True, False, True, True),
        (True, True, True, True, True),
    ],
)
def test_mirroring_between_confirmed_sides_is_contradiction(
    get_text, case, subject, match_mirrored, pm_flipped, am_flipped, am_confirmed, expected
):
    search = save_search(case, dental=[(subject, 20, 1e-8)], mirrored=[subject] if match_mirrored else [])
    Radiograph.objects.filter_by_owner(case).update(mirrored=pm_flipped, side_confirmed=True)
    Radiograph.objects.filter_by_owner(subject).update(mirrored=am_flipped, side_confirmed=am_confirmed)
    for url in get_urls(search):
        assert ("although both sides are confirmed" in get_text(url)) == expected
    assert ("This pair contradicts the confirmed sides" in get_text(search.get_absolute_url())) == expected


def test_result_shows_feature_and_scoring_versions(get_text, case, subject):
    search = save_search(case, dental=[(subject, 20, 1e-8)])
    assert f"feature version {FEATURE_VERSION}, scoring version {SCORING_VERSION}" in get_text(
        search.get_absolute_url()
    )
    Search.objects.update(scoring_version="")
    assert f"engine version {FEATURE_VERSION}" in get_text(search.get_absolute_url())


def test_query_count_is_independent_of_explanation_count(get_text, incident, subject, other_subject):
    def count_queries():
        search = save_search(factories.create_case(incident), dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
        with CaptureQueriesContext(connection) as queries:
            get_text(reverse("worklist"))
            get_text(reverse("board", args=[search.incident.uuid]))
        return len(queries)

    count_queries()
    assert count_queries() == count_queries()
