"""Tests of outline corrections across rotation, cropping and migration."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.orientation import Orientation
from matching.lab import synthetic
from matching.models import Correction, Radiograph
from matching.readers.images.sheets import create_rectangle
from matching.services.analysis import analyzer, corrections, reorientation
from matching.services.core import jobs
from matching.services.core.errors import ConflictError
from matching.services.intake import sheet_splitting
from tests import factories, synthetic_films


def drain_and_get_radiograph(owner):
    jobs.drain_queues()
    return Radiograph.objects.active().filter_by_owner(owner).get()


def test_rotation_renumbers_film_corrected_upside_down(case, examiner, monkeypatch):
    def estimate_view_as_upright(image):
        return replace(estimate_view(image), upright=Orientation())

    for module in ("pipeline", "dental.relabeling"):
        monkeypatch.setattr(f"matching.engine.extraction.{module}.estimate_view", estimate_view_as_upright)
    image = synthetic.periapical(synthetic.make_person(synthetic_films.FIRST_SEED), tooth=36).image
    synthetic_films.upload_film(case, synthetic_films.encode_png(np.rot90(image, 2)))
    film = drain_and_get_radiograph(case)
    teeth = film.analysis.dentition.teeth[1:]
    assert {tooth.jaw for tooth in teeth} == {Jaw.UPPER}
    analyzer.store_correction(film.analysis, Dentition(teeth), by=examiner)

    reorientation.change_orientation(film, Orientation(turns=2), by=examiner, version=film.version)

    rotated = drain_and_get_radiograph(case).analysis
    assert rotated.corrected_by == examiner
    assert [tooth.jaw for tooth in rotated.dentition.teeth] == [Jaw.LOWER] * len(teeth)
    assert 36 in [tooth.fdi for tooth in rotated.dentition.teeth]


def test_correction_is_transferred_to_crop_and_can_be_discarded(case, examiner):
    synthetic_films.upload_film(case, synthetic_films.render_film(0))
    film = drain_and_get_radiograph(case)
    analyzer.store_correction(film.analysis, factories.build_dentition((36,)), by=examiner)
    sheet_splitting.split_sheet(
        sheet_splitting.open_sheet(film.exhibit, 0), [create_rectangle(4, 8, *film.size)], by=examiner, version=1
    )
    cropped = drain_and_get_radiograph(case)
    assert cropped.analysis.corrected_by == examiner
    np.testing.assert_allclose(cropped.analysis.dentition.teeth[0].outline, factories.build_box(6, 12, 46, 92))

    with pytest.raises(ConflictError):
        corrections.discard_correction(cropped, based_on=str(film.analysis.uuid), by=examiner)
    corrections.discard_correction(cropped, based_on=str(cropped.analysis.uuid), by=examiner)
    automatic = drain_and_get_radiograph(case).analysis
    assert automatic.corrected_by is None
    assert len(automatic.dentition.teeth) > 1


def test_migration_copies_latest_corrected_analysis(case, examiner):
    factories.create_radiograph(case)
    film = factories.create_radiograph(case)
    for turns, fdi_numbers in enumerate([(35,), (36,)]):
        fields = {
            "turns": turns,
            "outlines": factories.build_dentition(fdi_numbers).to_json(),
            "corrected_by": examiner,
        }
        film.analyses.create(width=160, height=120, **fields)
    import_module("matching.migrations.0005_populate_corrections_and_archive_members").copy_corrections(apps, None)
    correction = Correction.objects.get()
    assert (correction.radiograph, correction.author, correction.turns) == (film, examiner, 1)
    assert [tooth.fdi for tooth in correction.dentition.teeth] == [36]
