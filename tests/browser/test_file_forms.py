"""File inputs keep their selection until the server accepts the form."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Import, Subject
from tests.browser.network import ignore_network_errors

pytestmark = pytest.mark.browser

LETTER = {"name": "letter.txt", "mimeType": "text/plain", "buffer": b"A letter"}
MANIFEST = {"name": "people.csv", "mimeType": "text/csv", "buffer": b"Reference,Family name\nAM-002,Berg\n"}


@pytest.fixture
def subject_form_page(page_for, administrator):
    page = page_for(administrator)
    page.goto(reverse("admin:matching_subject_add"))
    page.locator("[name=uploads]").set_input_files(LETTER)
    page.get_by_label("Notes").fill("Wore a brace")
    return page


def save_subject(page, reference):
    page.get_by_label("Reference").fill(reference)
    page.get_by_role("button", name="Save", exact=True).click()


def assert_subject_is_saved(page):
    expect(page.get_by_text("was added successfully")).to_have_count(1)
    subject = Subject.objects.get(reference="AM-002")
    assert subject.notes == "Wore a brace"
    assert [exhibit.name for exhibit in subject.exhibits.all()] == ["letter.txt"]
    assert "brace" not in page.evaluate("JSON.stringify({ ...sessionStorage })")


@pytest.mark.slow
def test_files_are_saved_after_form_errors(subject_form_page, subject):
    page = subject_form_page
    save_subject(page, "")
    expect(page.get_by_text("This field is required")).to_be_visible()
    save_subject(page, subject.reference)
    expect(page.locator(".errorlist", has_text="already")).to_be_visible()

    save_subject(page, "AM-002")

    assert_subject_is_saved(page)


@pytest.mark.slow
def test_files_are_saved_after_network_failure(subject_form_page, page_for):
    page = subject_form_page
    page.route("**/subject/add/", lambda route: route.abort(), times=1)
    save_subject(page, "AM-002")
    expect(page.get_by_text("could not be sent")).to_be_visible()

    save_subject(page, "AM-002")

    assert_subject_is_saved(page)
    ignore_network_errors(page_for)


@pytest.mark.slow
def test_import_form_keeps_manifest_after_validation_error(page_for, administrator):
    page = page_for(administrator)
    page.goto(reverse("admin:matching_import_add"))
    for name, file in {"archive": LETTER, "zips": LETTER, "manifest": MANIFEST}.items():
        page.locator(f"[name={name}]").set_input_files(file)
    page.get_by_role("button", name="Send and preview").click()
    expect(page.get_by_text("one of the three ways only")).to_be_visible()

    for _ in range(2):
        page.get_by_role("button", name="Remove the chosen files").first.click()
    page.get_by_role("button", name="Send and preview").click()

    expect(page.get_by_role("rowheader", name="AM-002")).to_be_visible()
    assert Import.objects.count() == 1
