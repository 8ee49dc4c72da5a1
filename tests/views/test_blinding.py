"""A blinded reviewer gets identical responses whatever the hidden conclusions, scores and comments are."""

import re
from html import unescape

import numpy as np
import pytest
from django.db import transaction
from django.db.models import F
from django.urls import resolve, reverse
from django.utils import timezone

from matching import models
from matching.services.comparison import image_annotations, review, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.records import cases, fragment_links, subjects
from tests import factories
from tests.casework import create_chart, sign_comparison, submit_first_opinion

LINK_PATTERN = re.compile(r'(?:href|hx-get|data-url)="(/(?!static/|account/)[^"#]*)')
CSRF_TOKEN_PATTERN = re.compile(r"\b[A-Za-z0-9]{64}\b")


@pytest.fixture
def is_under_review(incident, case, subject, examiner, teammate, admin_user):
    """An amendment in review, so a signed report also exists. The reviewer is a superuser, with maximal access."""
    other_subject = factories.create_subject(incident)
    search = factories.create_search(case, [subject, other_subject], by=examiner)
    models.MatchListEntry.objects.create(case=case, search=search, as_of=timezone.now())
    create_chart(factories.create_subject(incident), "36 MO-S", examiner)
    comparison = sign_comparison(case, subject, examiner, teammate)
    review.begin_amendment(comparison, by=examiner, reason="First thoughts.")
    review.drop_amendment(comparison, by=examiner)
    review.begin_amendment(comparison, by=examiner, reason="Second thoughts.")
    review.end_review(submit_first_opinion(case, other_subject, examiner, teammate, "excluded"), by=examiner)

    fragment = factories.create_case(incident)
    factories.create_search(fragment, [subject, other_subject], by=examiner)
    fragment_links.link_cases(case, fragment, by=examiner, reason="Found together.")
    sign_comparison(fragment, subject, examiner, teammate)
    subjects.edit_record(subject, by=admin_user, version=subject.version, notes="Surely PM-001.")

    evidence_sha256 = EvidenceSet.load(case, subject).sha256
    tooth_table.override_outcome(
        case, subject, 36, "explainable", by=examiner, reason="Replaced.", evidence_sha256=evidence_sha256
    )
    pm, am = (owner.exhibits.get().radiographs.get() for owner in (case, subject))
    position = np.array([20.0, 20])
    image_annotations.add_point(
        image_annotations.RadiographPair(case, subject, pm, am), position, position, (0, 0), by=examiner
    )
    cases.add_comment(case, "Surely her.", by=examiner)
    case.assignee = admin_user
    case.save(update_fields=["assignee"])
    return submit_first_opinion(case, subject, examiner, admin_user)


def change_hidden_data():
    models.Opinion.objects.update(conclusion="insufficient", reasoning="Other reasoning.")
    models.Comparison.objects.update(conclusion="excluded", identifies=False, excludes=True, amendment="Other.")
    models.Snapshot.objects.update(conclusion="excluded", text='{"title": "Other"}')
    models.Overruling.objects.update(outcome="unexplainable", reason="Other reason.")
    models.ConcordancePoint.objects.update(note="Other note.", pm_x=50)
    models.Comment.objects.update(text="Surely not.")
    models.Case.objects.update(notes="Surely not her.")
    models.Case.objects.filter(status="identified").update(status="open")
    models.Subject.objects.filter(notes="Surely PM-001.").update(notes="Surely not PM-001.")
    models.Revision.objects.filter(what="notes").update(after="Surely not PM-001.")
    models.Fragment.objects.update(reason="Other reason.")
    models.DroppedAmendment.objects.update(reason="Other reason.")
    models.Search.objects.update(verdict="weak", margin=0.5)
    models.Candidate.objects.update(score=F("score") / 7, false_positive_probability=0.45, rank=9 - F("rank"))
    models.Match.objects.update(score=F("score") / 7, terms=[["local_anatomy", 1.25]], regions=[[30, 30, 9, 0.5]])


def crawl_urls(client):
    """Return one URL for each path that is reachable by links from the worklist or the admin index."""
    urls_by_path = {}
    queue = ["/", "/admin/"]
    while queue:
        url = queue.pop()
        path = url.partition("?")[0]
        route = resolve(path)
        if path in urls_by_path or (
            route.namespace == "admin" and not re.search("index|matching_", route.url_name or "")
        ):
            continue
        response = client.get(url, follow=True)
        urls_by_path[path] = url
        if "html" in response.get("Content-Type", ""):
            queue += map(unescape, LINK_PATTERN.findall(response.text))
    return sorted(urls_by_path.values())


def get_route_name(url):
    return resolve(url.partition("?")[0]).url_name


