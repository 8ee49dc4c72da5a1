"""Load-test SQLite with twenty concurrent examiners and continuous searches: errors, lost edits and latency."""

import re
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from html import unescape
from http import HTTPStatus
from random import Random
from typing import NamedTuple

import numpy as np
from django.contrib.auth.models import User
from django.core.management import call_command
from django.urls import reverse

from matching.common.parallel import CPU_COUNT
from matching.lab.benchmarks.http_client import HttpClient, Response
from matching.lab.benchmarks.processes import run_server
from matching.lab.benchmarks.timing import parse_positive_int, time_call
from matching.lab.fixtures import bulk_incident
from matching.lab.tables import Cell, Table
from matching.models import Case, Comment, Radiograph, Search, Subject
from matching.services.maintenance import integrity
from matching.services.storage import blob_store

ACTIVE_CASE_COUNT = 60  # cases that the examiners open
CONTENDED_CASE_COUNT = 3  # cases that all examiners edit
IMAGE_URL_PATTERN = re.compile(r'(?:href|src)="(/radiographs/[^"]+\.jpg[^"]*)"')
CONFLICT_TEXT = "Someone else"
SEARCH_TIMEOUT_SECONDS = 600
PAGE_REQUESTS = "pages"
IMAGE_REQUESTS = "pictures on them"
SAVE_REQUESTS = "saves"


class ActiveCase(NamedTuple):
    case: Case
    search: Search
    top_subject: Subject


@dataclass
class SessionStatistics:
    """The measurements of one simulated examiner."""

    latencies: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # seconds, by request kind
    error_count: int = 0
    conflict_count: int = 0
    acknowledged_tokens: list[str] = field(default_factory=list)  # unique strings that the server reported as saved


class SimulatedExaminer:
    """A user who opens pages, comments and edits at random."""

    def __init__(self, client: HttpClient, seed: int, active_cases: list[ActiveCase]) -> None:
        self.client = client
        self.seed = seed
        self.active_cases = active_cases
        self.rng = Random(seed)
        self.statistics = SessionStatistics()

    def run_session(self, deadline: float, mean_pause_seconds: float) -> SessionStatistics:
        """Perform random actions until `time.monotonic()` reaches `deadline`."""
        while True:
            pause_seconds = self.rng.uniform(0, 2 * mean_pause_seconds)
            if pause_seconds >= deadline - time.monotonic():
                return self.statistics
            time.sleep(pause_seconds)
            [action] = self.rng.choices([self.open_page, self.post_comment, self.edit_notes], weights=[8, 1, 1])
            action()

    def open_page(self) -> None:
        case, search, subject = self.rng.choice(self.active_cases)
        urls = [
            *[case.get_absolute_url(), search.get_absolute_url()] * 2,
            subject.get_absolute_url(),
            *(reverse(name) for name in ("worklist", "subjects")),
            *(reverse(name, args=[case.uuid, subject.uuid]) for name in ("comparison", "light-box")),
            reverse("board", args=[case.incident.uuid]),
        ]
        page = self._send_request(PAGE_REQUESTS, self.rng.choice(urls))
        for image_url in set(IMAGE_URL_PATTERN.findall(page.text)):
            self._send_request(IMAGE_REQUESTS, unescape(image_url))

    def post_comment(self) -> None:
        case = self.rng.choice(self.active_cases).case
        token = self._generate_token()
        response = self._send_request(SAVE_REQUESTS, reverse("case-comment", args=[case.uuid]), {"text": token})
        if response.status == HTTPStatus.OK:
            self.statistics.acknowledged_tokens.append(token)

    def edit_notes(self) -> None:
        """Append a token to the notes of a contended case, with up to a second between GET and POST."""
        case = self.rng.choice(self.active_cases[:CONTENDED_CASE_COUNT]).case
        token = self._generate_token()
        url = reverse("case-edit", args=[case.uuid])
        form_html = self._send_request(PAGE_REQUESTS, url).text
        [version] = re.findall(r'"seen_version" value="(\d+)"', form_html)
        [notes] = re.findall(r">([^<]*)</textarea", form_html)
        time.sleep(self.rng.random())
        fields = {"reference": case.reference, "status": "open", "seen_version": version, "notes": f"{notes} {token}"}
        response = self._send_request(SAVE_REQUESTS, url, fields)
        if CONFLICT_TEXT in response.text:
            self.statistics.conflict_count += 1
        elif "HX-Redirect" in response.headers or response.status == HTTPStatus.FOUND:
            self.statistics.acknowledged_tokens.append(token)
        else:
            self.statistics.error_count += 1

    def _generate_token(self) -> str:
        return f"{self.seed}-{self.rng.getrandbits(48):x}"

    def _send_request(self, kind: str, url: str, fields: dict[str, str] | None = None) -> Response:
        """POST `fields` to `url`, or GET it if there are none, and record the latency under `kind`."""
        response, seconds = time_call(lambda: self.client.post(url, fields) if fields else self.client.get(url))
        self.statistics.latencies[kind].append(seconds)
        if response.status >= HTTPStatus.BAD_REQUEST and CONFLICT_TEXT not in response.text:
            self.statistics.error_count += 1
        return response


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=parse_positive_int, default=500, help="cases, and as many subjects")
    parser.add_argument(
        "--examiners", type=int, choices=range(1, bulk_incident.MEMBER_COUNT + 1), default=bulk_incident.MEMBER_COUNT
    )
    parser.add_argument("--seconds", type=parse_positive_int, default=60)
    parser.add_argument("--pause", type=float, default=2, help="the mean seconds between one examiner's clicks")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    call_command("migrate", verbosity=0)
    bulk_incident.populate_incident(options.size, [bulk_incident.create_template_person(index) for index in range(2)])
    active_cases = _prepare_active_cases()
    users = list(User.objects.all())[: options.examiners]
    with run_server() as port, ThreadPoolExecutor(len(users)) as pool:
        examiners = [SimulatedExaminer(HttpClient(port, user), seed, active_cases) for seed, user in enumerate(users)]
        _run_search(examiners[0].client, active_cases[-1].case)  # makes the worker build its index
        deadline = time.monotonic() + options.seconds
        futures = [pool.submit(examiner.run_session, deadline, options.pause) for examiner in examiners]
        search_count = 0
        while time.monotonic() < deadline:
            _run_search(examiners[0].client, active_cases[-1 - search_count % len(active_cases)].case)
            search_count += 1
        sessions = [future.result() for future in futures]
    yield _tabulate_latencies(sessions, options)
    yield _tabulate_outcomes(sessions, search_count)


