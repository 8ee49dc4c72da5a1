"""Every route is sent the same submission twice, sequentially and concurrently, and executes it once."""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from threading import Barrier

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from dentweb.idempotency.models import IdempotencyRecord
from dentweb.idempotency.responses import REDIRECT_HEADERS, REPLAY_HEADER
from matching.lab.fixtures.routes import iter_routes
from tests.forms import get_form_fields
from tests.security.submissions import SUBMISSION_BUILDERS, Submission
from tests.security.tracing import READ_SIDE_EFFECT_TABLES, SECRET, trace_written_tables

RECORD_TABLE = IdempotencyRecord._meta.db_table
ROUTES_BY_NAME = {route.name: route for route in iter_routes()}
TIMEOUT_SECONDS = 60


def prepare_request(route_name, route_fixtures, client_for):
    """Return a function that sends the route's submission as its page does, and returns (response, written tables)."""
    build_submission = SUBMISSION_BUILDERS.get(route_name)
    submission = build_submission(route_fixtures) if build_submission else Submission()
    url = submission.url or ROUTES_BY_NAME[route_name].build_url(route_fixtures)
    page_client = client_for(submission.user or route_fixtures.superuser)
    csrf_secret = "a" * 32
    page_client.cookies[settings.CSRF_COOKIE_NAME] = csrf_secret
    default_fields = get_form_fields(page_client, url)
    htmx_headers = {"HX-Request": "true", "X-CSRFToken": csrf_secret, "Idempotency-Key": "one-click"}
    headers = {} if default_fields else htmx_headers

    def send_request():
        client = Client(enforce_csrf_checks=True)
        client.cookies = deepcopy(page_client.cookies)
        files = {name: SimpleUploadedFile(*file) for name, file in submission.files.items()}
        with trace_written_tables() as written_tables:
            response = client.post(url, default_fields | submission.fields | files, headers=headers)
            response.getvalue()
        return response, written_tables - {RECORD_TABLE}

    return send_request


def assert_replayed(original_result, duplicate_result):
    original, original_tables = original_result
    duplicate, duplicate_tables = duplicate_result
    assert original.status_code < 400, original.text
    assert original_tables
    assert REPLAY_HEADER in duplicate, original.text
    assert duplicate.status_code < 400
    assert duplicate_tables == set()
    for header in REDIRECT_HEADERS:
        assert duplicate.get(header) == original.get(header)
    assert SECRET not in str(list(IdempotencyRecord.objects.values()))


@pytest.mark.parametrize("route_name", SUBMISSION_BUILDERS)
def test_sequential_duplicate_is_replayed(route_name, route_fixtures, client_for):
    send_request = prepare_request(route_name, route_fixtures, client_for)

    assert_replayed(send_request(), send_request())


@pytest.mark.parametrize("route_name", [name for name in ROUTES_BY_NAME if name not in SUBMISSION_BUILDERS])
def test_duplicate_with_default_fields_changes_nothing(route_name, route_fixtures, client_for):
    send_request = prepare_request(route_name, route_fixtures, client_for)

    original, _ = send_request()
    duplicate, duplicate_tables = send_request()

    assert duplicate_tables <= READ_SIDE_EFFECT_TABLES
    assert duplicate.status_code == original.status_code or REPLAY_HEADER in duplicate


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("route_name", SUBMISSION_BUILDERS)
def test_concurrent_duplicate_is_replayed(route_name, route_fixtures, client_for):
    send_request = prepare_request(route_name, route_fixtures, client_for)
    barrier = Barrier(2, timeout=TIMEOUT_SECONDS)

    def race_request():
        """Send the request on this thread's connection, delaying its INSERT until both threads have found no record."""
        has_waited = False

        def wait_after_lookup(execute, sql, *arguments):
            nonlocal has_waited
            result = execute(sql, *arguments)
            if sql.startswith("SELECT") and RECORD_TABLE in sql and not has_waited:
                has_waited = True
                barrier.wait()
            return result

        try:
            with connection.execute_wrapper(wait_after_lookup):
                return send_request()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(race_request) for _ in range(2)]
    results = [future.result() for future in futures]

    assert_replayed(*sorted(results, key=lambda result: REPLAY_HEADER in result[0]))
