"""A browser test of uploading a CT, viewing it and moving its arch."""

import numpy as np
import pytest
from playwright.sync_api import expect

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.types.volume import JawModel, Volume
from matching.models import CtScan
from tests import ct_files, sample_files
from tests.stub_scans import run_scan_jobs, stub_engine

pytestmark = pytest.mark.browser

GET_HALF_BRIGHTNESSES = """canvas => [0, canvas.width / 2].map(left => {
    const { data } = canvas.getContext("2d").getImageData(left, 0, canvas.width / 2, canvas.height);
    return data.filter((level, index) => index % 4 === 0 && level > 110).length;
})"""
LOCATE_ARCH_POINT = """async ([points, position]) => {
    const { ArchCurve } = await import("/static/js/scans/arch-curve.js");
    return new ArchCurve(points).locate(position).point;
}"""


def create_volume_with_left_molar():
    """Return a volume whose columns run towards the patient's right, so that ignoring its directions mirrors it."""
    voxels = np.zeros((16, 24, 24), np.int16)
    voxels[6:11, 9:14, 3:7] = 2500
    return Volume(voxels, (4, 4, 4), (46, -20, 30), ((-1, 0, 0), (0, 1, 0), (0, 0, -1)))


def drag_point(page, number, shift_px):
    handle = page.get_by_role("button", name=f"Arch point {number}")
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + shift_px, box["y"] + box["height"] / 2)
    page.mouse.up()


def get_stored_arch():
    return JawModel.from_json(CtScan.objects.get().jaw_model).arches[0]


def test_examiners_view_a_scan_and_move_its_arch(
    page_for, case, examiner, teammate, monkeypatch, tmp_path, assert_accessible
):
    stub_engine(monkeypatch)
    sample_files.write_files(tmp_path, ct_files.encode_series(create_volume_with_left_molar()))
    page = page_for(examiner)
    page.goto(case.get_absolute_url())
    page.locator("input[name=tree]").set_input_files(tmp_path / "ct")
    expect(page.get_by_role("progressbar", name="Reading the CT")).to_be_visible()
    run_scan_jobs()
    page.get_by_role("link", name="View the CT").click()
    expect(page.get_by_role("button", name="Arch point 1")).to_be_visible()
    expect(page.locator("[data-viewer]")).to_have_attribute("aria-busy", "false")
    for name in ("Axial slice", "The teeth from below", "A curved slice"):
        right_count, left_count = page.get_by_role("img", name=name).evaluate(GET_HALF_BRIGHTNESSES)
        assert (right_count, left_count > 0) == (0, True), name
    assert_accessible(page)

    other_page = page_for(teammate)
    other_page.goto(page.url)
    drag_point(other_page, 1, -20)
    drag_point(page, 7, 20)
    page.get_by_role("button", name="Save the arch").dblclick()
    expect(page.get_by_text("Moved by examiner")).to_be_visible()
    arch = get_stored_arch()
    assert arch.control_points[6][0] > 33
    drawn_point = page.evaluate(LOCATE_ARCH_POINT, [[list(point) for point in arch.control_points], 50])
    assert drawn_point[:2] == pytest.approx(ArchCurve(arch).get_points(50), abs=0.05)

    other_page.get_by_role("button", name="Save the arch").click()
    expect(other_page.get_by_text("someone else moved this arch")).to_be_visible()
    assert get_stored_arch() == arch
    other_page.get_by_role("button", name="Save the arch").click()
    expect(other_page.get_by_text("Moved by teammate")).to_be_visible()
    assert get_stored_arch().control_points[0][0] < -33
