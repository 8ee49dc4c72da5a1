"""Which requests count as duplicates, and what is stored. tests/security/test_double_submit.py covers every route."""

from copy import deepcopy

import pytest
from django.apps import apps
from django.db import OperationalError
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from dentweb.idempotency import middleware
from dentweb.idempotency.models import IdempotencyRecord
from matching.models import Case
from matching.services.maintenance import database_dump
from matching.services.records import cases
from tests import factories
from tests.forms import get_form_fields


@pytest.fixture
def examiner_client(examiner, client_for):
    return client_for(examiner)


def post_comment(client, case, key="first"):
    headers = {"HX-Request": "true", "Idempotency-Key": key}
    return client.post(reverse("case-comment", args=[case.uuid]), {"text": "Maja?"}, headers=headers)


def test_same_comment_with_new_key_is_added(examiner_client, case):
    post_comment(examiner_client, case)
    duplicate = post_comment(examiner_client, case)
    assert (duplicate.status_code, duplicate["HX-Refresh"]) == (204, "true")
    assert case.comments.count() == 1

    post_comment(examiner_client, case, key="second")
    assert case.comments.count() == 2


def test_same_key_from_another_user_is_not_duplicate(examiner_client, teammate, client_for, case):
    post_comment(examiner_client, case)
    post_comment(client_for(teammate), case)

    assert case.comments.count() == 2


def test_same_values_from_newly_rendered_form_are_saved(examiner_client, subject):
    url = reverse("am-chart", args=[subject.uuid])
    for expected_chart_count in (1, 2):
        fields = get_form_fields(examiner_client, url)
        examiner_client.post(url, fields)
        response = examiner_client.post(url, fields, follow=True)

        assert subject.charts.count() == expected_chart_count
        assert response.text.count("The chart is saved.") == 1


def test_invalid_form_shows_its_errors_again_and_can_be_corrected(examiner_client, incident, case):
    url = reverse("case-new", args=[incident.uuid])
    fields = get_form_fields(examiner_client, url)
    for _ in range(2):
        assert "errorlist" in examiner_client.post(url, fields | {"reference": ""}).text

    examiner_client.post(url, fields | {"reference": "PM-002"})

    assert Case.objects.filter(reference="PM-002").exists()


def test_failed_request_can_be_retried(examiner_client, case, monkeypatch):
    def raise_database_error(*args, **kwargs):
        raise OperationalError

    examiner_client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(cases, "add_comment", raise_database_error)
        assert post_comment(examiner_client, case).status_code == 503

    assert post_comment(examiner_client, case).status_code == 200
    assert case.comments.count() == 1


def test_duplicate_of_unfinished_request_times_out_without_executing(examiner_client, case, monkeypatch):
    post_comment(examiner_client, case)
    IdempotencyRecord.objects.update(status_code=None)
    monkeypatch.setattr(middleware, "WAIT_TIMEOUT_SECONDS", 0.1)

    response = post_comment(examiner_client, case)

    assert response.status_code == 409
    assert "already sent" in response.text
    assert case.comments.count() == 1


@pytest.mark.parametrize("has_received_cookies", [False, True])
def test_duplicate_one_time_code_still_signs_in(examiner, has_received_cookies):
    device = TOTPDevice.objects.create(user=examiner)
    client = Client(enforce_csrf_checks=True)
    credentials = {"username": examiner.username, "password": factories.PASSWORD}
    client.post(reverse("sign-in"), get_form_fields(client, reverse("sign-in")) | credentials)
    url = reverse("sign-in-code")
    fields = get_form_fields(client, url) | {"code": f"{totp(device.bin_key):06}"}
    original_cookies = deepcopy(client.cookies)

    client.post(url, fields)
    if not has_received_cookies:
        client.cookies = original_cookies
    response = client.post(url, fields, follow=True)

    assert response.redirect_chain == [(reverse("worklist"), 302)]
    assert Client(enforce_csrf_checks=True).post(url, fields).status_code == 403


def test_record_does_not_store_names_from_redirect_url(administrator, client_for, subject):
    client = client_for(administrator)
    url = reverse("admin:matching_subject_changelist", query={"q": "Lindqvist"})
    fields = get_form_fields(client, url) | {"action": "retire_records", "index": 0, "_selected_action": subject.pk}

    assert client.post(url, fields)["Location"] == url

    assert IdempotencyRecord.objects.exists()
    assert "Lindqvist" not in str(list(IdempotencyRecord.objects.values()))


def test_expired_records_are_pruned(examiner_client, case):
    IdempotencyRecord.objects.create(key="expired")
    IdempotencyRecord.objects.update(created_at=timezone.now() - middleware.RETENTION)

    post_comment(examiner_client, case)

    assert not IdempotencyRecord.objects.filter(key="expired").exists()


def test_backups_omit_idempotency_records():
    assert IdempotencyRecord not in database_dump.get_persistent_models(apps).values()
