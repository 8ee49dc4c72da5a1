"""Navigation, windowing, superimposition, manual alignment and cine playback in the light box."""

import numpy as np
import pytest
from django.urls import reverse
from playwright.sync_api import expect
from scipy.ndimage import gaussian_filter

from matching.models import Analysis, ConcordancePoint, HandAlignment
from tests import factories
from tests.browser.panes import (
    click_image_point,
    drag_mouse,
    open_light_box,
    press_keys,
    read_grey_levels,
    read_pixel_colours,
    to_screen_coordinates,
)

pytestmark = pytest.mark.browser

_noise = gaussian_filter(np.random.default_rng(0).random((240, 400)), 12)
_crop = np.s_[60:180, 100:260]
# The crop spans the full range, so that neither image has its levels set from its content.
AM_IMAGE = ((_noise - _noise[_crop].min()) / np.ptp(_noise[_crop])).clip(0, 1).astype(np.float32)
PM_IMAGE = AM_IMAGE[_crop][:, ::-1]  # mirrored
PM_TO_AM_TRANSFORM = [[-1, 0, 259], [0, 1, 60], [0, 0, 1]]
GREY_LEVEL_TOLERANCE = 4


def are_levels_close(first, second):
    return np.abs(first - second).max() <= GREY_LEVEL_TOLERANCE


@pytest.fixture
def light_box_factory(case, subject, examiner, page_for):
    def open_pair(pm_image=PM_IMAGE, transform=PM_TO_AM_TRANSFORM, **match_fields):
        factories.create_radiograph(case, pm_image[None])
        factories.create_radiograph(subject, AM_IMAGE[None])
        factories.create_search(case, [subject], transform=transform, regions=[[150, 100, 8, 1]], **match_fields)
        return open_light_box(page_for(examiner), reverse("light-box", args=[case.uuid, subject.uuid]))

    return open_pair


@pytest.mark.slow
def test_panes_open_aligned_and_move_together_until_unlinked(light_box_factory, assert_accessible):
    page = light_box_factory(1 - PM_IMAGE, negative=True)
    initial_levels = read_grey_levels(page, "am")
    assert are_levels_close(read_grey_levels(page, "pm"), initial_levels)
    expect(page.locator(".sheet.pm [data-changes]")).to_have_text("mirrored, inverted")
    assert_accessible(page)
    press_keys(page, "u")
    assert are_levels_close(read_grey_levels(page, "pm"), initial_levels[:, ::-1])
    press_keys(page, "u")

    page.mouse.move(*to_screen_coordinates(page, "pm", 60, 50))
    page.mouse.wheel(0, -300)
    drag_mouse(page, (300, 400), (330, 420))
    press_keys(page, "+", "ArrowLeft", "-")
    assert are_levels_close(read_grey_levels(page, "pm"), read_grey_levels(page, "am"))
    assert not are_levels_close(read_grey_levels(page, "am"), initial_levels)

    press_keys(page, "f", "l")
    drag_mouse(page, (300, 400), (380, 400))
    assert are_levels_close(read_grey_levels(page, "am"), initial_levels)
    assert are_levels_close(read_grey_levels(page, "pm")[:, 1:], initial_levels[:, :-1])

    press_keys(page, "0", "r")
    assert are_levels_close(read_grey_levels(page, "am"), np.rot90(initial_levels, -1))
    press_keys(page, "Shift+R", "h")
    assert are_levels_close(read_grey_levels(page, "pm"), initial_levels[:, ::-1])
    expect(page.locator(".sheet.am [data-changes]")).to_have_text("mirrored")
    press_keys(page, "0", "9", "i")
    assert are_levels_close(read_grey_levels(page, "am"), 255 - initial_levels)
    assert are_levels_close(read_grey_levels(page, "pm"), initial_levels)

    press_keys(page, "Shift+F")
    assert to_screen_coordinates(page, "am", 0, 0)[0] > page.locator(".sheet.am .pane").bounding_box()["x"]
    press_keys(page, "?")
    expect(page.get_by_role("dialog")).to_contain_text("Shift+BBBrightness")


