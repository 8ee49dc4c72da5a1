"""Settings, the data directory, migrations and log formatting."""

import logging
import os
import subprocess
import sys

import pytest
from django.core.management import call_command

from dentweb.data_directory import ensure_private_directory
from dentweb.logs import RedactingFormatter


def run_dentweb(*arguments, **environment):
    command = [sys.executable, "-m", "dentweb", *arguments]
    return subprocess.run(command, env={**os.environ, **environment}, capture_output=True, text=True, check=False)


def test_production_settings_pass_deployment_checks(tmp_path, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE", raising=False)  # set by the session-scoped browser fixture
    data_directory = tmp_path / "data"
    data_directory.mkdir(mode=0o755)
    environment = {"DENTWEB_DATA": str(data_directory), "DJANGO_SETTINGS_MODULE": "dentweb.settings"}
    result = run_dentweb(
        "check", "--deploy", "--fail-level=WARNING", DENTWEB_URL="https://dentweb.example", **environment
    )
    assert result.returncode == 0, result.stderr
    assert data_directory.stat().st_mode & 0o077 == 0


def test_demo_mode_ignores_database_url(tmp_path):
    environment = {"DENTWEB_DATA": str(tmp_path / "data"), "DJANGO_SETTINGS_MODULE": "dentweb.settings"}
    output = run_dentweb(
        "diffsettings", DENTWEB_DEMO="true", DATABASE_URL="sqlite:///real.sqlite3", **environment
    ).stdout
    assert "real.sqlite3" not in output
    assert [path.name for path in tmp_path.iterdir()] == ["data-demo"]


def test_shared_data_directory_is_rejected(tmp_path):
    (tmp_path / "unrelated.txt").touch()
    tmp_path.chmod(0o755)
    with pytest.raises(SystemExit, match="a dedicated directory"):
        ensure_private_directory(tmp_path)
    assert tmp_path.stat().st_mode & 0o077


def test_migrations_match_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_log_formatter_omits_exception_message():
    name = "Lindqvist"
    try:
        raise KeyError(name)
    except KeyError:
        record = logging.LogRecord("matching", logging.ERROR, __file__, 1, "It failed", (), sys.exc_info())
    line = RedactingFormatter().format(record)
    assert "KeyError" in line
    assert name not in line
