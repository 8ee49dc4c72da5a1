"""Serving a radiograph's pixels, and the overlay tags."""

import io

import numpy as np
import pytest
from django.template import Context, Template
from django.urls import reverse
from PIL import Image

from matching.engine.types.orientation import Orientation
from matching.models import Event, Radiograph
from matching.presenters.image_urls import build_image_url
from matching.services.storage import renditions
from tests import factories

ROUTE_NAMES = ["radiograph-thumbnail", "radiograph-outlined", "radiograph-display", "radiograph-samples"]
RAMP_VALUES = 13 * np.arange(60 * 80).reshape(1, 60, 80)  # distinct in the low byte, and well exposed
RAMP = (RAMP_VALUES / 65535).astype(np.float32)


def get_view_events():
    return Event.objects.filter(action="viewed")


def decode_samples(response):
    values = np.frombuffer(response.content, "<u2")
    return values[3:].reshape(values[:3])


def decode_image(response):
    return np.asarray(Image.open(io.BytesIO(response.content)))


@pytest.mark.parametrize("route_name", ROUTE_NAMES)
def test_pixels_require_membership_and_views_are_logged(route_name, case, viewer, outsider, client, client_for):
    radiograph = factories.create_radiograph(case)
    url = reverse(route_name, args=[radiograph.uuid])

    assert client.get(url).status_code == 302
    assert client_for(outsider).get(url).status_code == 404
    assert not get_view_events().exists()
    response = client_for(viewer).get(url)

    assert response.status_code == 200
    assert "no-store" in response["Cache-Control"]
    assert list(get_view_events().values_list("actor", "action", "target", "case")) == [
        (viewer.pk, "viewed", radiograph.uuid, case.uuid)
    ]


def test_am_view_is_logged_under_requested_case(case, subject, viewer, client_for):
    radiograph = factories.create_radiograph(subject)
    unrelated_case = factories.create_case(factories.create_incident())

    def get_status_code(viewed_case):
        return (
            client_for(viewer)
            .get(build_image_url("radiograph-display", radiograph, Orientation(), case=viewed_case))
            .status_code
        )

    assert (get_status_code(case), get_status_code(unrelated_case)) == (200, 404)
    assert list(get_view_events().values_list("case", "subject")) == [(case.uuid, subject.uuid)]


def test_samples_preserve_16_bit_depth(case, viewer, client_for):
    radiograph = factories.create_radiograph(case, RAMP)

    samples = decode_samples(client_for(viewer).get(reverse("radiograph-samples", args=[radiograph.uuid])))

    np.testing.assert_array_equal(samples, RAMP_VALUES)


def test_url_orientation_overrides_stored_orientation(case, viewer, client_for):
    radiograph = factories.create_radiograph(case, RAMP, turns=1, mirrored=True)
    for orientation in Orientation(), Orientation(3, negative=True), radiograph.orientation:
        samples = decode_samples(client_for(viewer).get(build_image_url("radiograph-samples", radiograph, orientation)))
        np.testing.assert_allclose(samples, orientation.apply(RAMP) * 65535, atol=0.1)


def test_valid_frames_are_served_and_invalid_parameters_return_404(case, viewer, client_for):
    run = factories.create_radiograph(case, np.full((3, 32, 32), [[[0.0]], [[0.5]], [[1.0]]]), modality="angiography")
    url = reverse("radiograph-display", args=[run.uuid])
    client = client_for(viewer)

    assert [decode_image(client.get(url, {"frame": frame})).mean() for frame in range(3)] == [0, 128, 255]
    for query in {"frame": 3}, {"frame": -1}, {"frame": "x"}, {"lying": "9"}, {"case": "x"}:
        assert client.get(url, query).status_code == 404


def test_samples_over_limit_are_downsampled(case, monkeypatch):
    monkeypatch.setattr(renditions, "MAX_SAMPLE_COUNT", 1500)

    values = np.frombuffer(renditions.encode_samples(factories.create_radiograph(case, RAMP), Orientation()), "<u2")

    assert values[:3].tolist() == [1, 30, 40]
    assert values[3:].mean() == pytest.approx(RAMP.mean() * 65535, abs=1)


def test_outlined_thumbnail_shows_current_analysis(case, examiner, client_for):
    radiograph = factories.create_radiograph(case, np.zeros((1, 120, 160), np.float32))

    def has_outline(route_name):
        image = Image.open(io.BytesIO(client_for(examiner).get(reverse(route_name, args=[radiograph.uuid])).content))
        red, _, blue = image.convert("RGB").getpixel((10, 60))  # on the first tooth's left side
        return red > blue + 60

    assert (has_outline("radiograph-outlined"), has_outline("radiograph-thumbnail")) == (True, False)
    Radiograph.objects.update(analysis=None)
    assert not has_outline("radiograph-outlined")


def test_overlay_tags_make_no_queries(case, django_assert_num_queries):
    factories.create_radiograph(case)
    radiograph = Radiograph.objects.select_related("exhibit", "analysis").get()
    template = Template("{% load overlays %}{% render_radiograph_overlay r %}{% render_radiograph_thumbnail r %}")

    with django_assert_num_queries(0):
        assert template.render(Context({"r": radiograph})).count("with 3 teeth outlined") == 1


def test_viewer_cannot_correct_outlines(case, viewer, outsider, client_for):
    radiograph = factories.create_radiograph(case)
    page_url, correction_url = (reverse(name, args=[radiograph.uuid]) for name in ("radiograph", "radiograph-correct"))

    assert "Correct outlines" not in client_for(viewer).get(page_url).text
    assert client_for(viewer).post(correction_url).status_code == 403
    assert (
        client_for(outsider).get(page_url).status_code == client_for(outsider).post(correction_url).status_code == 404
    )
