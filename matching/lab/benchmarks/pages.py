"""Time every page, fragment, image and admin list, on a small store and on one ten times a large incident."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from logging import ERROR, getLogger
from statistics import median
from typing import Any

from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from matching.lab.benchmarks.http_client import create_test_client
from matching.lab.benchmarks.timing import parse_positive_int
from matching.lab.demo.people import DemoPerson
from matching.lab.fixtures import bulk_incident
from matching.lab.fixtures.route_fixtures import RouteFixtures, create_route_fixtures
from matching.lab.fixtures.routes import iter_routes
from matching.lab.tables import Table
from matching.models import Incident, Job, Radiograph
from matching.views.match_list import TAB_LABELS

ADMIN_QUERIES = {
    "subject": ["q=Tanaka", "analysis=failed", "analysis=none", "attention=shared", "o=2"],
    "exhibit": ["q=panoramic", "attention=shared"],
    "radiograph": ["q=AM-00007", "analysis=pending"],
}
# Additional query strings by route name. A page number beyond the end returns the last page.
QUERY_VARIANTS = {
    "worklist": ["q=007", "verdict=credible", "assignee=me&status=open", "page=99999"],
    "subjects": ["q=alvarez", "page=99999"],
    "choose-subject": ["q=alvarez"],
    "incident-log": ["page=99999"],
    "board": [*(f"show={tab}" for tab in list(TAB_LABELS)[1:]), "page=99999"],
    **{f"admin:matching_{model}_changelist": queries for model, queries in ADMIN_QUERIES.items()},
}


@dataclass(frozen=True)
class RequestCost:
    milliseconds: float
    query_count: int
    kilobytes: float


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--small", type=parse_positive_int, default=60, help="cases, and as many subjects")
    parser.add_argument("--large", type=parse_positive_int, default=5000, help="the same, for the large store")
    parser.add_argument("--repeats", type=parse_positive_int, default=3)
    parser.add_argument("--processor", action="store_true", help="time by the processor, for a busy machine")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    call_command("migrate", verbosity=0)
    getLogger("django.request").setLevel(ERROR)  # suppresses the 405 warnings of POST-only routes
    Incident.objects.create(name="Another")  # with a single incident, the selection page only redirects
    templates = [bulk_incident.create_template_person(index) for index in range(2)]
    small, large = (
        _measure_routes(create_route_fixtures(bulk_incident.populate_incident(max(size, 2), templates)), options)
        for size in (options.small, options.large)
    )
    rows = [
        (
            name,
            small[name].milliseconds,
            cost.milliseconds,
            small[name].query_count,
            cost.query_count,
            round(cost.kilobytes),
        )
        for name, cost in sorted(large.items(), key=lambda item: -item[1].milliseconds)
    ]
    yield Table(
        f"Every GET and some POSTs, with {options.small:,} and then {options.large:,} cases and as many subjects",
        ("route", "small, ms", "large, ms", "small, queries", "large, queries", "large, kB"),
        rows,
        f"The median of {options.repeats} by the {'processor' if options.processor else 'clock'}, after one to warm "
        "up, in one process on SQLite with no network and nothing cached. Each record has two radiographs of real size "
        "and a chart, and each case a search. The pictures are synthetic, of two people. A page is timed without the "
        "pictures on it, which have rows of their own. A POST is timed once; the one to the list of subjects "
        "exports them all.",
    )


def iter_urls(fixtures: RouteFixtures) -> Iterator[tuple[str, str]]:
    """Yield a label and a URL for each route and for each of its QUERY_VARIANTS."""
    case = fixtures.instances["case"]
    subject = fixtures.instances["subject"]
    pm, am = (Radiograph.objects.filter_by_owner(owner)[0].uuid for owner in (case, subject))
    for route in iter_routes():
        url = route.build_url(fixtures)
        yield route.name, f"{url}?pm={pm}&am={am}" if route.name.startswith("light-box") else url
        for query in QUERY_VARIANTS.get(route.name, ()):
            yield f"{route.name}?{query}", f"{url}?{query}"


def _measure_routes(fixtures: RouteFixtures, options: Namespace) -> dict[str, RequestCost]:
    """Measure each route as the least privileged user with access, because a superuser skips permission checks."""
    clients = [create_test_client(user) for user in (fixtures.examiner, fixtures.administrator, fixtures.superuser)]
    costs = {}
    for name, url in iter_urls(fixtures):
        client = next((client for client in clients if client.get(url).status_code == HTTPStatus.OK), None)
        if client:
            samples = [
                _measure_request(partial(client.get, url), use_cpu_time=options.processor)
                for _ in range(options.repeats)
            ]
            costs[name] = RequestCost(
                median(sample.milliseconds for sample in samples), samples[0].query_count, samples[0].kilobytes
            )
    for name, (url, fields) in _build_post_requests(fixtures).items():
        costs[f"POST {name}"] = _measure_request(partial(clients[1].post, url, fields), use_cpu_time=options.processor)
    Job.objects.filter(state=Job.State.QUEUED).delete()  # other benchmarks time the jobs that the POSTs queued
    return costs


def _build_post_requests(fixtures: RouteFixtures) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return (URL, fields) by route name for frequent or size-dependent POSTs. The last erases the subject."""
    case = fixtures.instances["case"]
    subject = fixtures.instances["subject"]
    film = SimpleUploadedFile("film.png", DemoPerson(1).create_postmortem_files()[0].data)
    export_fields = {"action": "export_records", "select_across": 1, "index": 0, "_selected_action": subject.pk}
    erasure_fields = {
        "version": subject.version,
        "authority": "Order 7",
        "override": "Ordered",
        "reference": subject.reference,
    }
    requests: list[tuple[str, Any, dict[str, Any]]] = [
        ("case-comment", case, {"text": "Seen."}),
        ("search-start", case, {"method": "fused"}),
        ("pm-upload", case, {"uploads": film}),
        ("board-search", case.incident, {}),
        ("admin:matching_subject_changelist", None, export_fields),
        ("admin:matching_subject_erase", subject, erasure_fields),
    ]
    return {
        name: (reverse(name, args=[instance.uuid] if instance else []), fields) for name, instance, fields in requests
    }


def _measure_request(send_request: Callable[[], Any], *, use_cpu_time: bool) -> RequestCost:
    clock = time.process_time if use_cpu_time else time.perf_counter
    cache.clear()
    with CaptureQueriesContext(connection) as queries:
        start_time = clock()
        response = send_request()
        body_bytes = len(response.getvalue())
        seconds = clock() - start_time
    if response.status_code >= HTTPStatus.BAD_REQUEST:
        raise RuntimeError(
            f"Expected a status below 400 from {response.request['PATH_INFO']}, got {response.status_code}."
        )
    return RequestCost(1000 * seconds, len(queries), body_bytes / 1000)
