"""The report states what the reviewer saw outside the blinding, and nothing that they did not."""

import pytest
from django.urls import reverse

from matching.models import Case, Opinion
from matching.services.comparison import independence, review, tooth_table
from matching.services.records import cases, fragment_links
from tests import factories
from tests.casework import sign_comparison, submit_first_opinion, submit_second_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


def get_exposures(comparison):
    statement = comparison.snapshots.last().contents["review"]
    return statement.removeprefix(independence.BLINDING_STATEMENT)


@pytest.fixture
def fragment(incident, case, examiner):
    linked_case = factories.create_case(incident)
    fragment_links.link_cases(case, linked_case, by=examiner, reason="Found together.")
    return linked_case


@pytest.mark.parametrize("sent_back", [False, True])
def test_pages_opened_while_blinded_are_not_exposures(
    sent_back, incident, case, subject, examiner, teammate, client_for
):
    Case.objects.update(notes="Surely her.")
    cases.add_comment(case, "Surely her.", by=examiner)
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    for url in (reverse("board", args=[incident.uuid]), case.get_absolute_url()):
        assert client_for(teammate).get(url).status_code == 200
    if sent_back:
        review.return_to_examiner(comparison, by=teammate)
        submit_first_opinion(case, subject, examiner, teammate)
    assert get_exposures(submit_second_opinion(case, subject, teammate)) == ""


def test_match_list_opened_before_request_is_declared(incident, case, subject, examiner, teammate, client_for):
    client_for(teammate).get(reverse("board", args=[incident.uuid]))
    assert "had opened the incident's match list" in get_exposures(sign_comparison(case, subject, examiner, teammate))


def test_candidate_alert_is_declared(case, subject, examiner, teammate):
    Case.objects.update(assignee=teammate)
    factories.create_search(case, [subject])
    assert "alert naming a credible candidate" in get_exposures(sign_comparison(case, subject, examiner, teammate))


def test_declined_review_is_declared(case, subject, examiner, teammate):
    cases.add_comment(case, "Surely her.", by=examiner)
    review.end_review(submit_first_opinion(case, subject, examiner, teammate), by=teammate)
    exposures = get_exposures(sign_comparison(case, subject, examiner, teammate))
    assert "had declined" in exposures
    assert "colleagues' comments" in exposures


def test_notes_opened_before_request_are_declared(case, subject, examiner, teammate, client_for):
    Case.objects.update(notes="Surely her.")
    client_for(teammate).get(case.get_absolute_url())
    assert "carries notes" in get_exposures(sign_comparison(case, subject, examiner, teammate))


def test_fragment_report_is_withheld_and_declared(
    case, fragment, subject, examiner, teammate, administrator, client_for
):
    snapshot = sign_comparison(fragment, subject, examiner, administrator).snapshots.get()
    client = client_for(teammate)
    submit_first_opinion(case, subject, examiner, teammate)
    assert client.get(snapshot.get_absolute_url()).status_code == 403
    exposures = get_exposures(submit_second_opinion(case, subject, teammate))
    assert "could read the signed report of another comparison of a linked fragment" in exposures
    assert client.get(snapshot.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("before_upgrade", [False, True])
def test_fragment_signed_during_review_is_declared_only_for_legacy_opinion(
    before_upgrade, case, fragment, subject, examiner, teammate, administrator
):
    submit_first_opinion(case, subject, examiner, teammate)
    if before_upgrade:
        Opinion.objects.update(records={})
    sign_comparison(fragment, subject, examiner, administrator)
    assert ("signed report" in get_exposures(submit_second_opinion(case, subject, teammate))) == before_upgrade


def test_fragment_linked_during_review_is_declared(incident, case, subject, examiner, teammate, administrator):
    other_case = factories.create_case(incident)
    submit_first_opinion(case, subject, examiner, teammate)
    sign_comparison(other_case, subject, examiner, administrator)
    fragment_links.link_cases(case, other_case, by=examiner, reason="Found together.")
    assert "signed report" in get_exposures(submit_second_opinion(case, subject, teammate))


def test_one_reviewer_can_review_two_linked_fragments(case, fragment, subject, examiner, teammate):
    for reviewed_case in (case, fragment):
        submit_first_opinion(reviewed_case, subject, examiner, teammate)
    for reviewed_case in (case, fragment):
        tooth_table.require_visible(tooth_table.get_comparison(reviewed_case, subject), teammate)
        comparison = submit_second_opinion(reviewed_case, subject, teammate)
        assert comparison.identifies
    assert "had given an opinion in another comparison of a linked fragment" in get_exposures(comparison)
