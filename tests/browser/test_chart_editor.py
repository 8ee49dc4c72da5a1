"""The odontogram editor."""

import pytest
from django.urls import reverse
from fpdf import FPDF
from playwright.sync_api import expect

from matching.services.records import charts
from matching.services.storage import blob_store
from tests import factories
from tests.casework import create_chart

pytestmark = pytest.mark.browser


def save_chart(page, owner):
    """Submit the editor, and return the stored findings as text by FDI number."""
    page.get_by_role("button", name="Save chart").click()
    expect(page.get_by_text("The chart is saved.")).to_be_visible()
    return {tooth: str(finding) for tooth, finding in charts.get_latest_findings(owner).items()}


@pytest.mark.slow
def test_keyboard_and_pointer_edit_findings(page_for, assert_accessible, subject, examiner):
    page = page_for(examiner)
    page.goto(reverse("am-chart", args=[subject.uuid]))
    expect(page.locator('[data-fdi="18"]')).to_be_focused()
    page.keyboard.type("vjcr mosxp ubo b/")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("x")
    page.keyboard.press("Control+z")
    page.locator('[data-fdi="36"]').click()
    page.locator('[data-fdi="36"] [data-surface="M"]').click()
    page.get_by_role("button", name="amalgam").click()
    page.get_by_role("button", name="Universal").click()
    expect(page.locator('[data-fdi="36"] title')).to_contain_text("Universal 19")
    assert_accessible(page)
    assert save_chart(page, subject) == {
        18: "sound",
        17: "restored, crown, root filling",
        16: "missing antemortem, pontic",
        15: "unerupted",
        55: "restored O",
        36: "restored M, amalgam",
    }


@pytest.mark.slow
def test_confirmed_proposal_is_saved_and_searchable(page_for, assert_accessible, case, subject, examiner):
    factories.create_radiograph(case)
    create_chart(subject, "37 V 36 MO 35 V", examiner)
    page = page_for(examiner)
    page.goto(reverse("pm-chart", args=[case.uuid]))
    page.get_by_role("button", name="Propose from radiographs").click()
    expect(page.get_by_text("Left and right are not confirmed")).to_be_visible()
    expect(page.locator('[data-fdi="35"]')).to_be_focused()
    page.locator('[data-fdi="37"]').click()
    page.keyboard.type(" mo")
    assert_accessible(page)
    assert save_chart(page, case) == {37: "sound", 36: "restored MO", 35: "sound (proposed)"}

    for link_name in ("Search by chart", "Compare with…", "WinID and NCIC codes"):
        page.goto(case.get_absolute_url())
        page.get_by_role("link", name=link_name).click()
        expect(page.locator("main")).to_contain_text("19MO" if "codes" in link_name else "Lindqvist")
        assert_accessible(page)


@pytest.mark.slow
def test_parsed_codes_do_not_overwrite_later_edit(page_for, subject, examiner):
    page = page_for(examiner)
    page.goto(reverse("am-chart", args=[subject.uuid]))
    page.locator("[name=codes]").fill("3 O I DO")
    page.get_by_label("They are written in").select_option("Universal")
    page.get_by_role("button", name="Save chart").click()
    expect(page.get_by_text("could be part of its code")).to_be_visible()
    page.locator("[name=codes]").fill("3 O\nI DO")
    page.get_by_role("button", name="Read codes").click()
    expect(page.locator("[name=codes]")).to_have_value("")
    page.locator('[data-fdi="16"]').click()
    page.keyboard.type("m")
    page.locator("[name=codes]").fill("L O")
    assert save_chart(page, subject) == {16: "restored MO", 64: "restored OD", 74: "restored O"}


@pytest.mark.slow
def test_whole_mouth_is_charted_with_commands(page_for, assert_accessible, case, examiner):
    page = page_for(examiner)
    page.goto(reverse("pm-chart", args=[case.uuid]))
    expect(page.locator('[data-fdi="18"]')).to_be_focused()
    expect(page.locator('[data-fdi="55"]')).to_be_hidden()
    page.locator('[data-fdi="36"] .number').click()
    page.locator('[data-fdi="36"]').press_sequentially("mos+fe")
    page.get_by_role("button", name="caries").click()
    page.get_by_label("Note on this tooth").fill("Distal <overhang>")
    page.locator('[data-fdi="13"] .number').click()
    page.get_by_role("button", name="implant").click()
    page.get_by_label("Make of this implant").fill("Acme")
    page.get_by_role("button", name="Lower edentulous").click()
    page.get_by_role("button", name="Undo").click()
    page.get_by_role("button", name="Upper edentulous").click()
    expect(page.locator("#uncharted-count")).to_have_text("15 not charted")
    page.get_by_role("button", name="Rest sound").dblclick()
    page.get_by_label("Upper denture", exact=True).select_option("overdenture")
    page.get_by_label("Mandibular tori").check()
    assert_accessible(page)
    edited_labels = page.locator(".tooth :is(title, .code)").all_text_contents()[:64]

    findings = save_chart(page, case)

    assert findings[36] == "restored MO amalgam + F resin, caries"
    assert findings[13] == "missing antemortem, implant (Acme)"
    assert (findings[18], findings[48], len(findings)) == ("missing antemortem", "sound", 32)
    assert page.locator(".tooth :is(title, .code)").all_text_contents() == edited_labels
    expect(page.locator("#charts dl")).to_contain_text("note: Distal <overhang>")
    expect(page.locator("#charts dl")).to_contain_text("mandibular tori")


@pytest.mark.slow
def test_history_is_transcribed_beside_the_ledger(page_for, assert_accessible, subject, examiner):
    pdf = FPDF()
    pdf.set_font("helvetica")
    for text in ("Ledger of Dr Berg", "3/14/2019  #30 MO amalgam"):
        pdf.add_page()
        pdf.cell(text=text)
    digest = blob_store.ORIGINALS.put(bytes(pdf.output()))
    subject.exhibits.create(sha256=digest, size=1, name="ledger.pdf", kind="document")
    page = page_for(examiner)
    page.goto(subject.get_absolute_url())
    page.get_by_role("link", name="Add a treatment history").click()
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_alt_text("Page 2 of ledger.pdf")).to_be_visible()
    page.get_by_label("Treatments, one a line").fill("2019-03-14 #30 MO amalgam\n2020 #K extraction")
    expect(page.locator("#history-preview")).to_contain_text("Say how the teeth are numbered")
    page.reload()
    expect(page.get_by_text("Unsaved text restored.")).to_be_visible()
    page.get_by_label("Its teeth are numbered in").select_option("Universal")
    expect(page.locator("#history-preview dl")).to_contain_text("FDI 46: MO amalgam")
    assert not subject.charts.exists()
    assert_accessible(page)

    page.get_by_role("button", name="Save history").dblclick()

    expect(page.locator("#charts")).to_contain_text("the treatment history to 2020")
    assert set(subject.charts.get().findings) == {46, 75}