def get_normalized_response(client, url):
    with transaction.atomic():  # roll back the view event, which would change the custody log page
        response = client.get(url, follow=True)
        transaction.set_rollback(True)
    return response.status_code, CSRF_TOKEN_PATTERN.sub("", response.getvalue().decode(errors="replace"))


def test_reviewer_responses_are_independent_of_hidden_data(
    is_under_review, client_for, admin_user, examiner, monkeypatch
):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    examiner.is_superuser = examiner.is_staff = True
    examiner.save()
    examiner_client = client_for(examiner)
    reviewer_client = client_for(admin_user)
    urls = crawl_urls(examiner_client)
    assert {"case-log", "incident", "matching_subject_change", "matching_radiograph_change"} <= set(
        map(get_route_name, urls)
    )
    sensitive_urls = [
        url for url in urls if get_route_name(url) in {"worklist", "case", "search", "light-box", "board"}
    ]
    before = {url: get_normalized_response(reviewer_client, url) for url in urls}
    examiner_responses = {url: get_normalized_response(examiner_client, url) for url in sensitive_urls}

    change_hidden_data()
    assert [url for url in urls if get_normalized_response(reviewer_client, url) != before[url]] == []
    changed_routes = {
        get_route_name(url)
        for url in sensitive_urls
        if get_normalized_response(examiner_client, url) != examiner_responses[url]
    }
    assert changed_routes == {"worklist", "case", "search", "light-box", "board"}  # control: the data is displayed
    assert "Your review" in before[is_under_review.get_absolute_url()][1]
    forbidden_routes = {get_route_name(url) for url in urls if before[url][0] == 403}
    assert forbidden_routes >= {"search", "report", "snapshot", "chart-search"}


@pytest.mark.slow
def test_first_opinion_is_hidden_from_potential_reviewers(is_under_review, client_for, administrator):
    client = client_for(administrator)
    url = is_under_review.get_absolute_url()
    before = get_normalized_response(client, url)
    is_under_review.opinions.filter(round=is_under_review.round).update(conclusion="excluded", reasoning="Other.")
    assert get_normalized_response(client, url) == before


@pytest.mark.slow
def test_first_opinion_stays_hidden_after_declining(case, subject, examiner, admin_user, client_for):
    comparison = submit_first_opinion(case, subject, examiner, admin_user, "positive", "Unmistakable roots.")
    review.end_review(comparison, by=admin_user)
    client = client_for(admin_user)
    urls = crawl_urls(client)
    assert comparison.get_absolute_url() in urls
    assert [url for url in urls if "Unmistakable" in get_normalized_response(client, url)[1]] == []


@pytest.mark.parametrize("side", ["pm", "am"])
def test_edit_by_blinded_reviewer_neither_shows_nor_erases_notes(side, case, subject, examiner, admin_user, client_for):
    owner = case if side == "pm" else subject
    owner.notes = "Surely her."
    owner.save()
    comparison = submit_first_opinion(case, subject, examiner, admin_user)
    owner.refresh_from_db()
    client = client_for(admin_user)
    case_url = reverse("case-edit", args=[case.uuid])
    url = case_url if side == "pm" else reverse("admin:matching_subject_change", args=[subject.pk])
    data = {"reference": "Renamed", "seen_version": owner.version}

    conflict = client.post(url, {**data, "seen_version": 99})
    assert "Now stored" in conflict.text
    assert "Surely her" not in conflict.text
    stale_form = client.post(url, {**data, "notes": "Typed before being asked."})
    assert "cannot edit notes" in stale_form.text
    assert "Typed before being asked." in stale_form.text
    assert "Surely her" not in stale_form.text
    assert client.post(url, data).status_code == 302

    review.end_review(comparison, by=examiner)
    owner.refresh_from_db()
    data = {"reference": "Renamed again", "seen_version": owner.version, "status": "open"}
    assert client.post(url, data).status_code == 302
    owner.refresh_from_db()
    assert (owner.reference, owner.notes) == ("Renamed again", "Surely her.")


def test_export_and_merged_record_withhold_notes(incident, case, subject, examiner, admin_user, client_for):
    models.Subject.objects.update(notes="Surely her.")
    other_subject = factories.create_subject(incident, notes="Wore braces.")
    submit_first_opinion(case, subject, examiner, admin_user)
    duplicate = factories.create_subject(incident, notes="Surely her.", merged_into=subject, retired_at=timezone.now())
    client = client_for(admin_user)
    assert "Surely her." not in client.get(duplicate.get_absolute_url()).text
    data = {"action": "export_records", "_selected_action": [subject.pk, other_subject.pk]}
    exported = client.post(reverse("admin:matching_subject_changelist"), data).text
    assert "Wore braces." in exported
    assert "Surely her." not in exported
