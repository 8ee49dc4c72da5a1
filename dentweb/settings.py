"""Django settings, read from the environment variables that docs/setup.md lists."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from csp.constants import NONE, SELF

from dentweb.data_directory import ensure_private_directory, get_or_create_secret

django_stubs_ext.monkeypatch()  # makes generics such as ModelAdmin[Case] subscriptable at run time
env = environ.Env()

# Database and file storage

DEMO = env.bool("DENTWEB_DEMO", False)
_data_path = Path(env.str("DENTWEB_DATA", "") or "~/.dentweb").expanduser().resolve()
DATA_DIR = ensure_private_directory(_data_path.with_name(f"{_data_path.name}-demo") if DEMO else _data_path)
INDEX_DIR = DATA_DIR / "index"
# Demo mode ignores these variables, so that it cannot access real records.
DATABASE_URL, REDIS_URL, S3_BUCKET = (
    "" if DEMO else env.str(name, "") for name in ("DATABASE_URL", "REDIS_URL", "DENTWEB_S3_BUCKET")
)

_database: dict[str, Any] = (
    env.db_url_config(DATABASE_URL)
    if DATABASE_URL
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "dentweb.sqlite3"}
)
if _database["ENGINE"].endswith("sqlite3"):
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",  # a deferred transaction cannot wait to upgrade to a write lock
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
    }
DATABASES = {"default": {**_database, "CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "dentweb.storage.DurableStorage", "OPTIONS": {"location": DATA_DIR / "files"}},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if S3_BUCKET:  # boto3 reads the endpoint and the keys from its own AWS_* variables
    STORAGES["default"] = {"BACKEND": "dentweb.s3_storage.SpoolingS3Storage", "OPTIONS": {"bucket_name": S3_BUCKET}}

# Applications, middleware and templates

DEBUG = env.bool("DENTWEB_DEBUG", False)
ROOT_URLCONF = "dentweb.urls"
WSGI_APPLICATION = "dentweb.wsgi.application"
TIME_ZONE = env.str("DENTWEB_TIME_ZONE", "UTC")
USE_I18N = False
FORMAT_MODULE_PATH = "dentweb.formats"
DATA_UPLOAD_MAX_NUMBER_FILES = 20_000  # a whole-body CT has thousands of slices in one directory
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "dentweb.uploads.SpoolingUploadHandler",
]

INSTALLED_APPS = [
    "matching",
    "dentweb.idempotency",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "django_tasks_db",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "dentweb.middleware.disable_caching",
    "dentweb.middleware.expose_redirect",
    "dentweb.idempotency.middleware.IdempotencyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dentweb.middleware.HtmxLoginRequiredMiddleware",
    "dentweb.middleware.extend_active_session",
    "matching.presenters.notation.activate_notation",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "matching.views.http.ServiceErrorMiddleware",
]

# Templates and static files are inside this package in a wheel, and in its parent directory in a checkout.
_package_directory = Path(__file__).resolve().parent
_asset_directory = _package_directory if (_package_directory / "templates").is_dir() else _package_directory.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_asset_directory / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dentweb.context_processors.get_site_context",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_asset_directory / "static"]
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

# Background jobs. Searches have a dedicated queue and worker.

QUEUES = ["search", "default", "bulk"]
TASKS = {"default": {"BACKEND": "django_tasks_db.DatabaseBackend", "QUEUES": QUEUES}}
if REDIS_URL:
    INSTALLED_APPS += ["django_rq", "django_tasks_rq"]
    TASKS["default"]["BACKEND"] = "django_tasks_rq.RQBackend"
    # Job leases implement the timeout. The JSON serializer replaces RQ's default, which is pickle.
    _queue_options = {"URL": REDIS_URL, "DEFAULT_TIMEOUT": -1, "SERIALIZER": "rq.serializers.JSONSerializer"}
    RQ_QUEUES = dict.fromkeys(QUEUES, _queue_options)
    RQ_SHOW_ADMIN_LINK = False
JOB_LEASE = timedelta(seconds=env.float("DENTWEB_JOB_LEASE_SECONDS", 60))

# Security

SECRET_KEY = env.str("DENTWEB_SECRET_KEY", "") or get_or_create_secret(DATA_DIR / "secret-key")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
PUBLIC_URL = urlsplit(env.str("DENTWEB_URL", ""))
if PUBLIC_URL.hostname:
    ALLOWED_HOSTS.append(PUBLIC_URL.hostname)
    CSRF_TRUSTED_ORIGINS = [f"{PUBLIC_URL.scheme}://{PUBLIC_URL.netloc}"]
if PUBLIC_URL.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health/$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "blob:", "data:"],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

CSRF_FAILURE_VIEW = "matching.views.http.handle_csrf_failure"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "worklist"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS: list[dict[str, Any]] = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
SESSION_COOKIE_NAME = "dentweb-demo" if DEMO else "dentweb"  # cookies ignore ports, and both may run on one host
SESSION_COOKIE_AGE = 60 * env.int("DENTWEB_IDLE_MINUTES", 30)
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"  # messages contain names; cookies persist

# Failures are counted by username: behind a proxy all clients share one IP address, and an attacker can change theirs.
AXES_LOCKOUT_PARAMETERS = ["username"]
SILENCED_SYSTEM_CHECKS = ["axes.W006"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "account/locked.html"
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "code"]
OTP_TOTP_ISSUER = "Dentweb"
OTP_ADMIN_HIDE_SENSITIVE_DATA = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {"()": "dentweb.logs.RedactingFormatter", "fmt": "%(asctime)s %(levelname)s %(name)s %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "matching": {"level": "INFO"},
        "axes": {"level": "ERROR"},  # its warnings include the username
        "pydicom": {"level": "CRITICAL"},  # its warnings include DICOM header values
        "waitress.queue": {"level": "ERROR"},
    },
}
