"""Tests of report figure rendering."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from matching.engine.types.geometry import transform_points
from matching.engine.types.orientation import Orientation
from matching.reports.figure_images import FigureInput, render_figure_images

AM_IMAGE = gaussian_filter(np.random.default_rng(0).random((200, 400), np.float32), 4) * 8 - 3.5


def compute_mean_chroma(pm, transform):
    overlay = render_figure_images(
        {"transform": transform.tolist(), "points": []}, FigureInput(pm), FigureInput(AM_IMAGE)
    ).overlay
    return np.ptp(np.asarray(overlay, float), axis=2).mean()


@pytest.mark.parametrize("orientation", [Orientation(), Orientation(1, mirrored=True, negative=True)])
def test_overlay_is_grey_only_when_aligned(orientation):
    pm = orientation.apply(0.5 * AM_IMAGE[50:150, 100:220] + 0.1)
    transform = np.array([[1, 0, 100], [0, 1, 50], [0, 0, 1]]) @ np.linalg.inv(
        orientation.compute_transform((120, 100))
    )
    assert compute_mean_chroma(pm, transform) < 1
    transform[0, 2] += 20
    assert compute_mean_chroma(pm, transform) > 10


def test_point_marker_is_centred_on_point_in_both_images():
    image = np.zeros((100, 100), np.float32)
    point = {"label": "", "pm": (25, 50), "am": (75, 20)}
    figure = render_figure_images({"transform": None, "points": [point]}, FigureInput(image), FigureInput(image))
    assert figure.overlay is None
    for rendered_image, expected_centre in ((figure.pm, point["pm"]), (figure.am, point["am"])):
        rows, columns = np.nonzero(np.asarray(rendered_image).sum(axis=2))
        marker_centre = transform_points(
            np.array([columns.mean(), rows.mean()]), np.diag([100 / rendered_image.width] * 2 + [1])
        )
        assert marker_centre == pytest.approx(expected_centre, abs=1)