@pytest.mark.slow
def test_windowing_uses_16_bit_samples(light_box_factory, monkeypatch):
    monkeypatch.setattr("matching.readers.images.tones.is_well_exposed", lambda *levels: True)
    page = light_box_factory(0.5 + PM_IMAGE / 250)  # the whole range spans one 8-bit grey level
    assert np.ptp(read_grey_levels(page, "pm")) <= 1

    press_keys(page, "8", "a")

    pm_levels = read_grey_levels(page, "pm")
    am_levels = read_grey_levels(page, "am")
    assert np.corrcoef(pm_levels.ravel(), am_levels.ravel())[0, 1] > 0.99
    assert len(np.unique(pm_levels)) > 10
    press_keys(page, "9", "b", "b")
    assert read_grey_levels(page, "am").mean() > am_levels.mean() + 5
    press_keys(page, "c", "c")
    assert read_grey_levels(page, "am").std() > 1.2 * am_levels.std()
    press_keys(page, "0")
    drag_mouse(page, (800, 400), (800, 300), button="right")
    assert read_grey_levels(page, "am").mean() > am_levels.mean() + 20


@pytest.mark.slow
def test_superimposition_modes_and_layer_toggles(light_box_factory):
    page = light_box_factory(np.ones_like(PM_IMAGE))
    press_keys(page, "2", "[", "[", "[", "[", "[")
    am_levels = read_grey_levels(page, "am")

    press_keys(page, "]", "]", "]", "]", "]")
    assert are_levels_close(read_grey_levels(page, "am"), (am_levels + 255) / 2)

    press_keys(page, "4")
    assert are_levels_close(read_grey_levels(page, "am"), np.where([True, True, False, False], 255, am_levels))
    box = page.locator(".sheet.am .pane").bounding_box()
    drag_mouse(page, (box["x"] + box["width"] / 2, 400), (box["x"] + box["width"] / 2 + 80, 400))
    assert are_levels_close(read_grey_levels(page, "am"), np.where([True, True, True, False], 255, am_levels))

    page.get_by_role("button", name="Flicker", exact=True).click()
    expect(page.locator(".stage")).to_have_attribute("data-showing", "pm")
    press_keys(page, "Space")
    paused_levels = read_grey_levels(page, "am")
    press_keys(page, "Space")
    assert are_levels_close(paused_levels + read_grey_levels(page, "am"), am_levels + 255)

    press_keys(page, "5")
    red, _, blue = read_pixel_colours(page, "am").T
    assert are_levels_close(red, 255)
    assert are_levels_close(blue, am_levels.ravel())

    for key, layer in ("o", ".found .overlay-teeth"), ("w", ".found .overlay-work"), ("n", ".overlay-numbers"):
        expect(page.locator(f".layers.am {layer}")).to_be_hidden()
        press_keys(page, key)
        expect(page.locator(f".layers.am {layer}")).to_be_visible()
    press_keys(page, "g")
    expect(page.locator(".overlay-regions")).to_be_visible()
    press_keys(page, "n")
    open_light_box(page, page.url)
    expect(page.locator(".layers.am .found .overlay-teeth")).to_be_visible()
    expect(page.locator(".layers.am .overlay-numbers")).to_be_hidden()


