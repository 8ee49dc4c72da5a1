"""Tests of the validation and use of outline corrections."""

import numpy as np
import pytest

from matching.engine.types.orientation import Orientation
from matching.models import Analysis, Event, Match, Radiograph
from matching.services.analysis import analyzer, corrections
from matching.services.core import jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.search import search_requests
from tests import factories, synthetic_films

SQUARE = [[20, 20], [60, 20], [60, 90], [20, 90]]


def build_tooth(outline=SQUARE, fdi=36):
    return {"fdi": fdi, "jaw": "lower", "outline": outline}


def save_teeth(radiograph, by, *teeth):
    return corrections.save_correction(radiograph, {"teeth": teeth}, based_on=str(radiograph.analysis.uuid), by=by)


def upload_and_analyse(owner, content):
    radiograph = synthetic_films.upload_film(owner, content)
    jobs.drain_queues()
    return Radiograph.objects.get(pk=radiograph.pk)


@pytest.mark.slow
def test_correction_is_used_by_search_and_preserved_by_reanalysis(case, subject, examiner):
    am_radiograph = upload_and_analyse(subject, synthetic_films.render_film(0))
    upload_and_analyse(case, synthetic_films.render_film(0, 1))
    automatic = am_radiograph.analysis

    corrected = save_teeth(am_radiograph, examiner, build_tooth([[-30, 20], *SQUARE[1:]]))
    search = search_requests.request_search(case, by=examiner)
    jobs.drain_queues()

    assert Match.objects.get(candidate__search=search).am == corrected != automatic
    assert Analysis.objects.get(pk=automatic.pk).outlines == automatic.outlines
    assert analyzer.load_template(corrected.features).dentition.teeth[0].outline.tolist() == [[0, 20], *SQUARE[1:]]
    assert Event.objects.filter(action="corrected", actor=examiner, target=am_radiograph.uuid).exists()

    analyzer.request_analysis(am_radiograph)
    jobs.drain_queues()
    am_radiograph.refresh_from_db()
    assert am_radiograph.analysis != corrected
    assert am_radiograph.analysis.outlines == corrected.outlines


def test_training_export_yields_latest_correction_in_current_orientation(case, subject, examiner):
    film = upload_and_analyse(case, synthetic_films.render_film(0))
    factories.create_radiograph(subject)
    save_teeth(film, examiner, build_tooth(fdi=35))
    film.refresh_from_db()
    save_teeth(film, examiner, build_tooth(fdi=36))
    ((original_image, _),) = corrections.iter_corrected_outlines()

    analyzer.reorient_radiograph(film, Orientation(mirrored=True), by=examiner, version=film.version)
    jobs.drain_queues()

    ((image, dentition),) = corrections.iter_corrected_outlines()
    np.testing.assert_array_equal(image, original_image[:, ::-1])
    assert [tooth.fdi for tooth in dentition.teeth] == [46]
    assert dentition.teeth[0].outline[:, 0].max() == image.shape[1] - 21


def test_correction_based_on_other_analysis_raises_conflict(case, examiner):
    film = factories.create_radiograph(case)

    with pytest.raises(ConflictError):
        corrections.save_correction(
            film, {"teeth": []}, based_on=str(factories.create_radiograph(case).analysis.uuid), by=examiner
        )


@pytest.mark.parametrize(
    ("outlines", "expected_message"),
    [
        ({"teeth": [build_tooth(), build_tooth()]}, "2 teeth are numbered FDI 36"),
        ({"teeth": [build_tooth(fdi=19)]}, "not an FDI"),
        ({"teeth": [build_tooth([[1, 1], [2, 2], [9, 9]])]}, "encloses nothing"),
        ({"teeth": [build_tooth([[900, 1], [950, 2], [920, 90]])]}, "outside the radiograph"),
        ({"teeth": [build_tooth([[1, 1], [2, float("inf")], [9, 1]])]}, "finite"),
        ({"teeth": [build_tooth(SQUARE * 501)]}, "at most 2000 points"),
        ({"teeth": [build_tooth(fdi=None)] * 201}, "at most 200 outlines"),
        ({"teeth": [], "dental_work": [{"tooth": 0, "outline": SQUARE}]}, "must belong"),
        ([1], "needs an outline"),
    ],
)
def test_invalid_outlines_raise_descriptive_error(outlines, expected_message, case, examiner):
    film = factories.create_radiograph(case)

    with pytest.raises(ServiceError, match=expected_message):
        corrections.save_correction(film, outlines, based_on=str(film.analysis.uuid), by=examiner)
