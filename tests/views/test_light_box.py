"""The light box: pair selection, manual alignment and points of concordance."""

import json

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.engine.types.geometry import transform_points
from matching.models import Comparison, ConcordancePoint, Event, HandAlignment, Match, Radiograph
from matching.services.comparison import image_annotations
from matching.services.core import jobs
from tests import factories, markings, synthetic_films

TRANSLATION = [[1, 0, 12], [0, 1, -5], [0, 0, 1]]
HTMX_OPTIONS = {"headers": {"HX-Request": "true"}}


class LightBoxClient:
    """Sends the requests of the light box's JavaScript as one user."""

    def __init__(self, client, case, subject):
        self.client = client
        self.owner_uuids = [case.uuid, subject.uuid]

    def get_url(self, route_name="light-box"):
        return reverse(route_name, args=self.owner_uuids)

    def post_pairs(self, route_name, pairs, **fields):
        fields = {"pm_frame": 0, "am_frame": 0, "pm_version": 1, "am_version": 1, **fields}
        return self.client.post(self.get_url(route_name), {"pairs": json.dumps(pairs), **fields}, **HTMX_OPTIONS)

    def add_point(self, pair=(30, 40, 42, 35), **fields):
        return self.post_pairs("light-box-points", [pair], **fields)

    def save_alignment(self, pairs=((0, 0, 10, 10), (50, 0, 110, 10)), **fields):
        return self.post_pairs("light-box-alignment", pairs, **fields)

    def get_alignment(self):
        return self.client.get(self.get_url("light-box-alignment")).json()

    def set_note(self, point, note, version=1):
        url = reverse("concordance-point", args=[point.uuid])
        return self.client.post(url, {"note": note, "version": version}, **HTMX_OPTIONS)


@pytest.fixture
def light_box_for(case, subject, client_for):
    factories.create_search(case, [subject], transform=TRANSLATION, regions=[[40, 40, 8, 0.9]])
    return lambda user: LightBoxClient(client_for(user), case, subject)


def test_opens_on_pair_aligned_by_search(case, subject, viewer, light_box_for):
    match = case.searches.get().candidates.get().matches.get()
    match.pm = factories.create_radiograph(case).analysis
    match.am = factories.create_radiograph(subject).analysis
    match.save()
    light_box = light_box_for(viewer)

    context = light_box.client.get(light_box.get_url()).context

    assert (context["pair"].pm, context["pair"].am) == (match.pm.radiograph, match.am.radiograph)
    assert light_box.client.get(context["alignment_url"]).json()["transform"] == TRANSLATION


def test_unanalysed_pair_is_reported_as_not_aligned(case, subject, viewer, client_for):
    factories.create_radiograph(case, analysed=False)
    factories.create_radiograph(subject, analysed=False)
    light_box = LightBoxClient(client_for(viewer), case, subject)

    assert light_box.client.get(light_box.get_url()).status_code == 200
    assert light_box.get_alignment()["account"].startswith("Not aligned")


def test_owner_without_radiographs_is_named(case, subject, viewer, client_for):
    factories.create_radiograph(case)
    light_box = LightBoxClient(client_for(viewer), case, subject)

    assert "(AM-001) has no AM radiographs" in light_box.client.get(light_box.get_url()).text


def test_access_is_restricted_by_role_and_radiograph_owner(viewer, outsider, light_box_for):
    unrelated_radiograph = factories.create_radiograph(factories.create_subject(factories.create_incident()))
    viewer_client = light_box_for(viewer)
    outsider_client = light_box_for(outsider)

    assert (viewer_client.add_point().status_code, viewer_client.save_alignment().status_code) == (403, 403)
    assert viewer_client.client.get(viewer_client.get_url(), {"am": unrelated_radiograph.uuid}).status_code == 404
    for route_name in "light-box", "light-box-alignment":
        assert outsider_client.client.get(outsider_client.get_url(route_name)).status_code == 404


def test_points_are_numbered_and_logged_and_notes_are_escaped(examiner, light_box_for):
    light_box = light_box_for(examiner)
    light_box.add_point()
    light_box.add_point()
    first, second = ConcordancePoint.objects.all()

    assert light_box.set_note(second, '"><b>Distal</b> ledge').status_code == 200
    light_box.client.delete(reverse("concordance-point", args=[first.uuid]))
    light_box.add_point()

    assert [point.number for point in ConcordancePoint.objects.all()] == [2, 3]
    assert "&quot;&gt;&lt;b&gt;Distal" in light_box.client.get(light_box.get_url()).text
    logged_actions = Event.objects.filter(kind="point of concordance").values_list("action", flat=True)
    assert list(logged_actions) == ["marked", "marked", "edited", "removed", "marked"]


def test_note_rejects_stale_version_and_other_author(examiner, teammate, light_box_for):
    light_box_for(examiner).add_point()
    point = ConcordancePoint.objects.get()
    light_box_for(examiner).set_note(point, "Pulp horn")

    assert light_box_for(examiner).set_note(point, "Stale").status_code == 409
    assert light_box_for(teammate).set_note(point, "Mine now", version=2).status_code == 403
    assert ConcordancePoint.objects.get().note == "Pulp horn"


