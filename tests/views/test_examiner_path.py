"""An examiner's workflow from sign-in to ranked candidates, in Chromium."""

import pytest
from playwright.sync_api import expect

from matching.services.core import jobs
from tests import factories, synthetic_films

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_workflow_from_sign_in_to_search_evidence(page_for, assert_accessible, examiner, incident, subject):
    synthetic_films.upload_film(subject, synthetic_films.render_film(1))
    synthetic_films.upload_film(factories.create_subject(incident), synthetic_films.render_film(0))
    jobs.drain_queues()
    page = page_for()
    page.goto("/")
    assert_accessible(page)
    page.get_by_label("Username").fill("examiner")
    page.get_by_label("Password").fill(factories.PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No cases yet")).to_be_visible()

    page.get_by_role("link", name="Open a case").click()
    page.get_by_label("Reference").fill("PM-77")
    assert_accessible(page)
    page.keyboard.press("Enter")
    upload = {"name": "bitewing.png", "mimeType": "image/png", "buffer": synthetic_films.render_film(1, visit=1)}
    expect(page.get_by_text("No radiographs yet")).to_be_visible()
    page.wait_for_load_state()
    page.locator("input[name=uploads]").set_input_files(upload)
    expect(page.get_by_text("Analysing 1 of 1")).to_be_visible(timeout=30_000)
    jobs.drain_queues()
    expect(page.locator(".film svg polygon, .film svg path").first).to_be_attached()
    assert_accessible(page)

    page.get_by_role("button", name="Search the AM records").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    jobs.drain_queues()
    expect(page.locator("#rank-1 h2")).to_contain_text("Lindqvist")
    expect(page.locator("#rank-1 svg.overlay")).to_be_visible()
    assert_accessible(page)


@pytest.mark.slow
def test_candidate_evidence_loads_on_keyboard_navigation(page_for, examiner, incident, case):
    search = factories.create_search(case, [factories.create_subject(incident) for _ in range(5)])
    page = page_for(examiner)
    page.goto(search.get_absolute_url())
    expect(page.locator("#rank-5 svg.overlay")).to_have_count(0)
    for key in [*"jjjjj", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#rank-5 svg.overlay")).to_be_in_viewport()


@pytest.mark.slow
def test_comments_update_without_reload_and_preserve_draft(page_for, assert_accessible, examiner, administrator, case):
    writer = page_for(examiner)
    reader = page_for(administrator)
    for page in (writer, reader):
        page.goto(case.get_absolute_url())
    reader.get_by_label("Your comment").fill("Half a thought")
    writer.get_by_label("Your comment").fill("36 is crowned")
    writer.keyboard.press("Control+Enter")
    expect(writer.get_by_label("Your comment")).to_be_empty()
    expect(reader.get_by_text("36 is crowned")).to_be_visible(timeout=15_000)
    expect(reader.get_by_label("Your comment")).to_have_value("Half a thought")

    reader.goto("/")
    assert_accessible(reader)
    reader.keyboard.press("/")
    reader.keyboard.type("no such")
    expect(reader.get_by_text("No case fits")).to_be_visible()
    for url in (case.incident.get_absolute_url(), f"{case.get_absolute_url()}custody/", "/subjects/", "/account/"):
        reader.goto(url)
        assert_accessible(reader)
