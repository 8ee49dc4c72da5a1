"""Searching cine runs, from upload to the result page."""

import re

import pytest
from playwright.sync_api import expect

from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Method
from matching.lab.synthetic.angiograms import cine_run
from matching.models import Radiograph
from matching.reports.angiography_figures import load_angiography_figures
from matching.services.analysis import reorientation
from matching.services.core import jobs
from matching.services.intake import uploads
from matching.services.search import search_requests
from tests import factories
from tests.sample_files import convert_to_uint8, encode_dicom, write_files

pytestmark = pytest.mark.browser

XA_SOP_CLASS_UID = "1.2.840.10008.5.1.4.1.1.12.1"


@pytest.mark.slow
def test_loose_turned_frames_match_dicom_run_of_same_subject(incident, case, examiner, page_for, tmp_path):
    subjects = [factories.create_subject(incident) for _ in range(3)]
    for person_index, subject in enumerate(subjects):
        run = encode_dicom(
            convert_to_uint8(cine_run(person_index, count=5)), Modality="XA", SOPClassUID=XA_SOP_CLASS_UID
        )
        uploads.add_file(subject, "IM0001", run, by=examiner)
    frames = convert_to_uint8(Orientation(turns=1).apply(cine_run(1, visit=1, count=5)))
    tags = {"Modality": "XA", "SOPClassUID": XA_SOP_CLASS_UID, "SeriesInstanceUID": "2.25.1"}
    frame_files = {
        f"IM{index}": encode_dicom(frame, InstanceNumber=index, **tags) for index, frame in enumerate(frames)
    }
    write_files(tmp_path / "frames", frame_files)
    page = page_for(examiner)
    page.goto(case.get_absolute_url())
    page.locator("input[name=uploads]").set_input_files([tmp_path / "frames" / name for name in frame_files])
    expect(page.locator("article.film")).to_have_count(1)
    jobs.drain_queues()
    page.reload()
    panel = page.locator("#radiographs")
    expect(panel).to_contain_text("Left coronary artery")
    expect(panel).to_contain_text("5 frames")
    assert not re.search(r"\b(?<!-)teeth|confirm side", panel.inner_html(), re.IGNORECASE)  # not class names

    fused_search = search_requests.request_search(case, by=examiner, method=Method.FUSED)
    paper_search = search_requests.request_search(case, by=examiner, method=Method.PAPER)
    jobs.drain_queues()
    fused_search.refresh_from_db()
    assert fused_search.verdict == "credible"
    assert fused_search.candidates.get(rank=1).subject == subjects[1]

    page.goto(fused_search.get_absolute_url())
    expect(page.get_by_text("never on postmortem images")).to_be_visible()
    figures = load_angiography_figures()
    expect(page.get_by_text(f"first in {figures.first_count} of {figures.search_count} searches")).to_be_visible()
    page.get_by_text("What this pair contributes").first.click()
    expect(page.get_by_text("Branches across the heartbeat").first).to_be_visible()
    expect(page.locator(".overlay-vessels:visible").first).to_be_visible()
    page.goto(paper_search.get_absolute_url())
    expect(page.get_by_text("99.86%")).to_contain_text("whole run held out")
    assert paper_search.candidates.count() == 3

    radiograph = Radiograph.objects.get(exhibit__case=case)
    reorientation.orient_upright(radiograph, by=examiner, version=radiograph.version)
    assert radiograph.orientation == Orientation(turns=3)
