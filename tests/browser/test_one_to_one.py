"""One examiner confirms a presumed identity, from the worklist to the filed report."""

from base64 import b64encode

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Incident, Office, Snapshot
from matching.services.core import jobs
from tests import factories, synthetic_films
from tests.casework import extract_pdf_text

pytestmark = pytest.mark.browser

MAX_CLICKS = 10
DROP_SCRIPT = """(zone, [name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (byte) => byte.charCodeAt(0))], name));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def test_presumed_identity_is_confirmed_within_ten_clicks(page_for, assert_accessible, examiner):
    Incident.objects.update(examiners_edit_subjects=True)
    Office.objects.create(pk=1, allows_single_signature=True)
    page = page_for(examiner)
    page.goto("/")
    clicks = []

    def click(locator):
        clicks.append(locator)
        locator.click()

    def drop_film(side, name, content):
        """Drop a file on a zone, which counts as a click."""
        clicks.append(name)
        page.locator(f".drop-zone.{side}").evaluate(DROP_SCRIPT, [name, b64encode(content).decode()])

    click(page.get_by_role("link", name="Confirm an identity"))
    expect(page.get_by_label("Family name")).to_be_focused()
    page.wait_for_load_state()
    page.get_by_label("Family name").fill("Lindqvist")
    page.get_by_label("Family name").press("Tab")
    expect(page.get_by_label("Given names")).to_be_focused()
    page.get_by_label("Given names").fill("Maja")
    drop_film("pm", "morgue.png", synthetic_films.render_film(0, 1))
    drop_film("am", "dentist.png", synthetic_films.render_film(0, 0))
    assert_accessible(page)
    click(page.get_by_role("button", name="Open the comparison"))

    expect(page.get_by_text("The radiographs are being analysed")).to_be_visible(timeout=90_000)
    jobs.drain_queues()
    expect(page.locator(".pair")).to_contain_text("Aligned by the program", timeout=90_000)
    expect(page.get_by_label("In the report")).to_be_checked()
    click(page.get_by_label("Positive identification"))
    click(page.get_by_label("Reasoning"))
    page.get_by_label("Reasoning").fill("The roots and the fillings agree.")
    click(page.get_by_role("button", name="Preview the report"))
    expect(page.get_by_role("dialog").get_by_role("img").first).to_be_visible(timeout=90_000)
    assert not Snapshot.objects.exists()
    assert_accessible(page)
    click(page.get_by_role("button", name="Sign without review"))
    expect(page.get_by_text("Not independently reviewed")).to_be_visible(timeout=90_000)
    with page.expect_download() as download:
        click(page.get_by_role("link", name="Download the report"))

    report = extract_pdf_text(download.value.path().read_bytes())
    expected_phrases = ["are those of Maja Lindqvist", "Figure 1", "morgue.png", "dentist.png"]
    assert [phrase for phrase in expected_phrases if phrase not in report] == []
    assert "PREVIEW" not in report
    assert len(clicks) <= MAX_CLICKS


@pytest.mark.slow
def test_choice_of_figures_survives_reload(page_for, case, subject, examiner):
    factories.create_radiograph(case)
    factories.create_radiograph(subject)
    other_am = factories.create_radiograph(subject, teeth=factories.build_dentition((45, 46, 47)))
    page = page_for(examiner)
    page.goto(reverse("comparison", args=[case.uuid, subject.uuid]))
    page.get_by_label("AM image for").select_option(str(other_am.uuid))
    expect(page.locator(".pair figcaption").nth(1)).to_contain_text(str(other_am))
    page.get_by_label("In the report").uncheck()

    page.reload()

    expect(page.locator(".pair figcaption").nth(1)).to_contain_text(str(other_am))
    expect(page.get_by_label("In the report")).not_to_be_checked()
