"""Reconciliation and incremental match list updates. Uses the real engine on synthetic films."""

from functools import partial

import pytest
from django.urls import reverse

from matching.engine.charts import winid
from matching.engine.charts.notation import Notation
from matching.models import Arrival, Case, Conclusion, Job, JobKind, MatchListEntry, Search
from matching.services.core import jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.reconciliation import match_list, reconciliation_requests, reconciliation_runner
from matching.services.records import charts
from matching.services.storage import blob_store
from tests import factories, synthetic_films


def add_film(owner, person, visit=0, **options):
    synthetic_films.upload_film(owner, synthetic_films.render_film(person, visit, **options))
    return owner


add_close_retake = partial(add_film, visit=1, beam_angles=synthetic_films.CLOSE_BEAM_ANGLES)


def create_impostors(create_owner, incident, first_index):
    """Create six unrelated owners with films, as the cohort for score normalisation."""
    for person in range(first_index, first_index + 6):
        add_film(create_owner(incident), person)


def run_reconciliation(incident, by):
    jobs.drain_queues()
    reconciliation_requests.request_reconciliation(incident, by=by)
    jobs.drain_queues()
    assert not Job.objects.exclude(state=Job.State.DONE).exists()


def get_best_subjects(user, incident):
    return {pair.search.case: pair.subject for pair in match_list.list_pairs(user, incident).reverse()}


@pytest.mark.slow
def test_reconciliation_finds_pairs_duplicates_and_overlaps(incident, examiner, monkeypatch):
    monkeypatch.setattr(reconciliation_requests, "BATCH_SIZE", 2)
    mate = add_film(factories.create_subject(incident), 0)
    original = add_film(factories.create_subject(incident), 3)
    duplicate = add_close_retake(factories.create_subject(incident), 3)
    add_film(factories.create_subject(factories.create_incident()), 2)  # out of scope
    create_impostors(factories.create_subject, incident, 10)
    jobs.drain_queues()
    first_case = add_close_retake(factories.create_case(incident), 0)
    copied_case = add_close_retake(factories.create_case(incident), 0)
    unmatched_case = add_close_retake(factories.create_case(incident), 2)
    factories.create_case(incident)  # with nothing to search
    create_impostors(partial(factories.create_case, status=Case.Status.CLOSED), incident, 20)

    run_reconciliation(incident, examiner)

    assert [get_best_subjects(examiner, incident)[case] for case in (first_case, copied_case)] == [mate, mate]
    assert not unmatched_case.match_list_entry.search.is_credible
    assert match_list.find_conflicts(examiner, incident).keys() == {mate.pk}
    assert [(pair.first, pair.second) for pair in match_list.list_duplicates(incident)] == [(original, duplicate)]
    assert [(pair.first, pair.second, pair.copy) for pair in match_list.list_overlaps(examiner, incident)] == [
        (first_case, copied_case, True)
    ]
    requested_searches = Search.objects.filter(requested_by=examiner)
    assert list(requested_searches.values_list("search_count", "subjects_searched")) == [(10, 9)] * 3

    match_list.set_similar_pair_dismissed(match_list.list_duplicates(incident).get(), dismissed=True, by=examiner)
    first_case.comparisons.create(subject=mate, state="signed", conclusion=Conclusion.EXCLUDED, excludes=True)
    blob_store.FEATURES.delete(original.exhibits.get().radiographs.get().analysis.features)
    run_reconciliation(incident, examiner)

    assert match_list.list_duplicates(incident).get().dismissed_by == examiner
    assert MatchListEntry.objects.get(case=first_case).search.subjects_searched == 8


@pytest.mark.slow
def test_new_am_record_searches_only_similar_case_and_alerts_assignee(incident, examiner, teammate):
    incident.searches_standing = True
    incident.save()
    case = add_film(factories.create_case(incident, assignee=examiner), 5, 1)  # one film is credible for person 5
    create_impostors(factories.create_case, incident, 10)
    add_film(factories.create_case(incident, assignee=teammate, status=Case.Status.IDENTIFIED), 5, 2)
    unrelated_incident = factories.create_incident()  # does not search the standing records
    add_film(factories.create_case(unrelated_incident, assignee=teammate), 5, 2)
    jobs.drain_queues()
    Search.objects.all().delete()  # the searches that the PM films triggered

    subject = add_film(factories.create_subject(factories.create_incident(standing=True)), 5)
    jobs.drain_queues()

    assert [(alert.search.case, alert.subject) for alert in match_list.list_alerts(examiner)] == [(case, subject)]
    assert list(Search.objects.values_list("case", "search_count")) == [(case.pk, 8)]
    assert not Arrival.objects.exists()


