"""Outcomes of cases, and their effect on lists and on other cases' searches."""

from datetime import date

import pytest
from django.urls import reverse
from django.utils import timezone

from matching.models import Case, CaseOutcome, MatchListEntry
from matching.services.comparison import review
from matching.services.core.errors import ServiceError
from matching.services.maintenance import erasure
from matching.services.reconciliation import match_list
from matching.services.records import fragment_links, identification_rules, outcomes
from matching.services.search import chart_search
from tests import factories
from tests.casework import create_chart, sign_comparison, submit_first_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


@pytest.fixture
def client(client_for, examiner):
    return client_for(examiner)


@pytest.fixture
def other_case(incident):
    return factories.create_case(incident, reference="PM-002")


def post_outcome(client, case, **fields):
    return client.post(reverse("case-outcome", args=[case.uuid]), {"method": "dna", "seen_version": 0, **fields})


def find_cases(client, query):
    return [case.reference for case in client.get(reverse("worklist"), {"q": query}).context["page"]]


def test_outcome_progresses_to_release_and_is_listed(client, case, other_case, subject):
    assert "Lindqvist, Maja (AM-001)" in post_outcome(client, case, subject="lindq").text
    assert post_outcome(client, case, subject="am-001").status_code == 302
    assert "Someone else saved this" in post_outcome(client, case, subject="AM-001").text
    fields = {"subject": "AM-001", "seen_version": 1, "released_on": "2024-02-02"}
    assert "only after the identification is accepted" in post_outcome(client, case, **fields).text
    assert "before the date of acceptance" in post_outcome(client, case, **fields, accepted_on="2024-02-03").text
    assert post_outcome(client, case, **fields, accepted_on="2024-02-01").status_code == 302

    case.refresh_from_db()
    assert (case.status, case.identified_as) == (Case.Status.RELEASED, subject)
    assert find_cases(client, "maja lindqvist") == ["PM-001"]
    assert "Lindqvist, Maja" in client.get(reverse("worklist")).text
    for url in reverse("subjects"), subject.get_absolute_url():
        assert case.get_absolute_url() in client.get(url).text


def test_case_is_found_by_a_name_without_an_am_record(client, case, other_case):
    assert post_outcome(client, case, method="fingerprints", name="Åsa Öberg").status_code == 302
    assert find_cases(client, "oberg") == ["PM-001"]


def test_worklist_shows_and_finds_a_signed_conclusion(client, case, other_case, subject, examiner, teammate):
    sign_comparison(case, subject, examiner, teammate, "possible")
    assert "Possible identification" in client.get(reverse("worklist")).text
    assert find_cases(client, "lindqvist") == ["PM-001"]
    assert "needs a signed conclusion" in post_outcome(client, case, method="dental", subject="AM-001").text
    assert not CaseOutcome.objects.exists()


def test_identified_subject_leaves_other_searches_until_undone(client, incident, case, other_case, subject, examiner):
    runner_up = factories.create_subject(incident)
    own_search = factories.create_search(case, [subject, runner_up])
    search = factories.create_search(other_case, [subject, runner_up], verdict="weak")
    MatchListEntry.objects.create(case=other_case, search=search, as_of=timezone.now())
    for owner in other_case, subject:
        create_chart(owner, "36 MO-S", examiner)

    def list_subjects(listed_search):
        return [row.subject for row in client.get(listed_search.get_absolute_url()).context["candidates"]]

    outcomes.record_outcome(case, by=examiner, method="dna", subject=subject)
    assert list_subjects(search) == [runner_up]
    assert "already identified in other cases (1)" in client.get(search.get_absolute_url()).text
    assert list_subjects(own_search) == [subject, runner_up]
    assert [pair.subject for pair in match_list.list_pairs(examiner, incident)] == [runner_up]
    chart_result = chart_search.search_by_chart(other_case)
    assert (chart_result.matches, chart_result.identified_count) == ([], 1)

    client.post(reverse("case-outcome-undo", args=[case.uuid]), {"version": 1, "reason": "Samples were swapped"})
    assert list_subjects(search) == [subject, runner_up]
    assert [pair.subject for pair in match_list.list_pairs(examiner, incident)] == [subject]
    assert len(chart_search.search_by_chart(other_case).matches) == 1
    assert "Samples were swapped" in case.comments.get().text
    assert Case.objects.get(pk=case.pk).status == Case.Status.OPEN


def test_credible_match_with_an_identified_subject_is_reported(client, case, other_case, subject, examiner):
    search = factories.create_search(other_case, [subject])
    outcomes.record_outcome(case, by=examiner, method="dna", subject=subject)
    assert "Best match already identified" in client.get(search.get_absolute_url()).text
    fragment_links.link_cases(case, other_case, by=examiner, reason="The fracture lines fit")
    assert "Credible candidate: " in client.get(search.get_absolute_url()).text


def test_one_person_is_one_body(incident, case, other_case, subject, examiner, teammate):
    outcomes.record_outcome(case, by=examiner, method="dna", subject=subject)
    with pytest.raises(ServiceError, match="already identified in another case"):
        outcomes.record_outcome(other_case, by=examiner, method="other", subject=subject)
    with pytest.raises(ServiceError, match="already identified in another case"):
        sign_comparison(other_case, subject, examiner, teammate)
    with pytest.raises(ServiceError, match="does not name this AM record"):
        sign_comparison(case, factories.create_subject(incident), examiner, teammate)
    outcomes.record_outcome(other_case, by=examiner, method="other", name="Someone Else")
    with pytest.raises(ServiceError, match="different people"):
        fragment_links.link_cases(case, other_case, by=examiner, reason="Found together")


def test_signed_exclusion_reopens_a_released_case(client, case, subject, examiner, teammate):
    dates = dict.fromkeys(["accepted_on", "released_on"], date(2024, 1, 1))
    outcomes.record_outcome(case, by=examiner, method="dna", subject=subject, **dates)
    sign_comparison(case, subject, examiner, teammate, "excluded")
    case.refresh_from_db()
    assert (case.status, case.identified_as) == (Case.Status.OPEN, None)
    assert "This outcome no longer holds" in client.get(case.get_absolute_url()).text


def test_outcome_is_hidden_from_a_reviewer(case, other_case, subject, examiner, teammate, client_for):
    search = factories.create_search(other_case, [subject], verdict="weak")
    outcomes.record_outcome(case, by=examiner, method="dna", subject=subject, basis="Laboratory 7")
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    client = client_for(teammate)
    assert client.get(reverse("case-outcome", args=[case.uuid])).status_code == 403
    assert find_cases(client, "lindqvist") == []
    for url in "/", "/subjects/", case.get_absolute_url(), subject.get_absolute_url(), search.get_absolute_url():
        text = client.get(url).text
        assert [part for part in ("DNA", "Laboratory 7", 'good">Identified', "Left out") if part in text] == []
    review.end_review(comparison, by=examiner)
    assert "Left out" in client.get(search.get_absolute_url()).text


def test_outcome_follows_a_merge_and_is_erased_with_its_subject(incident, case, subject, administrator):
    duplicate = factories.create_subject(incident)
    outcomes.record_outcome(case, by=administrator, method="dna", subject=duplicate)
    identification_rules.merge_casework(primary=subject, duplicate=duplicate)
    assert Case.objects.get(pk=case.pk).identified_as == CaseOutcome.objects.get().subject == subject
    erasure.erase_subject(subject, by=administrator, version=subject.version, authority="Order 7")
    assert not CaseOutcome.objects.exists()
    assert Case.objects.get(pk=case.pk).status == Case.Status.OPEN
