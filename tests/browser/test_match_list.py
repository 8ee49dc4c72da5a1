"""The match list of an incident."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.services.core import jobs
from tests import synthetic_films

pytestmark = pytest.mark.browser
POLL_INTERVAL_MS = 2200


def test_all_against_all_search_lists_pair_that_can_be_dismissed_and_restored(
    incident, case, subject, examiner, page_for, assert_accessible
):
    for owner, visit in (subject, 0), (case, 1):
        synthetic_films.upload_film(owner, synthetic_films.render_film(0, visit))
        jobs.drain_queues()
    page = page_for(examiner)
    page.goto(reverse("board", args=[incident.uuid]))
    expect(page.get_by_role("row", name="PM-001 Lindqvist")).to_be_visible()  # from the automatic search

    page.get_by_role("button", name="Search all against all").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Set aside").click()
    page.get_by_label("Reason").fill("The sinus")
    page.wait_for_timeout(POLL_INTERVAL_MS)  # for a poll that was already in flight
    jobs.drain_queues()
    page.wait_for_timeout(POLL_INTERVAL_MS)
    expect(page.get_by_label("Reason")).to_have_value("The sinus")  # the finished search has not reloaded the page
    with page.expect_navigation():
        page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("row", name="PM-001 Lindqvist")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("button", name="Set aside").click()
    page.get_by_label("Reason").fill("The sinus differs")
    page.get_by_role("button", name="Set it aside").click()
    expect(page.get_by_text("No pairs on the match list")).to_be_visible()
    page.get_by_role("link", name="Set aside").click()
    expect(page.get_by_text("The sinus differs")).to_be_visible()
    page.get_by_role("button", name="Put back").click()
    expect(page.get_by_text("Nothing set aside")).to_be_visible()
