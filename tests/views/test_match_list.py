"""An incident's match list, its tabs, and the alerts on the worklist."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from matching.models import Case, Comparison, Conclusion, Dismissal, Duplicate, MatchListEntry, Overlap, Subject
from matching.services.reconciliation import match_list
from matching.services.records import fragment_links
from matching.views.match_list import TAB_LABELS
from tests import factories


def create_entry(case, subjects, verdict="credible", false_positive_probability=None):
    search = factories.create_search(case, subjects, verdict=verdict)
    if false_positive_probability:
        search.candidates.filter(rank=1).update(false_positive_probability=false_positive_probability)
    MatchListEntry.objects.update_or_create(case=case, defaults={"search": search, "as_of": timezone.now()})


def create_similar_pair(model, first, second):
    radiographs = {
        "first_radiograph": factories.create_radiograph(first),
        "second_radiograph": factories.create_radiograph(second),
    }
    return model.objects.create(
        incident=first.incident,
        first=first,
        second=second,
        score=30,
        false_positive_probability=1e-5,
        copy=False,
        **radiographs,
    )


def create_signed_comparison(case, subject, conclusion):
    excludes = conclusion == Conclusion.EXCLUDED
    case.comparisons.create(
        subject=subject, state="signed", round=1, conclusion=conclusion, excludes=excludes, identifies=not excludes
    )
    if not excludes:
        Case.objects.filter(pk=case.pk).update(status=Case.Status.IDENTIFIED, identified_as=subject)


def list_pairs(user, incident):
    return [(pair.search.case, pair.subject) for pair in match_list.list_pairs(user, incident)]


def get_all_tabs(client, incident):
    return "".join(client.get(reverse("board", args=[incident.uuid]), {"show": tab}).text for tab in TAB_LABELS)


@pytest.fixture
def other_case(incident):
    return factories.create_case(incident, reference="PM-002")


@pytest.fixture
def runner_up(incident):
    return factories.create_subject(incident, reference="AM-002")


def test_pairs_are_sorted_by_strength_and_omit_manual_searches(incident, case, other_case, subject, runner_up, viewer):
    create_entry(case, [subject, runner_up], "weak")
    create_entry(other_case, [runner_up, subject])
    factories.create_search(case, [runner_up])

    assert list_pairs(viewer, incident) == [(other_case, runner_up), (case, subject)]


def test_signed_exclusion_persists_after_search_and_merge(incident, case, subject, runner_up, viewer, client_for):
    duplicate = factories.create_subject(incident)
    create_signed_comparison(case, duplicate, Conclusion.EXCLUDED)
    Subject.objects.filter(pk=duplicate.pk).update(merged_into=subject, retired_at=timezone.now())

    create_entry(case, [subject, runner_up])

    assert list_pairs(viewer, incident) == [(case, runner_up)]
    assert f'is not <span class="am">{duplicate}' in get_all_tabs(client_for(viewer), incident)


def test_dismissed_pair_is_replaced_by_next_candidate_until_reinstated(
    incident, case, subject, runner_up, examiner, viewer, client_for
):
    create_entry(case, [subject, runner_up])
    client = client_for(examiner)
    url = reverse("board-set-aside", args=[case.uuid, subject.uuid])

    assert client_for(viewer).post(url, {"reason": "No"}).status_code == 403
    assert client.post(url, {"reason": " "}).status_code == 400
    client.post(url, {"reason": "<b>36</b> is sound"})
    assert client.post(url, {"reason": "Again"}).status_code == 409
    create_entry(case, [subject, runner_up])

    assert list_pairs(examiner, incident) == [(case, runner_up)]
    assert "&lt;b&gt;36&lt;/b&gt; is sound" in get_all_tabs(client, incident)
    client.post(reverse("board-put-back", args=[Dismissal.objects.get().uuid]))
    assert list_pairs(examiner, incident) == [(case, subject)]


def test_retired_evidence_removes_pair_and_marks_case_outdated(incident, case, other_case, subject, examiner):
    Case.objects.update(assignee=examiner)
    create_entry(case, [subject])
    create_entry(other_case, [factories.create_subject(incident)], "weak")
    assert not match_list.list_outdated_cases(examiner, incident)

    subject.exhibits.update(retired_at=timezone.now())
    assert case not in dict(list_pairs(examiner, incident))
    assert not match_list.list_alerts(examiner)
    assert list(match_list.list_outdated_cases(examiner, incident)) == [case]

    factories.create_radiograph(other_case)
    assert match_list.list_outdated_cases(examiner, incident).count() == 2


def test_cases_conflict_until_linked_as_fragments(incident, case, other_case, subject, examiner):
    create_entry(case, [subject])
    create_entry(other_case, [subject], false_positive_probability=0.01)
    create_entry(factories.create_case(incident), [subject], "weak")
    create_similar_pair(Overlap, case, other_case)
    assert match_list.find_conflicts(examiner, incident) == {subject.pk: [case.pk, other_case.pk]}
    assert match_list.list_overlaps(examiner, incident).count() == 1

    fragment_links.link_cases(case, other_case, by=examiner, reason="One jaw")

    assert match_list.find_conflicts(examiner, incident) == {}
    assert match_list.list_overlaps(examiner, incident).count() == 0


def test_case_conflicts_with_identified_case(incident, case, other_case, subject, examiner, client_for):
    create_entry(case, [subject])
    create_entry(other_case, [subject])
    create_signed_comparison(other_case, subject, Conclusion.POSITIVE)

    assert list_pairs(examiner, incident) == [(case, subject)]
    assert "Identified as this subject" in get_all_tabs(client_for(examiner), incident)


def test_assignee_is_alerted_until_opinion_is_submitted(
    incident, case, other_case, subject, examiner, teammate, administrator, client_for
):
    Case.objects.filter(pk=case.pk).update(assignee=examiner)
    create_entry(case, [subject])
    create_entry(other_case, [subject])
    create_entry(factories.create_case(incident, assignee=examiner), [subject], "weak")

    def list_alerted_cases(user):
        return [alert.search.case for alert in match_list.list_alerts(user)]

    assert (list_alerted_cases(examiner), list_alerted_cases(teammate), list_alerted_cases(administrator)) == (
        [case],
        [],
        [other_case],
    )
    assert "PM-001</span> may be" in client_for(examiner).get(reverse("worklist")).text
    case.comparisons.create(subject=subject, state="in_review", round=1, examiner=examiner, reviewer=teammate)
    assert list_alerted_cases(examiner) == []


@pytest.mark.slow
def test_blinded_case_is_hidden_from_reviewer(
    incident, case, other_case, subject, runner_up, examiner, teammate, client_for
):
    Case.objects.filter(pk=case.pk).update(assignee=teammate)
    create_entry(case, [subject])
    create_entry(other_case, [subject])
    create_signed_comparison(case, runner_up, Conclusion.EXCLUDED)
    match_list.dismiss_pair(case, factories.create_subject(incident), by=examiner, reason="Too young")
    overlap = create_similar_pair(Overlap, case, other_case)
    client = client_for(teammate)
    before = get_all_tabs(client, incident)
    assert all(text in before for text in ("PM-001", "Cases compete", "Too young"))
    assert match_list.list_alerts(teammate)

    third = factories.create_subject(incident)
    case.comparisons.create(subject=third, state=Comparison.State.IN_REVIEW, examiner=examiner, reviewer=teammate)

    after = get_all_tabs(client, incident)
    assert not any(text in after for text in ("PM-001", str(case.uuid), "Cases compete", "Too young"))
    assert not match_list.list_alerts(teammate)
    assert client.post(reverse("board-overlap", args=[overlap.uuid])).status_code == 403
    assert client.post(reverse("board-put-back", args=[Dismissal.objects.get().uuid])).status_code == 403


def test_outsider_has_no_access_even_as_assignee(incident, case, subject, outsider, client_for):
    Case.objects.update(assignee=outsider)
    create_entry(case, [subject])
    client = client_for(outsider)

    assert client.get(reverse("board", args=[incident.uuid])).status_code == 404
    assert client.post(reverse("board-search", args=[incident.uuid])).status_code == 404
    assert not match_list.list_alerts(outsider)


def test_standing_subjects_are_omitted_when_out_of_scope(incident, case, subject, viewer):
    standing = factories.create_subject(factories.create_incident(standing=True))
    create_entry(case, [standing])
    create_similar_pair(Duplicate, subject, standing)
    incident.searches_standing = True
    assert (list_pairs(viewer, incident), match_list.list_duplicates(incident).count()) == ([(case, standing)], 1)

    incident.searches_standing = False

    assert (list_pairs(viewer, incident), match_list.list_duplicates(incident).count()) == ([], 0)


def test_duplicate_can_be_dismissed_and_reinstated(incident, subject, runner_up, examiner, client_for):
    client = client_for(examiner)
    url = reverse("board-duplicate", args=[create_similar_pair(Duplicate, subject, runner_up).uuid])

    client.post(url, {"different": "yes"})
    assert "Judged to be different people by examiner" in get_all_tabs(client, incident)
    client.post(url)
    assert Duplicate.objects.get().dismissed_by is None


@pytest.mark.slow
def test_query_count_is_independent_of_incident_size(incident, examiner, client_for):
    client = client_for(examiner)

    def count_queries():
        cases = [factories.create_case(incident, assignee=examiner) for _ in range(2)]
        subjects = [factories.create_subject(incident) for _ in range(3)]
        create_entry(cases[0], subjects)
        create_entry(cases[1], subjects)
        create_similar_pair(Overlap, *cases)
        create_similar_pair(Duplicate, *subjects[:2])
        create_signed_comparison(cases[0], subjects[1], Conclusion.EXCLUDED)
        match_list.dismiss_pair(cases[0], subjects[2], by=examiner, reason="No")
        client.get(reverse("board", args=[incident.uuid]))
        with CaptureQueriesContext(connection) as queries:
            get_all_tabs(client, incident)
            client.get(reverse("worklist"))
        return len(queries)

    assert count_queries() == count_queries()
