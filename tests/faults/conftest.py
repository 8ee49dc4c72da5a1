"""Fixtures for fault injection: installations that all contain the same sample data."""

import itertools
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command

from matching.models import Case, Role, Search
from matching.services.core import jobs
from matching.services.maintenance import backup, backup_restore
from matching.services.search import search_requests
from tests import factories, servers, synthetic_films
from tests.faults.installation import (
    Installation,
    get_ranking,
)

_database_numbers = itertools.count()


@pytest.fixture(scope="session")
def template_installation(tmp_path_factory, django_db_blocker):
    """An installation with subjects AM-0 to AM-2 and a searched case that matches AM-1, and its backup.zip."""
    installation = Installation(tmp_path_factory.mktemp("template_installation"))
    with django_db_blocker.unblock(), installation.connect():
        call_command("migrate", verbosity=0)
        incident = factories.create_incident(name="Ferry")
        user = factories.create_member(incident, "administrator", Role.ADMINISTRATOR)
        for number in range(3):
            subject = factories.create_subject(incident, reference=f"AM-{number}", family_name=f"Lindqvist{number}")
            synthetic_films.upload_film(subject, synthetic_films.render_film(number))
        jobs.drain_queues()
        case = factories.create_case(incident, reference="PM-1")
        synthetic_films.upload_film(case, synthetic_films.render_film(1, 1))
        search_requests.request_search(case, by=user)
        jobs.drain_queues()
        backup.create_backup(installation.directory / "backup.zip")
    return installation


def copy_installation(template_installation, directory):
    shutil.copytree(template_installation.data_directory, directory / "data")
    return Installation(directory)


@pytest.fixture
def installation(template_installation, tmp_path, django_db_blocker):
    """A copy of the template on SQLite and local files."""
    local_installation = copy_installation(template_installation, tmp_path / "local")
    with django_db_blocker.unblock(), closing(local_installation), local_installation.connect():
        yield local_installation


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def seaweed():
    with servers.Seaweed() as server:
        yield server


@pytest.fixture
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def empty_distributed_installation(postgres, redis, seaweed, tmp_path, monkeypatch):
    """An installation on an empty PostgreSQL database, Redis server and S3 bucket."""
    import boto3

    for variable, value in seaweed.environment.items():
        monkeypatch.setenv(variable, value)
    name = f"dentweb{next(_database_numbers)}"
    boto3.Session().client("s3").create_bucket(Bucket=name)
    service_environment = {
        "DATABASE_URL": postgres.create_database(name),
        "REDIS_URL": redis.url,
        "DENTWEB_S3_BUCKET": name,
    }
    with closing(Installation(tmp_path / "distributed", service_environment)) as installation:
        yield installation


@pytest.fixture
def distributed_installation(empty_distributed_installation, template_installation, django_db_blocker):
    with django_db_blocker.unblock(), empty_distributed_installation.connect():
        backup_restore.restore_backup(template_installation.directory / "backup.zip")
        yield empty_distributed_installation


@pytest.fixture
def sample_data():
    """The rows of the template. List this fixture after the installation fixture."""
    case = Case.objects.get()
    expected_ranking = get_ranking(Search.objects.get(requested_by__isnull=False))
    assert expected_ranking[0][0] == "AM-1"
    subjects = list(case.incident.subjects.order_by("pk"))
    return SimpleNamespace(
        user=User.objects.get(), incident=case.incident, case=case, subjects=subjects, expected_ranking=expected_ranking
    )