def _tabulate_latencies(sessions: list[SessionStatistics], options: Namespace) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for kind in (PAGE_REQUESTS, IMAGE_REQUESTS, SAVE_REQUESTS):
        latencies = [seconds for session in sessions for seconds in session.latencies[kind]]
        if latencies:
            rows.append((kind, len(latencies), *(1000 * np.percentile(latencies, [50, 95, 100]))))
    return Table(
        f"{len(sessions)} examiners for {options.seconds} s, {options.size:,} cases and as many subjects, "
        f"{CPU_COUNT} cores",
        ("", "requests", "median, ms", "95th centile, ms", "slowest, ms"),
        rows,
        "Over HTTP on loopback, against `serve` with its defaults, the load sharing the cores. Each examiner clicks "
        f"every {options.pause:g} s on average: 8 times in 10 to open a page and then its pictures, once to comment, "
        f"once to edit one of {CONTENDED_CASE_COUNT} cases. A new search is asked for as each ends. The pictures are "
        "synthetic.",
    )


def _tabulate_outcomes(sessions: list[SessionStatistics], search_count: int) -> Table:
    stored_texts = [*Case.objects.values_list("notes", flat=True), *Comment.objects.values_list("text", flat=True)]
    stored_tokens = set(" ".join(stored_texts).split())
    acknowledged_tokens = [token for session in sessions for token in session.acknowledged_tokens]
    rows = [
        ("errors", sum(session.error_count for session in sessions)),
        ("edits and comments acknowledged", len(acknowledged_tokens)),
        ("of those, lost", len(set(acknowledged_tokens) - stored_tokens)),
        ("edits refused because another came first", sum(session.conflict_count for session in sessions)),
        ("searches finished", search_count),
        ("faults that verify finds", len(list(integrity.find_integrity_errors()))),
    ]
    return Table("Outcomes", ("", "count"), rows)


def _prepare_active_cases() -> list[ActiveCase]:
    """Select the active cases, and give their radiographs distinct pixel files so that no thumbnail is shared."""
    active_cases = []
    for search in Search.objects.select_related("case__incident").order_by("pk")[:ACTIVE_CASE_COUNT]:
        top_subject = search.candidates.get(rank=1).subject
        for radiograph in Radiograph.objects.filter_by_owner(search.case) | Radiograph.objects.filter_by_owner(
            top_subject
        ):
            unique_content = (
                blob_store.PIXELS.read(radiograph.pixels) + radiograph.uuid.bytes
            )  # zlib ignores the suffix
            radiograph.pixels = bulk_incident.write_blob(blob_store.PIXELS, unique_content)
            radiograph.save(update_fields=["pixels"])
        active_cases.append(ActiveCase(search.case, search, top_subject))
    return active_cases


def _run_search(client: HttpClient, case: Case) -> None:
    """Start a search for `case` over HTTP, and wait until its job succeeds."""
    client.post(reverse("search-start", args=[case.uuid]), {"method": "fused"})
    job = case.searches.all()[0].job
    if not job:
        raise RuntimeError(f"No search job was queued for case {case.reference}.")
    deadline = time.monotonic() + SEARCH_TIMEOUT_SECONDS
    while job.is_pending and time.monotonic() < deadline:
        time.sleep(0.1)
        job.refresh_from_db()
    if job.is_pending or job.has_failed:
        raise RuntimeError(f"Expected search job {job.pk} to be done, but its state is {job.state}. {job.error}")