def test_bulk_import_triggers_one_search_per_case(incident, case, examiner):
    add_film(case, 0, 1)
    jobs.drain_queues()
    Search.objects.get().delete()  # triggered by the PM film

    subjects = [add_film(factories.create_subject(incident), person) for person in range(3)]
    jobs.drain_queues()

    assert Search.objects.get().subjects_searched == 3
    assert get_best_subjects(examiner, incident) == {case: subjects[0]}


def test_false_positive_probability_increases_with_case_count(incident, case, subject):
    add_film(subject, 0)
    add_film(case, 0, 1)
    jobs.drain_queues()

    def compute_probability():
        ((_, result),) = reconciliation_runner.search_cases(incident, {case.pk: ()}, lambda fraction: None).results
        return result.ranking.candidates[0].false_positive_probability

    single_case_probability = compute_probability()
    Case.objects.bulk_create(Case(incident=incident, reference=str(index)) for index in range(999))

    assert compute_probability() > 9 * single_case_probability > 0


def test_older_search_does_not_overwrite_match_list_entry(incident, case, subject):
    add_film(subject, 0)
    add_film(case, 0, 1)
    jobs.drain_queues()
    MatchListEntry.objects.all().delete()
    older_batch, newer_batch = (
        reconciliation_runner.search_cases(incident, {case.pk: ()}, lambda fraction: None) for _ in range(2)
    )

    newer_batch.save(by=None)
    older_batch.save(by=None)

    assert MatchListEntry.objects.get().search == newer_batch.results[0][0].search


def test_duplicate_found_in_one_direction_is_listed_once(incident, examiner):
    first, second = (add_film(factories.create_subject(incident), 3, visit) for visit in (0, 1))
    jobs.drain_queues()
    for probe in (second, first):
        jobs.enqueue_job(JobKind.FIND_DUPLICATES, incident=incident, ids=[probe.pk])
        jobs.drain_queues()
        assert [(pair.first, pair.second) for pair in match_list.list_duplicates(incident)] == [(second, first)]


def test_chart_leads_cover_pairs_without_radiographs(incident, examiner, client_for):
    def add_chart(owner, codes):
        charts.save_chart(charts.build_blank_chart(owner), winid.parse_record(codes, Notation.FDI), by=examiner)
        return owner

    rare_codes = "13 X, 24 X, 36 MOD"
    chart_only_case, radiographed_case = (add_chart(factories.create_case(incident), rare_codes) for _ in range(2))
    radiographed_subject = add_chart(factories.create_subject(incident), rare_codes)
    chart_only_subject = add_chart(factories.create_subject(incident), "13 X, 24 X")
    add_chart(factories.create_subject(incident), "13 V, 24 V, 36 V")
    add_film(radiographed_case, 0)
    add_film(radiographed_subject, 1)

    def list_leads():
        return [(lead.case, lead.subject) for lead in match_list.list_chart_leads(examiner, incident)]

    run_reconciliation(incident, examiner)
    assert list_leads() == [(chart_only_case, radiographed_subject), (radiographed_case, chart_only_subject)]
    page = client_for(examiner).get(reverse("board", args=[incident.uuid]), {"show": "charts"})
    assert reverse("comparison", args=[chart_only_case.uuid, radiographed_subject.uuid]) in page.text

    match_list.dismiss_pair(chart_only_case, radiographed_subject, by=examiner, reason="Too young")
    radiographed_case.comparisons.create(
        subject=chart_only_subject, state="signed", conclusion=Conclusion.EXCLUDED, excludes=True
    )
    assert list_leads() == [(chart_only_case, chart_only_subject)]

    chart_only_case.comparisons.create(subject=chart_only_subject, state="in_review", reviewer=examiner)
    assert list_leads() == []


def test_empty_or_concurrent_reconciliation_is_rejected(incident, case, examiner):
    with pytest.raises(ServiceError, match="no radiographs"):
        reconciliation_requests.request_reconciliation(incident, by=examiner)
    factories.create_radiograph(case)
    reconciliation_requests.request_reconciliation(incident, by=examiner)

    with pytest.raises(ConflictError):
        reconciliation_requests.request_reconciliation(incident, by=examiner)
