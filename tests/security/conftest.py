"""Fixtures that provide one instance of every model that has a URL."""

import io
import shutil
from copy import deepcopy

import pytest
from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction
from django.test import override_settings

from matching.lab.fixtures import bulk_incident
from matching.lab.fixtures.route_fixtures import create_route_fixtures
from matching.services.maintenance import database_dump
from tests.security.tracing import SECRET

PREPOPULATED_TABLES = {"auth_permission", "django_content_type"}


def populate_database(user_text):
    incident = bulk_incident.populate_incident(3, [bulk_incident.create_template_person(0, resolution_scale=1)])
    return create_route_fixtures(incident, user_text)


@pytest.fixture
def route_fixture_factory(db):
    """A function that creates RouteFixtures with its argument in every free-text field."""
    return populate_database


@pytest.fixture(scope="session")
def route_fixture_snapshot(django_db_setup, django_db_blocker, tmp_path_factory):
    """The RouteFixtures, their dumped rows by model, and their store directory. Creating them takes seconds."""
    directory = tmp_path_factory.mktemp("route_fixtures")
    storage = {**settings.STORAGES["default"], "OPTIONS": {"location": directory / "files"}}
    store_settings = override_settings(
        STORAGES={**settings.STORAGES, "default": storage}, INDEX_DIR=directory / "index"
    )
    rows_by_model = {}
    with django_db_blocker.unblock(), store_settings, transaction.atomic():
        route_fixtures = populate_database(SECRET)
        for table, model in database_dump.get_persistent_models(apps).items():
            stream = io.BytesIO()
            if table not in PREPOPULATED_TABLES and database_dump.dump_table(model, stream):
                rows_by_model[model] = stream.getvalue().splitlines()
        transaction.set_rollback(True)
    return route_fixtures, rows_by_model, directory


@pytest.fixture
def route_fixtures(route_fixture_snapshot, db, store):
    """RouteFixtures with SECRET as their text, restored from the snapshot in milliseconds."""
    original_fixtures, rows_by_model, directory = route_fixture_snapshot
    shutil.copytree(directory / "files", store / "files", dirs_exist_ok=True)
    with transaction.atomic(), connection.cursor() as cursor:
        for model, lines in rows_by_model.items():
            database_dump.load_table(model, lines)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(rows_by_model)):
            cursor.execute(statement)
    return deepcopy(original_fixtures)
