"""The mount, photographs, the ruler, warping, inversion and figure export."""

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from matching.models import Event, EventAction
from matching.services.storage import pixel_data
from tests import factories
from tests.browser.panes import click_image_point, open_light_box, press_keys, read_pixel_colours

pytestmark = pytest.mark.browser

PHOTOGRAPH_COLOUR = (200, 70, 70)
STRETCHING_TRANSFORM = [[1.2, 0, -16], [0, 1, 0], [0, 0, 1]]


def create_photograph(owner):
    planes = np.broadcast_to(np.uint8(PHOTOGRAPH_COLOUR)[:, None, None], (3, 120, 160))
    photograph = factories.create_radiograph(owner, analysed=False, is_photograph=True, caption="Occlusal view")
    photograph.pixels = pixel_data.store_frames(planes)["pixels"]
    photograph.save()
    return photograph


@pytest.mark.slow
def test_examiner_measures_aligns_and_exports(case, subject, examiner, page_for, assert_accessible):
    factories.create_radiograph(case, spacing_mm=0.1)
    factories.create_radiograph(subject)
    factories.create_search(case, [subject], transform=STRETCHING_TRANSFORM)
    factories.create_radiograph(case, teeth=factories.build_dentition((14, 15, 16), ()))
    create_photograph(case)
    page = page_for(examiner)

    page.goto(case.get_absolute_url())
    mount = page.get_by_role("navigation", name="Full-mouth mount")
    upper_right, lower_left = (link.bounding_box() for link in mount.get_by_role("link").all())
    assert upper_right["x"] < lower_left["x"]
    assert upper_right["y"] < lower_left["y"]
    page.get_by_role("button", name="light and the dark theme").click()
    assert_accessible(page)
    page.get_by_role("article", name="Occlusal view").get_by_role("img").click()
    expect(page.locator(".light-box")).to_have_attribute("aria-busy", "false")
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    np.testing.assert_allclose(read_pixel_colours(page, "pm", [(0, 0)])[0], PHOTOGRAPH_COLOUR, atol=3)
    press_keys(page, "i")
    np.testing.assert_allclose(255 - read_pixel_colours(page, "pm", [(0, 0)])[0], PHOTOGRAPH_COLOUR, atol=3)

    pair_url = reverse("light-box", args=[case.uuid, subject.uuid])
    open_light_box(page, pair_url)
    changes = page.locator(".sheet.pm [data-changes]")
    expect(changes).to_have_text("stretched 20%")
    expect(page.locator("[data-account]")).to_contain_text("stretched 20%")
    press_keys(page, "o", "n", "s")
    click_image_point(page, "pm", 50, 40)
    click_image_point(page, "pm", 80, 80)
    expect(page.locator(".layers.pm .ruler")).to_have_text("5.0 mm")
    assert_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save figure").click()
    figure = np.asarray(Image.open(download.value.path()).convert("RGB"), int)
    assert (figure[..., 0] - figure[..., 2] > 200).any()  # the orange of the PM outlines
    assert Event.objects.filter(action=EventAction.EXPORTED, case=case.uuid).count() == 2
    page.get_by_role("button", name="Unwarped").click()
    expect(changes).to_have_text("")

    page.locator(".sheet.pm .pane").focus()
    press_keys(page, "8", "i", "t")
    for x, y in (30, 30), (120, 90):
        click_image_point(page, "pm", x, y)
        click_image_point(page, "am", x, y)
    page.get_by_role("button", name="Apply the pairs").click()
    expect(page.locator("[data-account]")).to_contain_text("not warped")
    open_light_box(page, pair_url)
    expect(changes).to_have_text("inverted")

    page.get_by_role("link", name="the PM", exact=True).click()
    expect(page.locator(".light-box")).to_have_attribute("aria-busy", "false")
    page.get_by_role("button", name="Correct outlines").click()
    outline_list = page.locator("[data-shapes]")
    outline_list.select_option(index=0)
    page.locator("[data-number]").press("Backspace")
    expect(outline_list.get_by_role("option")).to_have_count(4)
