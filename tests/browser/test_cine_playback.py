"""Two cine runs of different lengths and heart rates in the light box."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.lab.synthetic.angiograms import cine_run
from matching.models import ConcordancePoint
from tests import factories
from tests.browser.panes import click_image_point, open_light_box

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_runs_keep_their_cardiac_phase_and_points_keep_their_frames(case, subject, examiner, page_for):
    # The same 1.8 beats at 10 and at 20 frames a beat. The PM run ends after 1.5 beats.
    factories.create_radiograph(case, cine_run(1, count=19, side=128)[:16], modality="angiography")
    factories.create_radiograph(subject, cine_run(1, count=37, side=128), modality="angiography")
    factories.create_search(case, [subject], pm_frame=8, am_frame=16)
    page = open_light_box(page_for(examiner), reverse("light-box", args=[case.uuid, subject.uuid]))
    frame_labels = page.locator(".transport .num")

    def step_forward(step_count):
        script = "(button, count) => { for (let step = 0; step < count; step++) button.click(); }"
        page.get_by_role("button", name="Next frame").evaluate(script, step_count)

    expect(frame_labels).to_have_text(["9 / 16", "17 / 37"])
    step_forward(4)
    expect(frame_labels).to_have_text(["11 / 16", "21 / 37"])
    step_forward(14)  # PM index 17 does not exist, so the same phase of the previous beat is shown
    expect(frame_labels).to_have_text(["8 / 16", "35 / 37"])
    step_forward(19)  # completes one loop of the longer run
    expect(frame_labels).to_have_text(["9 / 16", "17 / 37"])

    page.get_by_role("button", name="Mark points").click()
    click_image_point(page, "pm", 60, 60)
    step_forward(4)
    expect(frame_labels).to_have_text(["11 / 16", "21 / 37"])
    click_image_point(page, "am", 62, 61)
    expect(page.locator("#points li")).to_have_count(1)
    point = ConcordancePoint.objects.get()
    assert (point.pm_frame, point.am_frame) == (8, 20)
