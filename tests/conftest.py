"""Shared fixtures: an isolated store, users in each role, HTTP clients and a browser."""

import gc
import shutil
from functools import lru_cache

import numpy as np
import pytest
from django.test import Client

from matching.engine.extraction import networks
from matching.models import Role
from tests import factories
from tests.servers import skip_or_fail

GC_THRESHOLD = 20_000  # allocations between collections
BROWSER_TIMEOUT_MS = 20_000  # only a failing assertion waits this long, and the machine may be under load


def pytest_collection_finish():
    """Exclude the imported modules from garbage collection, which would otherwise traverse them thousands of times."""
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)


@pytest.fixture(scope="session", autouse=True)
def cache_network_outputs():
    """Run each network once for each distinct input, since many tests analyse the same few synthetic images."""
    run_network = networks.run_network

    @lru_cache(maxsize=200)
    def compute_outputs(name, shape, content):
        return run_network(name, np.frombuffer(content, np.float32).reshape(shape))

    def run_cached_network(name, batch):
        assert batch.dtype == np.float32
        return [output.copy() for output in compute_outputs(name, batch.shape, batch.tobytes())]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(networks, "run_network", run_cached_network)
        yield


@pytest.fixture(autouse=True)
def store(settings, tmp_path_factory):
    """A temporary directory for the stored files and the search index of one test."""
    directory = tmp_path_factory.mktemp("store")
    storage_settings = {**settings.STORAGES["default"], "OPTIONS": {"location": directory / "files"}}
    settings.STORAGES = {**settings.STORAGES, "default": storage_settings}
    settings.INDEX_DIR = directory / "index"
    return directory


@pytest.fixture
def incident(db):
    return factories.create_incident(name="Ferry")


@pytest.fixture
def examiner(incident):
    return factories.create_member(incident, "examiner", Role.EXAMINER)


@pytest.fixture
def teammate(incident):
    return factories.create_member(incident, "teammate", Role.EXAMINER)


@pytest.fixture
def viewer(incident):
    return factories.create_member(incident, "viewer", Role.VIEWER)


@pytest.fixture
def administrator(incident):
    """An administrator of `incident` only. For a superuser, use pytest-django's `admin_user`."""
    return factories.create_member(incident, "administrator", Role.ADMINISTRATOR)


@pytest.fixture
def outsider(db):
    """An administrator of another incident, with no role in `incident`."""
    return factories.create_member(factories.create_incident(name="Elsewhere"), "outsider", Role.ADMINISTRATOR)


@pytest.fixture
def case(incident):
    return factories.create_case(incident, reference="PM-001")


@pytest.fixture
def subject(incident):
    return factories.create_subject(incident, reference="AM-001", family_name="Lindqvist", given_names="Maja")


@pytest.fixture
def stub_pdf_reports(monkeypatch):
    """Replace PDF typesetting, which is most of the cost of a signature and has tests of its own."""
    monkeypatch.setattr(
        "matching.reports.layout.render_report_pdf", lambda *_, snapshot_sha256: snapshot_sha256.encode()
    )


@pytest.fixture
def client_for(db):
    """A factory: `client_for(user)` returns a test client that is signed in as `user`."""

    def create_client(user):
        client = Client()
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return client

    return create_client


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    executable_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable_path:
        skip_or_fail("Expected chromium or chromium-browser on PATH, found neither.")
    # Playwright keeps an event loop running in this thread, which Django detects as an async context.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        expect.set_options(timeout=BROWSER_TIMEOUT_MS)
        browser = playwright.chromium.launch(executable_path=executable_path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page_for(chromium, live_server, client_for, settings):
    """A factory: `page_for(user)` returns a page in a new browser context that is signed in as `user`.

    Any console error fails the test. A test that expects one must remove it from `page_for.errors`.
    """
    contexts = []

    def record_console_error(message):
        if message.type == "error":
            open_page.errors.append(message.text)

    def open_page(user=None):
        context = chromium.new_context(base_url=live_server.url, viewport={"width": 1440, "height": 900})
        contexts.append(context)
        if user:
            cookie_name = settings.SESSION_COOKIE_NAME
            session_key = client_for(user).cookies[cookie_name].value
            context.add_cookies([{"name": cookie_name, "value": session_key, "url": live_server.url}])
        page = context.new_page()
        page.on("console", record_console_error)
        page.on("pageerror", lambda error: open_page.errors.append(str(error)))
        return page

    open_page.errors = []
    yield open_page
    for context in contexts:
        context.close()
    assert open_page.errors == []


@pytest.fixture(scope="session")
def assert_accessible():
    """A function that asserts that axe-core reports no violation for a page."""
    from axe_playwright_python.sync_playwright import Axe

    def assert_no_violations(page):
        # Preloading fetches stylesheets with requests that the CSP blocks.
        results = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
        assert results.violations_count == 0, results.generate_report()

    return assert_no_violations
