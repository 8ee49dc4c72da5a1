"""Notices, record changes and dropped amendments, in two users' browsers."""

import pytest
from playwright.sync_api import expect

from matching.services.comparison import review
from matching.services.records import incidents
from tests import factories
from tests.casework import sign_comparison, submit_first_opinion

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("stub_pdf_reports")]


@pytest.mark.slow
def test_declined_review_raises_dismissible_notice(
    page_for, assert_accessible, incident, case, subject, examiner, teammate, administrator
):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    incidents.edit_incident(incident, by=administrator, version=1, name="Ferry <b>2027</b>")
    reviewer_page = page_for(teammate)
    reviewer_page.goto(comparison.get_absolute_url())
    expect(reviewer_page.locator("#record-changes")).to_contain_text("from “Ferry” to “Ferry <b>2027</b>”")
    assert_accessible(reviewer_page)
    reviewer_page.on("dialog", lambda dialog: dialog.accept())
    reviewer_page.get_by_role("button", name="Decline this review").click()
    expect(reviewer_page.get_by_role("heading", name="Your conclusion")).to_be_visible()

    page = page_for(examiner)
    page.goto("/")
    expect(page.locator("#comparison-notices")).to_contain_text("teammate declined")
    assert_accessible(page)
    page.get_by_role("button", name="Dismiss").dblclick()
    expect(page.locator("#comparison-notices")).to_have_count(0)
    page.reload()
    expect(page.locator("#comparison-notices")).to_have_count(0)


@pytest.mark.slow
def test_dropped_amendment_remains_listed(page_for, case, subject, examiner, teammate):
    comparison = sign_comparison(case, subject, examiner, teammate, "insufficient")
    factories.create_radiograph(subject)
    review.begin_amendment(comparison, by=examiner, reason="A new film has arrived.")
    colleague_page = page_for(teammate)
    colleague_page.goto(comparison.get_absolute_url())
    expect(colleague_page.get_by_role("heading", name="Amendment begun by examiner")).to_be_visible()
    expect(colleague_page.get_by_role("button", name="Drop the amendment")).to_have_count(0)

    page = page_for(examiner)
    page.goto(comparison.get_absolute_url())
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Drop the amendment").click()
    expect(page.locator("#dropped-amendments")).to_contain_text("A new film has arrived.")
    colleague_page.reload()
    expect(colleague_page.locator("#dropped-amendments")).to_contain_text("dropped by examiner")
