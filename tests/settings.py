"""The production settings, with a temporary data directory that is deleted after the test run."""

import os
import tempfile

from dentweb.cli import isolate_store

_temporary_directory = tempfile.TemporaryDirectory(prefix="dentweb-tests-")
isolate_store(_temporary_directory.name)
if database_url := os.environ.get("DENTWEB_TEST_DATABASE_URL"):
    os.environ["DATABASE_URL"] = database_url

from dentweb.settings import *  # noqa: E402, F403
from dentweb.settings import DATA_DIR, DATABASES, LOGGING  # noqa: E402

if not database_url:  # unlike an in-memory database, a file gives each thread its own connection, as in production
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # avoids a scan of all static files for each test client
LOGGING["handlers"]["template_checks"] = {"class": "tests.template_checks.MissingAttributeHandler"}
LOGGING["loggers"]["django.template"] = {"handlers": ["template_checks"], "level": "DEBUG", "propagate": False}
