"""The signed report attributes searches and markings to the users who made them."""

from importlib import import_module

import numpy as np
import pytest
from django.apps import apps
from django.db import connection

from matching.services.comparison import image_annotations
from matching.services.core import custody_log, jobs
from matching.services.reconciliation import reconciliation_requests
from matching.services.storage import blob_store
from tests import factories, synthetic_films
from tests.casework import extract_pdf_text, sign_comparison

POINTS = np.array([[20.0, 20], [100, 30], [60, 90]])


def add_point(pair, note, author):
    point = image_annotations.add_point(pair, POINTS[0], POINTS[0], (0, 0), by=author)
    image_annotations.set_point_note(point, note, by=author, version=point.version)


def read_report(comparison):
    return extract_pdf_text(blob_store.REPORTS.read(comparison.snapshots.last().report))


def test_markings_of_non_signer_are_counted_but_not_printed(case, subject, examiner, teammate, administrator):
    factories.create_search(case, [subject])
    pm, am = (owner.exhibits.get().radiographs.get() for owner in (case, subject))
    pair = image_annotations.RadiographPair(case, subject, pm, am)
    add_point(pair, "Hooked root", examiner)
    add_point(pair, "does NOT match", administrator)
    image_annotations.save_manual_alignment(pair, POINTS, POINTS + 3, (0, 0), mirrored=False, by=administrator)

    report = read_report(sign_comparison(case, subject, examiner, teammate))
    assert "Point of concordance 1: Hooked root (examiner)" in report
    assert "does NOT match" not in report
    assert "by hand" not in report
    assert "not part of this report: 1 by administrator" in report


def test_supplier_with_line_separators_can_be_signed(case, subject, examiner, teammate):
    factories.create_radiograph(subject)
    subject.exhibits.update(source="Q\u2028" * 99 + "Q")
    report = read_report(sign_comparison(case, subject, examiner, teammate, "possible"))
    assert report.partition("Appendix")[2].count("Q") == 100


@pytest.mark.slow
def test_match_list_search_names_requester(incident, case, subject, examiner, teammate):
    synthetic_films.upload_film(subject, synthetic_films.render_film(0, 0))
    jobs.drain_queues()
    synthetic_films.upload_film(case, synthetic_films.render_film(0, 1))
    jobs.drain_queues()
    reconciliation_requests.request_reconciliation(incident, by=examiner)
    jobs.drain_queues()
    report = read_report(sign_comparison(case, subject, examiner, teammate))
    assert "requested by examiner" in report


def test_migration_copies_search_requesters_from_custody_log(case, subject, examiner):
    for requester in (examiner, None):
        search = factories.create_search(case, [subject])
        custody_log.record_event(requester, "asked for a", search)
    migration = import_module("matching.migrations.0007_populate_search_requesters")
    migration.populate_requesters(apps, connection.schema_editor())
    assert [search.requested_by for search in case.searches.order_by("pk")] == [examiner, None]
