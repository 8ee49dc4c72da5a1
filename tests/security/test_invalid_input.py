"""Malformed form fields and query parameters never cause a server error."""

import pkgutil
from http import HTTPStatus
from importlib import import_module
from random import Random

from django import forms
from django.db import transaction

import matching.forms
from matching.lab.benchmarks.pages import iter_urls
from matching.models import Radiograph

INVALID_VALUES = [
    *["", "a\0b", "-1", "9" * 30, "1e999", "NaN", "[" * 5000, "[[1e999, NaN]]", "[[[]]]", '{"teeth": [7]}', "null"],
    *["0000-00-00", "9999-12-31", "𝔘\u202e²", "%", "x" * 30_000, '{"36": {"status": []}}'],
]
QUERY_PARAMETERS = ["q", "page", "frame", "lying", "case", "incident", "status", "o", "p", "seen", "next"]
NON_FORM_FIELDS = ["action", "do", "keep", "move", "same_person"]  # views read these directly from request.POST
REQUESTS_PER_URL = 4
MIN_REQUEST_COUNT = 300


def iter_form_field_names():
    for module_info in pkgutil.iter_modules(matching.forms.__path__):
        module = import_module(f"matching.forms.{module_info.name}")
        for attribute in vars(module).values():
            if isinstance(attribute, type) and issubclass(attribute, forms.BaseForm):
                yield from getattr(attribute, "base_fields", ())


def is_excluded(route_name):
    """Return whether the route is a query variant of another, ends the session, or belongs to a third-party admin."""
    is_third_party = route_name.startswith(("admin/", "admin:a", "admin:otp"))
    return "?" in route_name or route_name.endswith(("sign-out", "logout")) or is_third_party


def test_invalid_input_causes_no_server_error(route_fixture_factory, client_for):
    route_fixtures = route_fixture_factory("Plain")
    rng = Random(0)
    client = client_for(route_fixtures.administrator)
    client.raise_request_exception = False
    field_names = sorted({*iter_form_field_names(), *NON_FORM_FIELDS})
    # Two requests in three have valid values in these fields, so that the view goes on to parse the others.
    valid_fields = {name: 1 for name in field_names if "version" in name} | {"pm_frame": 0, "am_frame": 0}
    valid_fields["based_on"] = Radiograph.objects.get(pk=route_fixtures.instances["radiograph"].pk).analysis.uuid
    server_errors = set()
    request_count = 0

    for route_name, url in iter_urls(route_fixtures):
        if is_excluded(route_name):
            continue
        for _ in range(REQUESTS_PER_URL):
            value = rng.choice(INVALID_VALUES)
            fields = dict.fromkeys(field_names, value)
            if request_count % 3 != 0:
                fields |= valid_fields
            with transaction.atomic():
                response = client.post(url, fields)
                is_alternate_page = response.status_code == HTTPStatus.OK and request_count % 2 == 1
                if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED or is_alternate_page:
                    query = {key: value for key in QUERY_PARAMETERS if key == "q" or rng.random() < 0.3}
                    response = client.get(url.partition("?")[0], query)
                transaction.set_rollback(True)
            request_count += 1
            if response.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
                method = response.request["REQUEST_METHOD"]
                server_errors.add(f"{method} {route_name}, {value[:20]!r}: {response.exc_info[1]!r:.100}")

    assert not server_errors, "\n".join(sorted(server_errors))
    assert request_count > MIN_REQUEST_COUNT
