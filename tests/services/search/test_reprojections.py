"""Tests of storing and showing the views that a search re-projects from a CT."""

import numpy as np
import pytest
from django.urls import reverse

from matching.engine.search import gallery
from matching.engine.search.gallery import SearchResult
from matching.engine.types import ranking
from matching.engine.types.enums import Modality, View
from matching.engine.types.orientation import Orientation
from matching.engine.types.projection import Beam, Reprojection
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.fixtures.scans import create_noise_volume
from matching.models import Match, Queue, Radiograph, Snapshot
from matching.services.analysis import analyzer
from matching.services.comparison import image_annotations
from matching.services.core import jobs
from matching.services.search import index_cache, search_requests
from tests import casework, factories
from tests.stub_scans import add_scan, stub_engine

BEAM = Beam(View.FILM, -38, 0, (40, 32), (6,), (-12,))
TEMPLATE = FeatureTemplate(Modality.DENTAL, (160, 120), ViewEstimate(View.FILM, 8, Orientation()))
REPROJECTION_TITLE = "Film 38 mm right of the midline, beam +6° horizontal, -12° vertical (re-projected from CT)"


@pytest.fixture(params=["pm", "am"])
def scan_side(request, case, subject, examiner, monkeypatch):
    """Give one side a scan and the other a film, and make every search re-project the scan."""

    def search_galleries(probes, galleries, *, scan_sources, **options):
        (am_key,) = galleries[Modality.DENTAL].subjects
        source = scan_sources.get(0) or galleries[Modality.DENTAL].scan_sources[am_key]
        assert np.array_equal(source.load_scan().volume.voxels, create_noise_volume().voxels)
        image = np.random.default_rng(0).random((120, 160), np.float32)
        reprojection = Reprojection(0 in scan_sources, BEAM, image, TEMPLATE)
        match = ranking.Match(0, am_key, np.eye(3), 20, {}, reprojection=reprojection)
        candidate = ranking.Candidate(str(subject.pk), 20, (match,), 1e-6)
        result = ranking.Ranking(ranking.Verdict.CREDIBLE, (candidate,), "", 1e-6, 0.002, (candidate.subject,))
        return SearchResult(result, {Modality.DENTAL: result})

    stub_engine(monkeypatch)
    monkeypatch.setattr(gallery, "search_galleries", search_galleries)
    monkeypatch.setattr(index_cache.LocalIndex, "add_missing", lambda *arguments: None)
    scan_owner, film_owner = (case, subject) if request.param == "pm" else (subject, case)
    add_scan(scan_owner, examiner)
    factories.create_radiograph(film_owner)
    for radiograph in Radiograph.objects.all():
        radiograph.analysis = analyzer.store_template(radiograph, TEMPLATE)
        radiograph.analysis.save()
        radiograph.save()
    return request.param


def run_search(case, examiner):
    search = search_requests.request_search(case, by=examiner)
    jobs.drain_queues(Queue.SEARCH)
    return Match.objects.get(candidate__search=search)


def test_reprojection_is_stored_once_and_never_searched(scan_side, case, examiner, client_for):
    first_match, second_match = run_search(case, examiner), run_search(case, examiner)
    reprojection = getattr(second_match, scan_side).radiograph
    assert (reprojection.title, reprojection.side_confirmed) == (REPROJECTION_TITLE, True)
    assert (first_match.pm, first_match.am) == (second_match.pm, second_match.am)
    assert reprojection not in Radiograph.objects.active_images()
    page = client_for(examiner).get(second_match.candidate.search.get_absolute_url()).text
    assert reverse("radiograph-thumbnail", args=[reprojection.uuid]) in page
    assert "never on a real CT" in page
    assert "have changed since this search" not in page


@pytest.mark.usefixtures("stub_pdf_reports")
def test_reprojection_reaches_the_report_but_not_a_blinded_reviewer(
    scan_side, case, subject, examiner, teammate, client_for
):
    match = run_search(case, examiner)
    reprojection_uuid = str(getattr(match, scan_side).radiograph.uuid)
    pair = image_annotations.RadiographPair(case, subject, match.pm.radiograph, match.am.radiograph)
    query = {"pm": pair.pm.uuid, "am": pair.am.uuid}
    light_box_url, comparison_url, card_url = (
        reverse(name, args=[case.uuid, subject.uuid]) for name in ("light-box", "comparison", "pair-card")
    )
    for url in (light_box_url, comparison_url):
        assert reprojection_uuid in client_for(examiner).get(url).text
    assert REPROJECTION_TITLE in client_for(examiner).get(card_url, query).text

    image_annotations.add_point(pair, np.array([5.0, 5.0]), np.array([9.0, 9.0]), (0, 0), by=examiner)
    casework.submit_first_opinion(case, subject, examiner, teammate)
    for url in (light_box_url, comparison_url):
        assert reprojection_uuid not in client_for(teammate).get(url).text
    casework.submit_second_opinion(case, subject, teammate)
    assert "re-projected from CT" in str(Snapshot.objects.get().contents)
