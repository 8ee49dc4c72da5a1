"""Search jobs and the index cache. Uses the real engine on synthetic films."""

from datetime import date
from uuid import uuid4

import pytest
from django.utils import timezone

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.models import Analysis, Radiograph, Search
from matching.services.analysis import analyzer
from matching.services.core import jobs
from matching.services.maintenance.periodic_tasks import PeriodicMaintenance
from matching.services.search import gallery_loader, index_cache, search_requests
from matching.services.storage import blob_store
from tests import factories, synthetic_films


@pytest.fixture
def subjects(incident, case):
    """Three analysed subjects, of which the one at index 1 matches `case`."""
    created_subjects = [factories.create_subject(incident) for _ in range(3)]
    for index, subject in enumerate(created_subjects):
        synthetic_films.upload_film(subject, synthetic_films.render_film(index))
    synthetic_films.upload_film(case, synthetic_films.render_film(1, visit=1))
    jobs.drain_queues()
    return created_subjects


@pytest.fixture
def searcher(case, examiner):
    def run_search(**options):
        search = search_requests.request_search(case, by=examiner, **options)
        jobs.drain_queues("search")
        search = Search.objects.get(pk=search.pk)
        assert search.finished_at, search.job.error
        return search

    return run_search


def list_ranked_subjects(search):
    return [candidate.subject for candidate in search.candidates.all()]


def get_analysis_ids(subjects):
    return set(Radiograph.objects.filter(exhibit__subject__in=subjects).values_list("analysis", flat=True))


def clear_process_caches():
    index_cache._local_indexes.clear()
    gallery_loader.load_cached_template.cache_clear()


@pytest.mark.parametrize("method", list(Method))
def test_search_ranks_mate_first_and_stores_inputs(subjects, searcher, method):
    search = searcher(method=method)
    assert list_ranked_subjects(search)[0] == subjects[1]
    assert (search.subjects_searched, search.am_analyses) == (
        3,
        [[min(get_analysis_ids(subjects)), max(get_analysis_ids(subjects))]],
    )
    match = search.candidates.first().matches.get()
    assert (match.am.radiograph.owner, match.pm) == (subjects[1], search.pm_analyses.get())
    assert match.terms


def test_subject_of_another_incident_is_never_listed(subjects, searcher):
    searcher()
    subjects[1].incident = factories.create_incident(standing=True)
    subjects[1].save()
    assert subjects[1] not in list_ranked_subjects(searcher())


def test_queued_pm_film_is_analysed_and_queued_am_film_is_counted(subjects, case, searcher):
    synthetic_films.upload_film(case, synthetic_films.render_film(1, visit=2))
    synthetic_films.upload_film(subjects[0], synthetic_films.render_film(0, visit=2))
    search = searcher()
    assert (search.pm_analyses.count(), search.pm_unanalysed, search.am_unanalysed) == (2, 0, 1)


def test_named_subject_is_exempt_from_demographic_filter(subjects, case, searcher):
    case.age_min = 20
    case.age_max = 30
    case.save()
    subjects[1].birth_date = date(1940, 1, 1)
    subjects[1].last_seen = date(2025, 1, 1)
    subjects[1].save()
    assert subjects[1] not in list_ranked_subjects(searcher(narrowed=True))
    assert list_ranked_subjects(searcher(narrowed=True, named_subjects=[subjects[1]]))[0] == subjects[1]


def test_index_follows_corrections_and_retirements(subjects, searcher, examiner):
    maintenance = PeriodicMaintenance(is_search_worker=True)
    maintenance.run_once()
    assert index_cache.get_local_index(Modality.DENTAL).index.keys == get_analysis_ids(subjects)
    film = Radiograph.objects.filter_by_owner(subjects[1]).get()
    corrected = analyzer.store_correction(film.analysis, factories.build_dentition(), by=examiner)
    subjects[0].retired_at = timezone.now()
    subjects[0].save()
    assert searcher().candidates.first().matches.get().am == corrected
    maintenance.run_once()
    clear_process_caches()
    assert index_cache.get_local_index(Modality.DENTAL).index.keys == get_analysis_ids(subjects[1:])


def test_corrupt_index_is_rebuilt(subjects, searcher, settings):
    expected_score = searcher().candidates.first().score
    index_cache.prune_indexes()
    (index_path,) = settings.INDEX_DIR.iterdir()
    clear_process_caches()
    content = index_path.read_bytes()
    index_path.unlink()  # a mapped file must not be truncated
    index_path.write_bytes(content[:1000])
    assert searcher().candidates.first().score == expected_score


def test_worker_maps_records_that_another_has_saved(subjects, settings, monkeypatch):
    digests = dict(Analysis.objects.values_list("pk", "features"))
    first, second = (index_cache.LocalIndex(settings.INDEX_DIR, Modality.DENTAL) for _ in range(2))
    first.add_missing(digests)
    first.prune()
    saved_paths = list(settings.INDEX_DIR.iterdir())
    monkeypatch.setattr(analyzer, "load_template", lambda digest: pytest.fail("A saved record was indexed again."))
    second.add_missing(digests)
    second.prune()
    assert second.index.keys == digests.keys()
    assert list(settings.INDEX_DIR.iterdir()) == saved_paths


@pytest.mark.slow
def test_saved_index_from_another_database_is_rejected(subjects, searcher):
    searcher()
    index_cache.prune_indexes()
    Analysis.objects.filter(pk=max(get_analysis_ids(subjects))).update(uuid=uuid4())
    clear_process_caches()
    assert not index_cache.get_local_index(Modality.DENTAL).index.keys


def test_missing_feature_files_are_recomputed(subjects, searcher):
    for features in Analysis.objects.values_list("features", flat=True):
        blob_store.FEATURES.delete(features)
    clear_process_caches()
    assert list_ranked_subjects(searcher())[0] == subjects[1]


def test_empty_gallery_gives_nothing_comparable_verdict(case, searcher):
    synthetic_films.upload_film(case, synthetic_films.render_film(1))
    assert searcher().verdict == "nothing_comparable"
