"""Helpers that drive the light box and read the pixels of its canvases."""

import numpy as np
from playwright.sync_api import expect

READ_PIXELS_SCRIPT = """async ([side, points]) => {
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  const canvas = document.querySelector(`.sheet.${side} canvas`);
  const readPixel = ([x, y]) =>
    canvas.getContext("2d").getImageData(canvas.width / 2 + x, canvas.height / 2 + y, 1, 1);
  return points.map((point) => [...readPixel(point).data.slice(0, 3)]);
}"""
TO_SCREEN_SCRIPT = """async ([side, x, y]) => {
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  const point = new DOMPoint(x, y).matrixTransform(document.querySelector(`.layers.${side}`).getScreenCTM());
  return [point.x, point.y];
}"""
SAMPLE_GRID = [(x, y) for y in (-120, -40, 40, 120) for x in (-120, -40, 40, 120)]


def open_light_box(page, url):
    page.goto(url)
    expect(page.locator(".light-box")).to_have_attribute("aria-busy", "false")
    return page


def read_pixel_colours(page, side, points=SAMPLE_GRID):
    """Return the (N, 3) RGB values at `points`, which are screen offsets from the pane's centre."""
    return np.array(page.evaluate(READ_PIXELS_SCRIPT, [side, [list(point) for point in points]]))


def read_grey_levels(page, side):
    """Return the (4, 4) red channel at SAMPLE_GRID."""
    return read_pixel_colours(page, side)[:, 0].reshape(4, 4)


def to_screen_coordinates(page, side, x, y):
    return page.evaluate(TO_SCREEN_SCRIPT, [side, x, y])


def click_image_point(page, side, x, y):
    """Click the radiograph's pixel (x, y)."""
    page.mouse.click(*to_screen_coordinates(page, side, x, y))


def drag_mouse(page, *points, button="left"):
    page.mouse.move(*points[0])
    page.mouse.down(button=button)
    for point in points[1:]:
        page.mouse.move(*point, steps=2)
    page.mouse.up(button=button)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)
