"""Double clicks and retries execute an action once."""

import time

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Radiograph, Snapshot
from matching.services.comparison import review
from matching.services.records import charts
from tests import casework, factories
from tests.browser.network import drop_next_response, ignore_network_errors

pytestmark = pytest.mark.browser

# Playwright's own clicks wait for a navigation, and Chromium merges two submissions within one task.
DOUBLE_CLICK_SCRIPT = "(button) => { button.click(); setTimeout(() => button.click(), 200); }"


def delay_function(monkeypatch, module, name):
    """Make `module.name` slow enough for a second click to arrive while it runs."""
    original = getattr(module, name)

    def call_after_delay(*args, **kwargs):
        time.sleep(1)
        return original(*args, **kwargs)

    monkeypatch.setattr(module, name, call_after_delay)


def click_twice(page, button_name):
    """Return a list that collects the POST requests of `page`."""
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.get_by_role("button", name=button_name).evaluate(DOUBLE_CLICK_SCRIPT)
    return posts


@pytest.mark.slow
def test_review_is_signed_once(page_for, case, subject, examiner, teammate, monkeypatch):
    comparison = casework.submit_first_opinion(case, subject, examiner, teammate)
    delay_function(monkeypatch, review, "submit_review")
    page = page_for(teammate)
    page.goto(comparison.get_absolute_url())
    page.locator("#conclusion-positive").check()
    page.get_by_label("Reasoning").fill("I agree.")
    page.get_by_role("button", name="Preview the report").click()
    expect(page.get_by_role("button", name="Sign my review")).to_be_visible(timeout=90_000)

    posts = click_twice(page, "Sign my review")

    expect(page.get_by_role("link", name="Report, version 1")).to_be_visible(timeout=90_000)
    assert len(posts) == 2
    assert Snapshot.objects.count() == 1
    expect(page.locator(".notice.bad")).to_have_count(0)


@pytest.mark.slow
def test_chart_is_saved_once(page_for, subject, examiner, monkeypatch):
    delay_function(monkeypatch, charts, "save_chart")
    page = page_for(examiner)
    page.goto(reverse("am-chart", args=[subject.uuid]))

    posts = click_twice(page, "Save chart")

    expect(page.get_by_text("The chart is saved.")).to_have_count(1)
    assert len(posts) == 2
    assert subject.charts.count() == 1


@pytest.mark.slow
def test_comment_retry_is_deduplicated_but_retyped_comment_is_added(page_for, case, examiner):
    page = page_for(examiner)
    page.goto(case.get_absolute_url())
    field = page.get_by_label("Your comment")
    drop_next_response(page, "**/comments/")
    field.fill("Seen.")
    field.press("Control+Enter")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()

    with page.expect_navigation():
        field.press("Control+Enter")
    expect(field).to_have_value("")
    assert case.comments.count() == 1

    for expected_count in (2, 3):
        field.fill("Seen.")
        field.press("Control+Enter")
        expect(field).to_have_value("")
        assert case.comments.count() == expected_count
    ignore_network_errors(page_for)


@pytest.mark.slow
def test_double_click_rotates_once_and_later_click_rotates_again(page_for, case, examiner):
    radiograph = factories.create_radiograph(case)
    page = page_for(examiner)
    page.goto(case.get_absolute_url())
    page.evaluate("window.isOriginalPage = true")
    button = page.get_by_role("button", name="Turn left")
    version_field = page.locator("form.orientation [name=version]")

    button.evaluate("(button) => { button.click(); button.click(); }")
    expect(version_field).to_have_value(str(radiograph.version + 1))
    button.click()
    expect(version_field).to_have_value(str(radiograph.version + 2))

    assert Radiograph.objects.get().turns == 2
    assert page.evaluate("window.isOriginalPage")
    expect(page.locator("#notices")).to_be_empty()