@pytest.mark.slow
def test_manual_alignment_and_concordance_points_are_saved(light_box_factory):
    page = light_box_factory(transform=np.eye(3).tolist())
    assert not are_levels_close(read_grey_levels(page, "pm"), read_grey_levels(page, "am"))

    press_keys(page, "Shift+F", "t")
    click_image_point(page, "pm", 5, 5)
    press_keys(page, "Backspace")
    for x, y in (20, 20), (140, 30), (70, 100):
        click_image_point(page, "pm", x, y)
        click_image_point(page, "am", 259 - x, 60 + y)
    page.get_by_role("button", name="Apply the pairs").click()
    expect(page.locator("[data-account]")).to_contain_text("by hand by examiner, from 3 pairs")
    np.testing.assert_allclose(HandAlignment.objects.get().transform, PM_TO_AM_TRANSFORM, atol=1.5)
    assert are_levels_close(read_grey_levels(page, "pm") / 2, read_grey_levels(page, "am") / 2)

    press_keys(page, "2", "p")
    click_image_point(page, "am", 200, 100)
    click_image_point(page, "pm", 59, 40)
    expect(page.get_by_label("Note on point 1")).to_be_focused()
    page.keyboard.type("Pulp horn 1")
    press_keys(page, "Enter")
    expect(page.get_by_text("Saved")).to_be_visible()
    for side in "pm", "am":  # add a second point by keyboard
        page.locator(f".sheet.{side} .pane").press("Enter")
    expect(page.locator(".pin-own:visible")).to_have_count(4)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove point 2").click()
    expect(page.locator(".pin-own:visible")).to_have_count(2)

    point = ConcordancePoint.objects.get()
    assert point.note == "Pulp horn 1"
    np.testing.assert_allclose([point.pm_x, point.pm_y, point.am_x, point.am_y], [59, 40, 200, 100], atol=0.6)
    open_light_box(page, page.url).get_by_role("button", name="Show point 1").click()
    box = page.locator(".sheet.am .pane").bounding_box()
    assert to_screen_coordinates(page, "am", 200, 100)[0] == pytest.approx(box["x"] + box["width"] / 2, abs=3)
    page.get_by_role("button", name="Discard my alignment").click()
    expect(page.locator("[data-account]")).to_contain_text("by the program")


@pytest.mark.slow
def test_cine_runs_open_on_best_frames_and_play_in_sync(case, subject, viewer, page_for, assert_accessible):
    run = np.ones((6, 64, 64), np.float32) * np.arange(6)[:, None, None] * 50 / 255
    for owner in case, subject:
        factories.create_radiograph(owner, run, modality="angiography")
    Analysis.objects.update(centrelines={"1": [[[5, 5], [50, 40]]], "4": [[[9, 9], [30, 50]]]})
    search = factories.create_search(case, [subject], pm_frame=1, am_frame=4)
    page = open_light_box(page_for(viewer), reverse("light-box", args=[case.uuid, subject.uuid]))

    def read_frame_indices():
        return [read_grey_levels(page, side)[0, 0] // 50 for side in ("pm", "am")]

    assert read_frame_indices() == [1, 4]
    press_keys(page, "o")
    expect(page.locator(".overlay-vessels:visible")).to_have_count(2)
    press_keys(page, ".", ".")
    assert read_frame_indices() == [3, 0]
    expect(page.locator(".overlay-vessels:visible")).to_have_count(0)
    page.get_by_label("AM frame").fill("5")
    press_keys(page, ",")
    assert read_frame_indices() == [2, 4]
    press_keys(page, "m")
    assert read_frame_indices() == [1, 4]

    page.goto(search.get_absolute_url())
    player = page.locator("cine-player")
    expect(player.locator(".overlay-vessels")).to_have_count(2)
    player.get_by_role("button", name="Play").click()
    expect(player.locator("canvas")).to_have_count(2)
    player.get_by_role("button", name="Best-matching frames").click()
    expect(player.locator(".transport .num")).to_have_text(["2 / 6", "5 / 6"])
    read_first_pixels_script = (
        "canvases => canvases.map((canvas) => canvas.getContext('2d').getImageData(0, 0, 1, 1).data[0])"
    )
    assert player.locator("canvas").evaluate_all(read_first_pixels_script) == [50, 200]
    assert_accessible(page)
