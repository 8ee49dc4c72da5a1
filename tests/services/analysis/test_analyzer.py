"""Tests of analysis jobs and their interaction with corrections."""

import numpy as np
import pytest
from django.db import transaction

from matching.engine.types.orientation import Orientation
from matching.engine.types.versions import FEATURE_VERSION
from matching.models import Analysis, Radiograph
from matching.services.analysis import analyzer
from matching.services.core import jobs
from matching.services.core.errors import ConflictError
from tests import factories, synthetic_films


def drain_and_reload(radiograph):
    jobs.drain_queues()
    return Radiograph.objects.get(pk=radiograph.pk)


@pytest.fixture
def film(case):
    return drain_and_reload(synthetic_films.upload_film(case, synthetic_films.render_film(0)))


def get_fdi_numbers(radiograph):
    return [tooth.fdi for tooth in radiograph.analysis.dentition.teeth]


def test_upload_produces_analysis_with_teeth(film):
    assert film.state == Radiograph.State.READY
    assert len(get_fdi_numbers(film)) >= 3
    assert analyzer.load_template(film.analysis.features).size == film.size


def test_blank_image_is_unsearchable_with_reason(case):
    blank = drain_and_reload(factories.create_radiograph(case, np.full((1, 300, 400), 0.5, np.float32), analysed=False))
    analyzer.request_analysis(blank)
    blank = drain_and_reload(blank)
    assert blank.state == Radiograph.State.UNSEARCHABLE
    assert blank.analysis is None
    assert "does not look like" in blank.problem


def test_correction_persists_after_reanalysis_and_is_renumbered_by_flip(film, examiner):
    analyzer.store_correction(film.analysis, factories.build_dentition((36, 37)), by=examiner)
    analyzer.request_analysis(film)
    film = drain_and_reload(film)
    assert get_fdi_numbers(film) == [36, 37]
    analyzer.reorient_radiograph(film, Orientation(mirrored=True), by=examiner, version=film.version)
    film = drain_and_reload(film)
    assert get_fdi_numbers(film) == [46, 47]
    assert film.analysis.corrected_by == examiner


def test_concurrent_correction_raises_conflict(film, examiner, teammate):
    original_analysis = film.analysis
    analyzer.store_correction(original_analysis, factories.build_dentition((36,)), by=examiner)
    with pytest.raises(ConflictError):
        analyzer.store_correction(original_analysis, factories.build_dentition((35,)), by=teammate)
    assert get_fdi_numbers(drain_and_reload(film)) == [36]


def test_analysis_concurrent_with_correction_is_discarded(film, examiner):
    stale_radiograph = drain_and_reload(film)
    analyzer.store_correction(film.analysis, factories.build_dentition((36,)), by=examiner)
    analyzer.analyse_radiograph(stale_radiograph, transaction.atomic)
    assert get_fdi_numbers(drain_and_reload(film)) == [36]


def test_outdated_feature_version_is_reanalysed_once(film):
    Analysis.objects.update(engine_version="older")
    assert analyzer.request_outdated_analyses() == 1
    assert analyzer.request_outdated_analyses() == 0
    assert drain_and_reload(film).analysis.engine_version == FEATURE_VERSION
