"""Requests every route with each HTTP method and each access level, and checks the result against RULES."""

import re
from copy import deepcopy
from http import HTTPStatus
from uuid import uuid4

import pytest
from django.db import transaction
from django.test import Client
from django.urls import path

from dentweb import urls
from matching.lab.fixtures.routes import iter_routes
from matching.models import Role
from tests import factories
from tests.security.rules import ROUTES_THAT_MAY_DENY, RULES, Level
from tests.security.tracing import READ_SIDE_EFFECT_TABLES, SECRET, trace_written_tables


def list_unmatched_route_names():
    """Return the names that have a route but no rule, or a rule but no route."""
    return sorted({route.name for route in iter_routes()} ^ RULES.keys())


def test_routes_and_rules_correspond():
    assert list_unmatched_route_names() == []
    urls.urlpatterns.append(path("new/", lambda request: None, name="new"))
    try:
        assert list_unmatched_route_names() == ["new"]
    finally:
        urls.urlpatterns.pop()


def send_and_roll_back(client, method, url):
    """Return the response and the tables that the request modified, and undo its database and cookie changes."""
    cookies = deepcopy(client.cookies)
    with transaction.atomic(), trace_written_tables() as written_tables:
        response = client.generic(method, url)
        response.body = response.getvalue()
        transaction.set_rollback(True)
    client.cookies = cookies
    return response, written_tables - READ_SIDE_EFFECT_TABLES


def is_denied(response):
    if response.status_code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
        return True
    location = response.headers.get("Location", "")
    is_unknown_admin_object = location == "/admin/"  # the admin redirects to its index instead of returning 404
    return is_unknown_admin_object or location.startswith(("/sign-in/", "/admin/login/"))


def replace_ids_with_unknown(url):
    url = re.sub(r"[0-9a-f-]{36}", lambda _: str(uuid4()), url)
    return re.sub(r"/\d+/", "/987654321/", url)


def get_required_levels(route):
    """Return the minimum Level for each HTTP method to test."""
    rule = RULES[route.name]
    required_levels = {"GET": rule.read, "POST": rule.write}
    if "admin" not in route.pattern:
        required_levels["DELETE"] = rule.read  # most views treat DELETE as GET
    return required_levels


def create_clients_by_level(route_fixtures, client_for):
    outsider = factories.create_member(factories.create_incident(), "outsider", Role.ADMINISTRATOR)
    viewer = factories.create_member(route_fixtures.instances["incident"], "viewer", Role.VIEWER)
    return {
        Level.ANYONE: Client(),
        Level.SIGNED_IN: client_for(outsider),
        Level.VIEWER: client_for(viewer),
        Level.EXAMINER: client_for(route_fixtures.examiner),
        Level.ADMINISTRATOR: client_for(route_fixtures.administrator),
        Level.SUPERUSER: client_for(route_fixtures.superuser),
    }


def assert_security_headers(response, context):
    policy = response.headers.get("Content-Security-Policy", "")
    assert "default-src 'self'" in policy, context
    assert "unsafe-" not in policy, context
    assert "no-store" in response.headers.get("Cache-Control", ""), context


@pytest.mark.parametrize("route", list(iter_routes()), ids=lambda route: route.name)
def test_route_enforces_access_rule(route, route_fixtures, client_for):
    rule = RULES[route.name]
    url = route.build_url(route_fixtures)
    clients_by_level = create_clients_by_level(route_fixtures, client_for)
    supported_methods = set()

    for method, required_level in get_required_levels(route).items():
        for level, client in clients_by_level.items():
            if level > max(required_level, Level.VIEWER):
                continue  # the lowest authorized level has been tested
            response, modified_tables = send_and_roll_back(client, method, url)
            context = f"{method} as {level.name} returned {response.status_code}"
            is_outsider = level == Level.SIGNED_IN
            is_authorized = level >= required_level or (is_outsider and rule.admits_any_administrator)
            is_method_supported = response.status_code != HTTPStatus.METHOD_NOT_ALLOWED

            if is_authorized:
                if is_method_supported:
                    supported_methods.add(method)
                may_deny = required_level == Level.ANYONE or method == "DELETE" or route.name in ROUTES_THAT_MAY_DENY
                assert may_deny or not is_denied(response), context
            else:
                assert is_denied(response) or not is_method_supported, context
                if level < Level.EXAMINER:
                    assert not modified_tables, context
                # The existence of an object must not leak. Accounts are exempt, because their ids are sequential.
                if is_outsider and required_level != Level.SUPERUSER:
                    unknown_id_response, _ = send_and_roll_back(client, method, replace_ids_with_unknown(url))
                    assert unknown_id_response.status_code == response.status_code, context
            if method == "GET" and route.name != "second-factor":
                assert not modified_tables, context
            if level == Level.VIEWER:
                assert not any(table.startswith("matching") for table in modified_tables), context
            if level < Level.VIEWER:
                assert SECRET.encode() not in response.body, context
            assert_security_headers(response, context)

    assert supported_methods or rule.read == Level.NOBODY
