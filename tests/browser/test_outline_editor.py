"""Correcting tooth and restoration outlines in the light box."""

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Radiograph
from matching.services.analysis import analyzer
from matching.services.core import jobs
from tests import factories, synthetic_films
from tests.browser.panes import click_image_point, drag_mouse, open_light_box, press_keys, to_screen_coordinates

pytestmark = pytest.mark.browser


@pytest.fixture
def radiograph(case, examiner):
    """A radiograph with rectangular outlines of teeth 35 to 37, and a restoration on 36."""
    synthetic_films.upload_film(case, synthetic_films.render_film(0))
    jobs.drain_queues()
    analyzer.store_correction(Radiograph.objects.get().analysis, factories.build_dentition(), by=examiner)
    return Radiograph.objects.get()


def drag_image_points(page, *points):
    drag_mouse(page, *(to_screen_coordinates(page, "pm", *point) for point in points))


def get_bounding_box(shape):
    return [*shape.outline.min(axis=0), *shape.outline.max(axis=0)]


@pytest.mark.slow
def test_outline_edits_support_undo_and_are_saved(radiograph, examiner, page_for, assert_accessible):
    page = open_light_box(page_for(examiner), reverse("radiograph", args=[radiograph.uuid]))
    shape_options = page.get_by_role("listbox").locator("option")
    press_keys(page, "e")
    assert_accessible(page)

    click_image_point(page, "pm", 30, 60)
    drag_image_points(page, (30, 60), (30, 90))  # translate tooth 35 down by 30 px
    drag_image_points(page, (30, 130), (30, 150))  # deform its lower edge by a further 20 px
    press_keys(page, "F2")
    expect(page.locator("[data-number]")).to_be_focused()
    page.locator("[data-number]").select_option("34")

    click_image_point(page, "pm", 80, 80)
    press_keys(page, "Delete")
    expect(shape_options).to_have_text(["Tooth 34", "Tooth 37"])
    press_keys(page, "Control+z")
    expect(shape_options).to_have_text(["Tooth 34", "Tooth 36", "Tooth 37", "Restoration on tooth 36"])
    click_image_point(page, "pm", 80, 32)
    drag_image_points(page, (80, 32), (130, 32))
    expect(shape_options.last).to_have_text("Restoration on tooth 37")
    type_control = page.get_by_label("Type of dental work")
    type_control.select_option(label="Pontic")
    expect(shape_options.last).to_have_text("Pontic")
    type_control.select_option(label="Crown")
    expect(shape_options.last).to_have_text("Crown on tooth 37")
    page.get_by_role("listbox").focus()
    press_keys(page, "Control+z", "Control+Shift+z")
    page.get_by_role("listbox").select_option(label="Tooth 36")
    page.get_by_role("button", name="Delete").click()

    press_keys(page, "t")
    for corner in (200, 20), (260, 20), (300, 300):
        click_image_point(page, "pm", *corner)
    press_keys(page, "Control+z")
    for corner in (260, 120), (200, 120), (200, 20):
        click_image_point(page, "pm", *corner)
    press_keys(page, "Alt+ArrowRight", "d")
    drag_image_points(page, (215, 30), (245, 30), (245, 60), (215, 60))
    type_control.select_option(label="Implant")
    with page.expect_navigation():
        press_keys(page, "Control+s")

    expect(page.get_by_text("The outlines are saved")).to_be_visible()
    dentition = Radiograph.objects.get().analysis.dentition
    assert [tooth.fdi for tooth in dentition.teeth] == [34, 37, None]
    assert [(region.tooth, region.kind) for region in dentition.restorations] == [(1, "crown"), (None, "implant")]
    expected_boxes = [
        [10, 50, 50, 150],
        [110, 20, 150, 100],
        [201, 20, 261, 120],
        [120, 25, 140, 40],
        [215, 30, 245, 60],
    ]
    np.testing.assert_allclose(
        [get_bounding_box(shape) for shape in dentition.teeth + dentition.restorations], expected_boxes, atol=1
    )


@pytest.mark.slow
def test_concurrent_correction_is_rejected_without_losing_edits(radiograph, examiner, teammate, page_for):
    page = open_light_box(page_for(examiner), reverse("radiograph", args=[radiograph.uuid]))
    press_keys(page, "e")
    click_image_point(page, "pm", 30, 60)
    press_keys(page, "Delete")
    concurrent_analysis = analyzer.store_correction(
        radiograph.analysis, factories.build_dentition([45], []), by=teammate
    )

    page.get_by_role("button", name="Save", exact=True).click()

    expect(page.locator("#notices")).to_contain_text("were not saved")
    expect(page.locator(".edited polygon")).to_have_count(3)
    assert Radiograph.objects.get().analysis == concurrent_analysis
    assert "409" in page_for.errors.pop()
