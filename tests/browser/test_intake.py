"""Uploading files, splitting scanned sheets and importing a directory."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Radiograph, Subject
from matching.services.core import jobs
from matching.services.intake import uploads
from tests import factories
from tests.sample_files import create_cine_run, create_film, create_sheet, encode_dicom, encode_image, write_files

pytestmark = pytest.mark.browser

DROP_FILE_SCRIPT = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.querySelector(".drop-zone").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.mark.slow
def test_upload_accepts_file_chooser_drop_and_directory(page_for, examiner, subject, tmp_path, assert_accessible):
    sheet, _ = create_sheet([create_film(0), create_film(1)], 255)
    chosen_files = {"sheet.png": encode_image(sheet), 'cut "short".jpg': b"\xff\xd8\xff"}
    frame_files = {f"lca/{index}.png": encode_image(frame) for index, frame in enumerate(create_cine_run())}
    write_files(tmp_path, chosen_files | frame_files)
    page = page_for(examiner)
    page.goto(subject.get_absolute_url())
    upload_list = page.get_by_role("list", name="Uploads")

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").press("Enter")
    chooser.value.set_files([tmp_path / name for name in chosen_files])
    expect(upload_list).to_contain_text("Added as 2 radiographs")
    expect(upload_list).to_contain_text("Damaged")
    page.reload()
    failure_list = page.get_by_role("list", name="Not added")
    expect(failure_list).to_contain_text('cut "short".jpg: ')
    failure_list.get_by_role("button", name="Dismiss").click()
    expect(failure_list).to_be_empty()

    page.evaluate(DROP_FILE_SCRIPT, ["IM1", list(encode_dicom(create_film(2), PatientName="Berg^Ola"))])
    expect(page.get_by_text("Is this the same person?")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Yes, it is").click()
    expect(page.locator("article.film")).to_have_count(3)

    page.get_by_label("Type").select_option("angiography")
    page.locator("input[name=tree]").set_input_files(tmp_path / "lca")
    expect(page.locator("article.film")).to_have_count(4)
    assert Radiograph.objects.last().frame_count == 5

    page.get_by_role("button", name="Confirm side").first.click()
    expect(page.get_by_role("button", name="Unconfirm side")).to_have_count(1)
    page.get_by_role("button", name="Flip left to right").first.press("Enter")
    expect(page.get_by_role("button", name="Unconfirm side")).to_have_count(0)
    assert Radiograph.objects.first().mirrored


@pytest.mark.slow
def test_sheet_split_is_edited_by_mouse_and_keyboard(page_for, examiner, subject, assert_accessible):
    sheet, _ = create_sheet([create_film(index) for index in range(3)], 255, columns=2)
    [result] = uploads.add_file(subject, "sheet.png", encode_image(sheet), by=examiner)
    page = page_for(examiner)
    page.goto(subject.get_absolute_url())
    page.get_by_role("link", name="Check the split").click()
    page.get_by_role("button", name="Film 3", exact=True).press("Delete")
    page.get_by_role("button", name="Film 2, top left corner").press("ArrowRight")
    box = page.locator(".sheet-page image").bounding_box()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + 0.6 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 0.8 * box["height"], steps=2)
    page.mouse.up()
    assert_accessible(page)
    page.get_by_role("button", name="Save the split").click()
    page.wait_for_url(f"**{subject.get_absolute_url()}")

    unchanged, narrowed, drawn = Radiograph.objects.active()
    original_height, original_width = create_film(1).shape
    assert unchanged == result.radiographs[0]
    assert narrowed.size == (original_width - 1, original_height)
    assert drawn.width == pytest.approx(0.2 * sheet.shape[1], abs=2)


@pytest.mark.slow
def test_admin_imports_directory_with_manifest(page_for, administrator, subject, tmp_path, assert_accessible):
    factories.create_radiograph(subject)
    write_files(tmp_path, {"all/A1/1.png": encode_image(create_film()), "all/A2/x/notes.txt": b"36 MOD"})
    write_files(tmp_path, {"people.csv": b"Ref;Surname;Born;Shoe size\nA1;Ek;03/04/1985;38"})
    page = page_for(administrator)

    def delay_script(route):
        """Simulate a slow connection, on which the directory is chosen as soon as the form is displayed."""
        page.wait_for_timeout(1000)
        route.continue_()

    page.route("**/intake/import*.js", delay_script)
    page.goto(reverse("admin:matching_subject_changelist"))
    page.get_by_role("link", name="Bulk import").click()
    page.get_by_label("Or a folder of everyone").set_input_files(tmp_path / "all")
    page.get_by_label("Manifest").set_input_files(tmp_path / "people.csv")
    page.get_by_role("button", name="Send and preview").click()
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    assert_accessible(page)
    page.get_by_label("03/04/1985 means").select_option("month-first")
    page.get_by_role("button", name="Preview again").click()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    jobs.run_next_job()
    expect(page.get_by_text("x/notes.txt")).to_be_visible()
    assert str(Subject.objects.get(family_name="Ek").birth_date) == "1985-03-04"
    for url in (
        reverse("admin:matching_subject_changelist"),
        reverse("admin:matching_subject_change", args=[subject.pk]),
    ):
        page.goto(url)
        assert_accessible(page)