@pytest.mark.parametrize(
    "pairs", [[[999, 1, 1, 1]], [[float("nan"), 1, 1, 1]], [[1, 2, 3]], [], "x", {"a": 1}, [[1, 1, 1, 1]] * 201, 7]
)
def test_invalid_points_are_rejected_and_not_stored(pairs, examiner, light_box_for):
    light_box = light_box_for(examiner)

    assert [
        light_box.post_pairs(route_name, pairs).status_code
        for route_name in ("light-box-points", "light-box-alignment")
    ] == [400, 400]
    assert not Comparison.objects.exists()


@pytest.mark.parametrize("text", ["[" * 50_000, "9" * 5000], ids=["nested", "long"])
def test_json_exceeding_parser_limits_is_rejected(text, examiner, light_box_for):
    light_box = light_box_for(examiner)

    assert light_box.client.post(light_box.get_url("light-box-points"), {"pairs": text}).status_code == 400


def test_point_on_stale_radiograph_version_returns_conflict(case, examiner, light_box_for):
    Radiograph.objects.filter_by_owner(case).update(turns=2, version=2)

    assert light_box_for(examiner).add_point().status_code == 409


def test_manual_alignment_overrides_automatic_until_deleted(examiner, teammate, light_box_for):
    light_box = light_box_for(examiner)

    np.testing.assert_allclose(
        light_box.save_alignment().json()["transform"], [[2, 0, 10], [0, 2, 10], [0, 0, 1]], atol=1e-9
    )
    assert "by hand by examiner" in light_box_for(teammate).get_alignment()["account"]
    light_box_for(teammate).client.delete(light_box.get_url("light-box-alignment"))
    assert HandAlignment.objects.count() == 1
    assert light_box.client.delete(light_box.get_url("light-box-alignment")).json()["transform"] == TRANSLATION


def test_markings_follow_orientation_change(case, examiner, light_box_for):
    light_box = light_box_for(examiner)
    light_box.add_point((30, 40, 70, 90))
    light_box.save_alignment()
    Radiograph.objects.filter_by_owner(case).update(turns=1, mirrored=True)

    (point,), (hand_alignment,) = image_annotations.list_markings_by_authors(Comparison.objects.get(), [examiner])

    pm, am = image_annotations.get_point_coordinates(point)
    assert (pm, am) == ([79, 129], [70, 90])
    np.testing.assert_allclose(
        transform_points(np.array(pm), image_annotations.get_alignment_transform(hand_alignment)), am
    )


def test_two_point_alignment_preserves_displayed_handedness(case, examiner, light_box_for):
    Radiograph.objects.filter_by_owner(case).update(mirrored=True)

    assert np.linalg.det(light_box_for(examiner).save_alignment().json()["transform"]) > 0
    assert np.linalg.det(light_box_for(examiner).save_alignment(mirrored="true").json()["transform"]) < 0


def test_review_hides_first_examiner_markings_and_blocks_new_ones(examiner, teammate, light_box_for):
    first = light_box_for(examiner)
    reviewer = light_box_for(teammate)
    assert "<circle" in reviewer.get_alignment()["regions"]
    first.add_point()
    first.save_alignment()
    first.set_note(ConcordancePoint.objects.get(), "Surely her")
    assert "Surely her" in reviewer.client.get(reviewer.get_url()).text
    Comparison.objects.update(state=Comparison.State.IN_REVIEW, examiner=examiner, reviewer=teammate)

    assert "Surely her" not in reviewer.client.get(reviewer.get_url()).text
    assert reviewer.get_alignment()["transform"] == TRANSLATION
    assert "<circle" not in reviewer.get_alignment()["regions"]
    assert 'data-label="1"' in reviewer.add_point().text
    assert (first.add_point().status_code, first.save_alignment().status_code) == (409, 409)


def test_query_count_is_independent_of_radiograph_and_point_count(case, subject, examiner, light_box_for):
    light_box = light_box_for(examiner)

    def count_queries():
        factories.create_radiograph(case)
        factories.create_radiograph(subject)
        light_box.add_point()
        light_box.client.get(light_box.get_url())
        with CaptureQueriesContext(connection) as queries:
            assert light_box.client.get(light_box.get_url()).status_code == 200
        return len(queries)

    assert count_queries() == count_queries() == count_queries()


def test_unsearched_pair_is_selected_and_aligned_on_open(case, subject, viewer, client_for):
    synthetic_films.upload_film(subject, synthetic_films.render_film(1))
    am_radiograph = synthetic_films.upload_film(subject, synthetic_films.render_film(0))
    jobs.drain_queues()
    synthetic_films.upload_film(case, synthetic_films.render_film(0, 1, mirrored=True))
    jobs.drain_queues()
    Match.objects.all().delete()  # from the automatic search
    light_box = LightBoxClient(client_for(viewer), case, subject)

    assert "Finding the radiographs" in light_box.client.get(light_box.get_url()).text
    context = light_box.client.get(light_box.client.get(light_box.get_url(), **HTMX_OPTIONS)["HX-Redirect"]).context

    assert context["pair"].am == am_radiograph
    assert np.linalg.det(light_box.client.get(context["alignment_url"]).json()["transform"]) == pytest.approx(
        -1, abs=0.2
    )


def test_light_box_opens_on_own_alignment_before_a_later_one(case, subject, examiner, teammate, client_for):
    am = factories.create_radiograph(subject)
    pm_by_author = {author: factories.create_radiograph(case) for author in (examiner, teammate)}
    for author, pm in pm_by_author.items():
        markings.add_alignment(pm, am, author)
    for author, pm in pm_by_author.items():
        assert client_for(author).get(reverse("light-box", args=[case.uuid, subject.uuid])).context["pair"].pm == pm
