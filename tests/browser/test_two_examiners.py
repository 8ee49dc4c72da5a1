"""The end-to-end workflow with the real matching engine, and one browser for each of two examiners."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from matching.lab import synthetic
from matching.services.core import jobs
from matching.services.intake import uploads
from tests import factories
from tests.casework import create_chart, extract_pdf_text

pytestmark = pytest.mark.browser


def render_bitewing_png(person, seed):
    exposure = synthetic.bitewing(person, seed=seed, horizontal=14 * seed - 21, vertical=18 - 10 * seed)
    stream = io.BytesIO()
    Image.fromarray((exposure.image * 255).astype("uint8")).save(stream, "PNG")
    return stream.getvalue()


def override_outcome(page, reason):
    row = page.locator("#tooth-35")
    row.locator("summary").click()
    row.get_by_label("Outcome for FDI 35").select_option("explainable")
    row.get_by_label("Reason for FDI 35").fill(reason)
    row.get_by_role("button", name="Record").click()
    expect(row).to_contain_text(f"holds it explainable: {reason}")


@pytest.mark.slow
def test_workflow_from_upload_to_signed_report(
    page_for, assert_accessible, incident, case, subject, examiner, teammate
):
    person = synthetic.make_person(11)
    uploads.add_file(subject, "2021.png", render_bitewing_png(person, 1), by=examiner, supplier="Harbour Dental")
    uploads.add_file(
        factories.create_subject(incident), "other.png", render_bitewing_png(synthetic.make_person(12), 1), by=examiner
    )
    create_chart(subject, "38 X 37 O-S 36 MO-S 35 O-E 34 V 33 V", examiner)
    examiner_page = page_for(examiner)
    reviewer_page = page_for(teammate)
    for page in (examiner_page, reviewer_page):
        page.goto(case.get_absolute_url())

    upload = {
        "name": "left.png",
        "mimeType": "image/png",
        "buffer": render_bitewing_png(synthetic.treated(person, years=1), 2),
    }
    examiner_page.locator("[name=uploads]").set_input_files(upload)
    expect(examiner_page.locator("#radiographs")).to_contain_text("left.png", timeout=60_000)
    jobs.drain_queues()
    examiner_page.get_by_role("button", name="Search the AM records").click()
    examiner_page.wait_for_url("**/searches/**")
    jobs.drain_queues()

    # Meanwhile the second examiner charts the lower left quadrant by keyboard.
    reviewer_page.get_by_role("link", name="Chart the teeth").click()
    expect(reviewer_page.locator('[data-fdi="18"]')).to_be_focused()
    reviewer_page.locator('[data-fdi="38"]').click()
    reviewer_page.keyboard.type("x os mods vvv")
    assert_accessible(reviewer_page)
    reviewer_page.keyboard.press("Control+s")
    expect(reviewer_page.get_by_text("The chart is saved.")).to_be_visible()
    assert_accessible(reviewer_page)

    candidate = examiner_page.locator("#rank-1")
    expect(candidate).to_contain_text("Lindqvist")
    assert_accessible(examiner_page)
    result_url = examiner_page.url
    candidate.get_by_role("link", name="Light box", exact=True).click()
    expect(examiner_page.locator("[data-account]")).to_contain_text("Aligned by the program")
    expect(examiner_page.locator(".light-box")).not_to_have_attribute("aria-busy", "true")
    examiner_page.get_by_role("button", name="Mark points").click()
    for side in ("pm", "am"):
        examiner_page.locator(f".sheet.{side} .pane").click()
    with examiner_page.expect_response(lambda response: "Pulp" in (response.request.post_data or "")):
        examiner_page.get_by_label("Note on point 1").fill("Pulp horn")
    examiner_page.get_by_role("link", name="Comparison").click()

    examiner_page.get_by_label("Positive identification").check()
    examiner_page.get_by_label("Reasoning").fill("The roots and fillings are hers.")
    examiner_page.get_by_label("Reviewer").select_option("teammate")
    examiner_page.get_by_role("button", name="Preview the report").click()
    expect(examiner_page.get_by_role("alert").first).to_contain_text("FDI 35")
    override_outcome(examiner_page, "A small resin filling, easily missed.")
    assert_accessible(examiner_page)
    assert "status of 400" in page_for.errors.pop()  # Chromium logs the refused preview
    examiner_page.get_by_role("button", name="Preview the report").click()
    examiner_page.get_by_role("button", name="Sign and ask for review").click()
    expect(examiner_page.get_by_text("Waiting for the review of teammate")).to_be_visible()

    assert reviewer_page.request.get(result_url).status == 403
    reviewer_page.get_by_role("link", name="Worklist").click()
    assert_accessible(reviewer_page)
    reviewer_page.locator("#awaiting-review").get_by_role("link").click()
    expect(reviewer_page.get_by_text("You are the reviewer")).to_be_visible()
    assert not re.search("are hers|easily missed|Score", reviewer_page.content())
    override_outcome(reviewer_page, "Resin is invisible without ultraviolet light.")
    assert_accessible(reviewer_page)
    reviewer_page.get_by_label("Positive identification").check()
    reviewer_page.get_by_label("Reasoning").fill("The bone pattern agrees throughout.")
    reviewer_page.get_by_role("button", name="Preview the report").click()
    reviewer_page.get_by_role("button", name="Sign my review").click()
    expect(reviewer_page.get_by_text("The roots and fillings are hers.")).to_be_visible()
    assert_accessible(reviewer_page)

    examiner_page.reload()
    with examiner_page.expect_download() as download:
        examiner_page.get_by_role("link", name="Download the report").click()
    report = extract_pdf_text(download.value.path().read_bytes())
    expected_phrases = [
        "Lindqvist",
        "Positive identification",
        "Pulp horn",
        "ultraviolet",
        "left.png",
        "Harbour Dental",
    ]
    assert [phrase for phrase in expected_phrases if phrase not in report] == []
