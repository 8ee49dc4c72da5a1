"""Drafts of text fields persist until the server accepts the form or the session ends."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Case
from tests import casework, factories
from tests.servers import wait_until

pytestmark = pytest.mark.browser

REASONING = "The amalgam on 36\nhas the same outline."
RESTORED_NOTICE = "Unsaved text restored."


@pytest.fixture
def comparison_url(case, subject, examiner, teammate):
    for owner in (case, subject):
        casework.create_chart(owner, "36 MO-S 37 X", examiner)
    return reverse("comparison", args=[case.uuid, subject.uuid])


def read_browser_storage(page):
    return page.evaluate("JSON.stringify([{ ...sessionStorage }, { ...localStorage }])")


@pytest.mark.slow
def test_draft_survives_navigation_and_is_deleted_on_submit(page_for, examiner, comparison_url, assert_accessible):
    page = page_for(examiner)
    page.goto(comparison_url)
    page.get_by_label("Reasoning").fill(REASONING)
    page.get_by_label("Change finding for FDI 36").click()
    page.get_by_label("Reason for FDI 36").fill("Refilled since")

    page.get_by_role("link", name="Open the light box").click()
    page.wait_for_url("**/light-box/**")
    page.goto(comparison_url)

    expect(page.get_by_label("Reasoning")).to_have_value(REASONING)
    expect(page.get_by_label("Reason for FDI 36")).to_have_value("Refilled since")
    expect(page.get_by_label("Reason for FDI 37")).to_have_value("")
    assert_accessible(page)
    page.get_by_role("button", name="Record").click()
    expect(page.get_by_text(RESTORED_NOTICE)).to_have_count(1)

    page.locator("#conclusion-possible").check()
    page.get_by_label("Reviewer").select_option("teammate")
    page.get_by_role("button", name="Preview the report").click()
    page.get_by_role("button", name="Sign and ask for review").click()
    expect(page.get_by_text("Waiting for the review")).to_be_visible()
    page.wait_for_load_state()
    assert "amalgam" not in read_browser_storage(page)


@pytest.mark.slow
def test_first_opinion_draft_is_not_restored_into_blind_review(
    page_for, case, subject, examiner, teammate, comparison_url
):
    page = page_for(teammate)
    page.goto(comparison_url)
    page.get_by_label("Reasoning").fill("The program ranks her first.")
    casework.submit_first_opinion(case, subject, examiner, teammate)

    page.reload()

    expect(page.get_by_role("heading", name="Your review")).to_be_visible()
    expect(page.get_by_label("Reasoning")).to_have_value("")


@pytest.mark.slow
def test_sign_out_deletes_drafts_in_all_tabs(page_for, examiner, case):
    page = page_for(examiner)
    other_tab = page.context.new_page()
    for tab in (page, other_tab):
        tab.goto(reverse("case-edit", args=[case.uuid]))
        tab.get_by_label("Notes").fill("Perhaps Maja")
        assert "Maja" in read_browser_storage(tab)

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in/")

    assert "Maja" not in read_browser_storage(page)
    wait_until(lambda: "Maja" not in read_browser_storage(other_tab), "the other tab to delete its drafts")
    assert other_tab.url.endswith("/edit/")


@pytest.mark.slow
def test_draft_is_not_restored_for_another_user(page_for, client_for, settings, live_server, examiner, teammate, case):
    page = page_for(examiner)
    page.goto(case.get_absolute_url())
    page.get_by_label("Your comment").fill("Perhaps Maja")
    page.goto(reverse("worklist"))

    cookie = client_for(teammate).cookies[settings.SESSION_COOKIE_NAME]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
    page.go_back()

    expect(page.get_by_role("link", name="teammate")).to_be_visible()
    expect(page.get_by_label("Your comment")).to_have_value("")
    assert "Maja" not in read_browser_storage(page)


@pytest.mark.slow
def test_draft_survives_failed_submission_and_can_be_discarded(page_for, examiner, case):
    page = page_for(examiner)
    url = reverse("case-edit", args=[case.uuid])
    factories.create_case(case.incident, reference="PM-002")
    page.goto(url)
    page.get_by_label("Notes").fill("Found ashore")
    page.get_by_label("Reference").fill("PM-002")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist, .notice.bad")).to_be_visible()
    page.wait_for_load_state()

    page.goto(url)
    expect(page.get_by_label("Notes")).to_have_value("Found ashore")
    page.get_by_role("button", name="Discard").click()
    page.reload()

    expect(page.get_by_label("Notes")).to_have_value("")


@pytest.mark.slow
def test_draft_overwrites_concurrent_edit_only_on_request(page_for, examiner, case):
    page = page_for(examiner)
    page.goto(reverse("case-edit", args=[case.uuid]))
    page.get_by_label("Notes").fill("Mine")
    Case.objects.update(notes="Theirs")

    page.reload()

    expect(page.get_by_label("Notes")).to_have_value("Theirs")
    page.get_by_role("button", name="Use my text").click()
    expect(page.get_by_label("Notes")).to_have_value("Mine")
