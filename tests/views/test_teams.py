"""Case forms, the worklist, activity feeds, and visibility between team members."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.models import Case, Comparison
from matching.services.core import custody_log
from matching.services.records import cases
from tests import factories

HTMX_HEADERS = {"HX-Request": "true"}


def test_case_is_created_and_duplicate_reference_is_rejected(client_for, examiner, incident):
    client = client_for(examiner)
    url = client.get(reverse("case-choose-incident")).url
    response = client.post(url, {"reference": " PM-7 ", "seen_version": 1, "assignee": examiner.pk})
    assert response.url == incident.cases.get(reference="PM-7", assignee=examiner).get_absolute_url()
    duplicate_response = client.post(url, {"reference": "PM-7", "seen_version": 1, "notes": "Found by a diver"})
    assert "already has a case" in duplicate_response.text
    assert "Found by a diver" in duplicate_response.text


def test_only_iso_dates_are_accepted(client_for, examiner, incident):
    client = client_for(examiner)
    url = reverse("case-new", args=[incident.uuid])
    form = {"reference": "PM-7", "seen_version": 1}
    assert "Enter a valid date" in client.post(url, {**form, "found_on": "03/04/2025"}).text
    assert "3 Apr 2025" in client.post(url, {**form, "found_on": "2025-04-03"}, follow=True).text


def test_inverted_age_range_is_rejected(client_for, examiner, incident):
    data = {"reference": "PM-7", "seen_version": 1, "age_min": 50, "age_max": 20}
    assert "is above the oldest" in client_for(examiner).post(reverse("case-new", args=[incident.uuid]), data).text


def test_stale_edit_shows_stored_value_and_preserves_input(client_for, examiner, teammate, case):
    url = reverse("case-edit", args=[case.uuid])
    form = {"reference": "PM-001", "status": "open", "seen_version": 1}
    client_for(examiner).post(url, {**form, "notes": "Mandible only"})
    second = client_for(teammate).post(url, {**form, "notes": "Fire damage"})
    assert Case.objects.get().notes == "Mandible only"
    assert "Now stored: Mandible only" in second.text
    assert "Fire damage" in second.text
    version = second.context["form"]["seen_version"].value()
    client_for(teammate).post(url, {**form, "notes": "Mandible only. Fire damage", "seen_version": version})
    assert Case.objects.get().notes == "Mandible only. Fire damage"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["C", "B", "A"]),
        ("assignee=me", ["A"]),
        ("assignee=nobody&status=open", ["C"]),
        ("q=SHORE", ["B"]),
        ("verdict=credible", ["A"]),
        ("verdict=none", ["C", "B"]),
        ("status=nonsense", []),
    ],
)
def test_worklist_filters(client_for, examiner, incident, subject, query, expected):
    factories.create_search(factories.create_case(incident, reference="A", assignee=examiner), [subject])
    factories.create_case(incident, reference="B", status="closed", found_at="North shore")
    factories.create_case(incident, reference="C")
    assert [case.reference for case in client_for(examiner).get(f"/?{query}").context["page"]] == expected


def test_feed_returns_204_until_it_changes(client_for, examiner, viewer, case):
    client = client_for(viewer)
    token = client.get(case.get_absolute_url()).context["feed_token"]
    url = reverse("case-discussion", args=[case.uuid], query={"seen": token})
    assert client.get(url).status_code == 204
    client_for(examiner).post(reverse("case-comment", args=[case.uuid]), {"text": "<b>36</b> is crowned"})
    assert "&lt;b&gt;36&lt;/b&gt; is crowned" in client.get(url).text


def test_empty_comment_is_rejected_with_message(client_for, examiner, case):
    response = client_for(examiner).post(reverse("case-comment", args=[case.uuid]), {"text": " "}, headers=HTMX_HEADERS)
    assert (response.status_code, response.text) == (400, "Comment: This field is required.")


def test_lists_hide_records_from_outsider(client_for, outsider, examiner, case, subject):
    cases.add_comment(case, "Hello", by=examiner)
    for url in ("/", "/subjects/", "/subjects/?q=Lind", "/incidents/", f"/?incident={case.incident.uuid}"):
        text = client_for(outsider).get(url).text
        assert not [word for word in ("Ferry", "PM-001", "AM-001", "Lindqvist") if word in text]


def test_standing_subject_log_hides_events_of_other_incidents(client_for, examiner, case):
    standing_incident = factories.create_incident(standing=True)
    clerk = factories.create_member(standing_incident, "clerk")
    subject = factories.create_subject(standing_incident)
    custody_log.record_event(clerk, "added", subject)
    custody_log.record_event(examiner, "viewed", subject, case=case)
    entries = client_for(clerk).get(reverse("subject-log", args=[subject.uuid])).context["entries"]
    assert [entry.event.action for entry in entries] == ["added"]


def test_first_opinion_is_hidden_from_reviewer(client_for, examiner, teammate, case, subject):
    search = factories.create_search(case, [subject], by=examiner)
    custody_log.record_event(examiner, "concluded", case)
    cases.add_comment(case, "Clearly her", by=examiner)
    Case.objects.update(status="identified", assignee=teammate)
    Comparison.objects.create(case=case, subject=subject, state="in_review", examiner=examiner, reviewer=teammate)
    urls = ["/", case.get_absolute_url(), case.incident.get_absolute_url(), reverse("case-log", args=[case.uuid])]
    hidden_texts = ["Clearly her", "concluded PM", ">Credible candidate</span>", ">Identified</span>", str(search.uuid)]

    def list_visible_texts(user):
        text = "".join(client_for(user).get(url).text for url in urls)
        return [hidden_text for hidden_text in hidden_texts if hidden_text in text]

    assert (list_visible_texts(examiner), list_visible_texts(teammate)) == (hidden_texts, [])
    client = client_for(teammate)
    for query in ("verdict=credible", "status=identified"):
        assert not client.get(f"/?{query}").context["page"]
    for url in (search.get_absolute_url(), reverse("candidate-evidence", args=[search.candidates.get().uuid])):
        assert client.get(url).status_code == 403


@pytest.mark.slow
def test_query_counts_are_independent_of_record_count(client_for, administrator, incident, case, subject):
    client = client_for(administrator)

    def add_records(name):
        other = factories.create_subject(incident)
        user = factories.create_member(incident, name)
        factories.create_member(factories.create_incident(), f"outside {name}")
        factories.create_case(incident, assignee=administrator)
        for owner in (case, subject, other):
            factories.create_radiograph(owner)
        cases.add_comment(case, "Seen", by=user)
        custody_log.record_event(user, "viewed", other, case=case)
        return factories.create_search(case, list(incident.subjects.all()), by=user)

    def count_queries(search):
        urls = ["/", "/subjects/", "/incidents/", reverse("case-log", args=[case.uuid])]
        query_counts = []
        for url in urls + [record.get_absolute_url() for record in (incident, case, subject, search)]:
            client.get(url)  # only the first view writes a custody event
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url).status_code == 200
            query_counts.append(len(queries))
        return query_counts

    initial_counts = count_queries(add_records("a"))
    assert count_queries([add_records(name) for name in "bcd"][-1]) == initial_counts
