"""Time startup and the management commands, on a small store and on one ten times a large incident."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from matching.lab.benchmarks.http_client import HttpClient
from matching.lab.benchmarks.processes import run_command, run_server
from matching.lab.benchmarks.timing import measure_seconds, parse_positive_int
from matching.lab.demo.people import DemoPerson
from matching.lab.fixtures import bulk_incident
from matching.lab.tables import Cell, Table
from matching.models import EventAction, Incident, Queue
from matching.services.core import custody_log, jobs
from matching.services.maintenance import erasure
from matching.services.storage import blob_store

IMPORTED_PERSON_COUNT = 4  # with two films each
LARGE_FILE_COUNT = 100
LARGE_FILE_BYTES = 5_000_000


class Duration(NamedTuple):
    wall_seconds: float
    cpu_seconds: float  # of child processes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--small", type=parse_positive_int, default=60, help="cases, and as many subjects")
    parser.add_argument("--large", type=parse_positive_int, default=5000, help="the same, for the large store")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    with TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        yield _time_store_independent_commands(directory)
        call_command("migrate", verbosity=0)
        user = User.objects.create_superuser("office")
        templates = [bulk_incident.create_template_person(index) for index in range(2)]
        small_incident = bulk_incident.populate_incident(options.small, templates)
        small_durations = _time_store_commands(small_incident, user, directory / "small")
        yield _measure_cost_per_gigabyte(small_incident, user, directory / "large_files")
        initial_bytes = _get_database_bytes()
        large_incident = bulk_incident.populate_incident(options.large, templates)
        large_durations = _time_store_commands(large_incident, user, directory / "large")
        rows = []
        for name, small in small_durations.items():
            large = large_durations[name]
            rows.append((name, small.wall_seconds, large.wall_seconds, small.cpu_seconds, large.cpu_seconds))
        yield Table(
            f"On a store of {options.small:,} and then {options.large:,} more cases, and as many subjects",
            ("command", "small, s", "large, s", "small, processor s", "large, processor s"),
            rows,
            "Each once, in a new process, on SQLite. Originals are tiny stand-ins and the pictures are those of two "
            "synthetic people, so this is the cost for each row and file; the cost for each byte is above.",
        )
        bytes_per_record = (_get_database_bytes() - initial_bytes) / (2 * options.large)
        yield _measure_storage(templates[0], bytes_per_record)


def _time_operations(operations: Mapping[str, Callable[[], object]]) -> dict[str, Duration]:
    """Call each of `operations` once, in order, and return the durations by name."""
    durations = {}
    for name, operation in operations.items():
        before = os.times()
        wall_seconds = measure_seconds(operation)
        after = os.times()
        durations[name] = Duration(
            wall_seconds, after.children_user + after.children_system - before.children_user - before.children_system
        )
    return durations


def _time_store_independent_commands(directory: Path) -> Table:
    """Write sample films to `directory`/am and `directory`/pm, and time the commands that read no store."""
    for index in range(IMPORTED_PERSON_COUNT):
        person = DemoPerson(200 + index)
        for side, source_files in [
            ("am", person.create_antemortem_files(panoramic=False)),
            ("pm", person.create_postmortem_files()),
        ]:
            person_directory = directory / side / f"NEW-{index}"
            person_directory.mkdir(parents=True)
            for file in source_files:
                (person_directory / file.name).write_bytes(file.data)
    run_identify = partial(run_command, "identify", "--am", directory / "am", "--pm", directory / "pm")
    run_identify()  # the first run after installation includes JIT compilation
    film_path = next(directory.glob("pm/*/*"))
    operations = {
        "help": partial(run_command, "help"),
        "migrate, making a new store": partial(run_command, "migrate", store=directory / "new"),
        "analyse, one film": partial(run_command, "analyse", film_path, "--out", directory / "analysed"),
        f"identify, {IMPORTED_PERSON_COUNT} against {IMPORTED_PERSON_COUNT}": run_identify,
    }
    rows = [(name, *duration) for name, duration in _time_operations(operations).items()]
    return Table("Whatever the store holds", ("command", "seconds", "processor s"), rows, "Synthetic films.")


def _time_store_commands(incident: Incident, user: User, directory: Path) -> dict[str, Duration]:
    def load_first_page() -> None:
        with run_server("--no-workers") as port:
            status = HttpClient(port, user).get("/").status
            if status != HTTPStatus.OK:
                raise RuntimeError(f"Expected status 200 from the worklist, got {status}.")

    run_import = partial(run_command, "import", "am", directory.parent / "am", "--incident", incident.name)
    operations: dict[str, Callable[[], None]] = {
        "serve, to the first page": load_first_page,
        "import, preview": run_import,
        f"import, {IMPORTED_PERSON_COUNT} people, not analysed": partial(run_import, "--yes", "--no-analysis"),
    }
    return _time_file_commands(directory) | _time_operations(operations)


def _measure_cost_per_gigabyte(incident: Incident, user: User, directory: Path) -> Table:
    """Return the time that each gigabyte of originals adds to `verify`, `backup` and `restore`."""
    baseline_durations = _time_file_commands(directory / "before")
    subject = incident.subjects.create(reference="Heavy")
    for seed in range(LARGE_FILE_COUNT):
        digest = bulk_incident.write_blob(blob_store.ORIGINALS, Random(seed).randbytes(LARGE_FILE_BYTES))
        exhibit = subject.exhibits.create(sha256=digest, size=LARGE_FILE_BYTES)
        custody_log.record_event(user, EventAction.UPLOADED, exhibit, digest=digest)
    loaded_durations = _time_file_commands(directory / "after")
    erasure.erase_subject(subject, by=user, version=subject.version, authority="Benchmark")
    jobs.drain_queues(Queue.SEARCH)
    gigabytes = LARGE_FILE_COUNT * LARGE_FILE_BYTES / 1e9
    rows: list[tuple[Cell, ...]] = [
        (name, *((after - before) / gigabytes for before, after in zip(baseline, loaded_durations[name])))
        for name, baseline in baseline_durations.items()
    ]
    note = f"From adding {gigabytes} GB of files that do not compress, and that the system still has in memory."
    return Table("For each gigabyte of files", ("command", "seconds", "processor s"), rows, note)


def _time_file_commands(directory: Path) -> dict[str, Duration]:
    """Time the commands that read every stored file, with their output in `directory`."""
    directory.mkdir(parents=True)
    backup_path = directory / "backup.zip"
    operations = {
        "verify": partial(run_command, "verify"),
        "backup": partial(run_command, "backup", backup_path),
        "restore, with its verify": partial(run_command, "restore", backup_path, store=directory / "restored"),
    }
    return _time_operations(operations)


def _get_database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        return int(cursor.fetchone()[0])


def _measure_storage(template: bulk_incident.TemplatePerson, bytes_per_record: float) -> Table:
    rows = [("database, kB for each case or subject", bytes_per_record / 1000)]
    for image in template.images["am"]:
        analysis = image.analysis_fields
        label = f"{analysis['view']} of {analysis['width']:,} x {analysis['height']:,}"
        rows.append((f"{label}: pixels, kB", len(blob_store.PIXELS.read(image.radiograph_fields["pixels"])) / 1000))
        rows.append((f"{label}: features, kB", len(blob_store.FEATURES.read(analysis["features"])) / 1000))
    return Table("Storage", ("", "value"), rows, "The database's share includes a search for each case.")
