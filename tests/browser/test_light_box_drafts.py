"""Notes and point pairs survive reloads, network failures and changes of view."""

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import ConcordancePoint, HandAlignment
from tests import factories
from tests.browser.network import drop_next_response, ignore_network_errors
from tests.browser.panes import click_image_point, open_light_box, press_keys
from tests.servers import wait_until

pytestmark = pytest.mark.browser

NOTE_URL_PATTERN = "**/points/*/"


@pytest.fixture
def page(case, subject, examiner, page_for):
    factories.create_search(case, [subject])
    return open_light_box(page_for(examiner), reverse("light-box", args=[case.uuid, subject.uuid]))


@pytest.fixture
def note_field(page):
    press_keys(page, "p")
    for side in ("pm", "am"):
        click_image_point(page, side, 60, 50)
    field = page.get_by_label("Note on point 1")
    expect(field).to_be_focused()
    return field


def wait_until_note_is_stored(page, expected_note):
    def is_stored():
        page.wait_for_timeout(10)  # lets Playwright run its route handlers
        return ConcordancePoint.objects.get().note == expected_note

    wait_until(is_stored, f"the note {expected_note!r}")
    expect(page.locator("#notices")).to_be_empty()


@pytest.mark.parametrize("navigation", ["reload", "leave"])
@pytest.mark.slow
def test_note_is_saved_on_immediate_navigation(page, note_field, navigation):
    note_field.fill("Pulp horn")

    page.goto(page.url if navigation == "reload" else reverse("worklist"))

    wait_until_note_is_stored(page, "Pulp horn")
    if navigation == "reload":
        expect(note_field).to_have_value("Pulp horn")
        note_field.fill("Mesial pulp horn")
        wait_until_note_is_stored(page, "Mesial pulp horn")


@pytest.mark.slow
def test_note_is_saved_after_reconnection(page, note_field, page_for):
    page.context.set_offline(True)
    note_field.fill("Pulp horn")
    expect(page.get_by_text("Not saved yet")).to_be_visible()

    page.context.set_offline(False)

    wait_until_note_is_stored(page, "Pulp horn")
    expect(page.get_by_text("Not saved yet")).to_have_count(0)
    ignore_network_errors(page_for)


@pytest.mark.slow
def test_note_survives_reload_while_offline(page, note_field, page_for):
    url = page.url
    page.context.set_offline(True)
    note_field.fill("Pulp horn")
    page.goto("about:blank")
    page.context.set_offline(False)

    open_light_box(page, url)

    expect(note_field).to_have_value("Pulp horn")
    wait_until_note_is_stored(page, "Pulp horn")
    ignore_network_errors(page_for)


@pytest.mark.slow
def test_note_typed_after_lost_response_is_saved(page, note_field, page_for):
    drop_next_response(page, NOTE_URL_PATTERN)
    note_field.fill("Pulp")
    expect(page.get_by_text("Not saved yet")).to_be_visible()

    note_field.fill("Pulp horn")

    wait_until_note_is_stored(page, "Pulp horn")
    ignore_network_errors(page_for)


@pytest.mark.slow
def test_unapplied_pairs_survive_mode_change_and_reload(page):
    markers = page.locator(".pin-half:visible")
    press_keys(page, "t")
    for x, y in (20, 20), (140, 30):
        click_image_point(page, "pm", x, y)
        click_image_point(page, "am", x + 5, y)

    press_keys(page, "2")
    expect(page.get_by_role("button", name="Apply the pairs")).to_be_enabled()
    press_keys(page, "1")
    expect(markers).to_have_count(4)
    open_light_box(page, page.url)
    expect(markers).to_have_count(4)
    page.get_by_role("button", name="Apply the pairs").evaluate("(button) => { button.click(); button.click(); }")

    expect(page.locator("[data-account]")).to_contain_text("from 2 pairs")
    np.testing.assert_allclose(HandAlignment.objects.get().transform, [[1, 0, 5], [0, 1, 0], [0, 0, 1]], atol=1)
    expect(markers).to_have_count(0)
    expect(page.locator("#notices")).to_be_empty()
