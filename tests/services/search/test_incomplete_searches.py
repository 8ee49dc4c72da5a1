"""Searches and the match list while radiographs await analysis. Uses the real engine on synthetic films."""

import pytest
from django.urls import reverse
from django.utils import timezone

from matching.engine.charts import winid
from matching.engine.charts.notation import Notation
from matching.models import Analysis, Arrival, Job, JobKind, Queue, Search
from matching.services.core import jobs
from matching.services.reconciliation import match_list, reconciliation_runner
from matching.services.records import charts
from matching.services.search import readiness, search_requests, worklist
from matching.services.storage import blob_store
from tests import factories, synthetic_films

PERSON_INDEX = 5  # one bitewing is enough for a credible match


@pytest.fixture
def matching_subject(incident, case, subject, examiner):
    """The AM record of `case`, with both analysed and on the match list."""
    case.assignee = examiner
    case.save()
    synthetic_films.upload_film(subject, synthetic_films.render_film(PERSON_INDEX))
    synthetic_films.upload_film(case, synthetic_films.render_film(PERSON_INDEX, 1))
    jobs.drain_queues()
    return subject


def run_search(case, examiner, **options):
    search = search_requests.request_search(case, by=examiner, **options)
    jobs.drain_queues(Queue.SEARCH)
    return Search.objects.get(pk=search.pk)


def drain_with_deferred_jobs():
    for _ in range(jobs.MAX_FAILURE_COUNT + 1):
        Job.objects.filter(state=Job.State.QUEUED).update(due_at=timezone.now())
        jobs.drain_queues()


@pytest.mark.slow
def test_verdict_is_withheld_until_gallery_is_analysed(matching_subject, case, examiner, client_for):
    synthetic_films.upload_film(factories.create_subject(case.incident), synthetic_films.render_film(0))

    incomplete = run_search(case, examiner, named_subjects=[matching_subject])

    assert (incomplete.verdict, incomplete.modalities["dental"]["verdict"]) == ("incomplete", "incomplete")
    assert list(incomplete.candidates.values_list("subject", "in_verdict")) == [(matching_subject.pk, False)]
    assert worklist.list_cases(examiner).get().verdict == "incomplete"
    assert "Credible" not in client_for(examiner).get(incomplete.get_absolute_url()).text

    jobs.drain_queues(Queue.BULK)  # the analysis is in the default queue
    deferred_job = Job.objects.get(searches__repeat_of=incomplete)
    assert (deferred_job.state, deferred_job.failures, deferred_job.attempt) == ("queued", 0, 1)

    drain_with_deferred_jobs()
    repeat = Search.objects.get(repeat_of=incomplete)
    assert (repeat.verdict, repeat.subjects_searched, repeat.requested_by) == ("credible", 2, examiner)
    assert list(repeat.named.all()) == [matching_subject]


def test_search_is_repeated_after_feature_version_changes(matching_subject, case, examiner):
    Analysis.objects.update(engine_version="earlier")

    incomplete = run_search(case, examiner)
    jobs.drain_queues()

    assert (incomplete.verdict, incomplete.am_unanalysed) == ("incomplete", 1)
    assert Search.objects.get(repeat_of=incomplete).is_credible


def test_failed_analysis_is_reported_and_does_not_block_verdict(matching_subject, case, examiner, client_for):
    corrupt_radiograph = synthetic_films.upload_film(
        factories.create_subject(case.incident), synthetic_films.render_film(0)
    )
    blob_store.PIXELS.delete(corrupt_radiograph.pixels)
    blob_store.ORIGINALS.delete(corrupt_radiograph.exhibit.sha256)

    incomplete = run_search(case, examiner)
    drain_with_deferred_jobs()

    repeat = Search.objects.get(repeat_of=incomplete)
    assert (repeat.verdict, repeat.am_unanalysed, repeat.failed_analyses) == ("credible", 1, 1)
    client = client_for(examiner)
    assert "The analysis of 1 of them failed" in client.get(repeat.get_absolute_url()).text
    assert "The analysis of 1 radiograph failed" in client.get(reverse("board", args=[case.incident.uuid])).text


def test_incomplete_match_list_search_raises_no_alert_and_is_repeated(matching_subject, case, examiner):
    assert match_list.list_alerts(examiner).get().subject == matching_subject
    synthetic_films.upload_film(factories.create_subject(case.incident), synthetic_films.render_film(0))

    reconciliation_runner.search_cases(case.incident, {case.pk: ()}, lambda fraction: None).save(by=None)

    assert not match_list.list_alerts(examiner).exists()
    assert Arrival.objects.get().case == case
    jobs.drain_queues()
    assert match_list.list_alerts(examiner).get().search.subjects_searched == 2


@pytest.mark.slow
def test_new_pm_films_update_match_list_with_one_search_per_case(matching_subject, case, examiner):
    new_cases = [factories.create_case(case.incident) for _ in range(2)]
    for visit in (2, 3):
        for new_case in new_cases:
            synthetic_films.upload_film(new_case, synthetic_films.render_film(PERSON_INDEX, visit))
    jobs.drain_queues()

    assert sorted(Search.objects.values_list("case", flat=True)) == [case.pk, *(new_case.pk for new_case in new_cases)]
    assert [pair.subject for pair in match_list.list_pairs(examiner, case.incident)] == [matching_subject] * 3
    assert not match_list.list_outdated_cases(examiner, case.incident).exists()


def test_chart_changes_update_match_list(incident, case, subject, examiner):
    def save_chart(chart, codes):
        return charts.save_chart(chart, winid.parse_record(codes, Notation.FDI), by=examiner, version=chart.version)

    def get_leads():
        jobs.drain_queues()
        return [lead.subject for lead in match_list.list_chart_leads(examiner, incident)]

    first_codes = "13 X, 24 X, 36 MOD"
    second_codes = "13 V, 24 V, 36 V, 11 X, 33 X, 47 MOD"
    save_chart(charts.build_blank_chart(subject), first_codes)
    pm_chart = save_chart(charts.build_blank_chart(case), first_codes)
    assert get_leads() == [subject]

    save_chart(pm_chart, second_codes)
    assert get_leads() == []

    late_subjects = [factories.create_subject(incident) for _ in range(3)]
    job_count = Job.objects.count()
    for late_subject, codes in zip(late_subjects, [second_codes, first_codes, first_codes]):
        save_chart(charts.build_blank_chart(late_subject), codes)
    assert get_leads() == [late_subjects[0]]
    assert Job.objects.count() == job_count + 2  # one for the arrivals, and one batch of cases


def test_arrival_processing_is_deferred_during_import(incident):
    import_job = jobs.enqueue_job(JobKind.IMPORT_BATCH, incident=incident, queue=Queue.DEFAULT)
    arrivals_job = jobs.enqueue_job(JobKind.PROCESS_ARRIVALS, incident=incident, queue=Queue.BULK)
    started_at = timezone.now()
    jobs.drain_queues(Queue.BULK)
    arrivals_job.refresh_from_db()
    assert arrivals_job.due_at >= started_at + readiness.POLL_INTERVAL
    assert arrivals_job.state == Job.State.QUEUED

    import_job.delete()
    drain_with_deferred_jobs()
    assert Job.objects.get().state == Job.State.DONE
