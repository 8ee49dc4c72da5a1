"""Measure the duration and peak memory of bulk import at several sizes.

Each measurement runs the `import` command in a new process with a new store, and includes startup.
"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image

from matching.common.parallel import CPU_COUNT
from matching.lab.benchmarks.timing import MAX_RSS_UNIT_BYTES, parse_positive_int, time_call
from matching.lab.tables import Cell, Table
from matching.services.core.errors import ServiceError

FILES_PER_PERSON = 4
_SETUP_SCRIPT = """
from matching.services.records import accounts
accounts.create_first_administrator(username="a", password="")
"""
# A child inherits its parent's peak memory, so the command is started by a minimal intermediate process.
_MEASUREMENT_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_memory_mb: float


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--sizes", type=parse_positive_int, nargs="+", default=[100, 1000], help="image counts")
    parser.add_argument("--images", type=Path, nargs="+", help="directories of JPEG files (default: synthetic films)")
    parser.add_argument("--analyse", action="store_true", help="also analyse them, as the command does by default")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    if sys.platform == "win32":
        raise ServiceError("This benchmark reads the resource usage of child processes, which Windows does not report.")
    image_paths = sorted(path for directory in options.images or () for path in directory.rglob("*.jpg"))
    if options.images and len(image_paths) < max(options.sizes):
        raise ServiceError(f"Expected at least {max(options.sizes)} JPEG files in --images, found {len(image_paths)}.")
    yield Table(
        "Bulk import, with analysis" if options.analyse else "Bulk import, without analysis",
        ["Images", "Seconds", "ms an image", "CPU ms an image", "Cores busy", "Peak MB", "Second run, s"],
        [_measure_import(size, image_paths, analyse=options.analyse) for size in options.sizes],
        f"{'Real' if image_paths else 'Synthetic'} images, {FILES_PER_PERSON} a person, on {CPU_COUNT} cores, start-up "
        "included. Peak memory is that of the largest process.",
    )


def _measure_import(image_count: int, image_paths: list[Path], *, analyse: bool) -> list[Cell]:
    """Import `image_count` images twice into a new store, and return one table row."""
    with TemporaryDirectory() as directory:
        store = Path(directory, "store")
        source_directory = Path(directory, "source")
        _write_import_source(source_directory, image_count, image_paths)
        _measure_command(store, "migrate")
        _measure_command(store, "shell", "--command", _SETUP_SCRIPT)
        arguments = ["import", "am", str(source_directory), "--yes"]
        if not analyse:
            arguments.append("--no-analysis")
        usage = _measure_command(store, *arguments)
        repeat_usage = _measure_command(store, *arguments)
    return [
        image_count,
        usage.wall_seconds,
        1000 * usage.wall_seconds / image_count,
        1000 * usage.cpu_seconds / image_count,
        usage.cpu_seconds / usage.wall_seconds,
        usage.peak_memory_mb,
        repeat_usage.wall_seconds,
    ]


def _write_import_source(directory: Path, image_count: int, image_paths: list[Path]) -> None:
    """Fill `directory` with links to evenly spaced `image_paths`, or with synthetic films if there are none."""
    from matching.lab.synthetic import bitewing, make_person

    for index in range(image_count):
        person_index = index // FILES_PER_PERSON
        path = directory / f"AM-{person_index}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if image_paths:
            path.symlink_to(image_paths[index * len(image_paths) // image_count].resolve())
        else:
            film = bitewing(make_person(person_index), tooth=36, seed=index).image
            Image.fromarray(np.rint(film * 255).astype(np.uint8)).save(path, quality=92)


def _measure_command(store: Path, *arguments: str) -> ResourceUsage:
    """Run `dentweb` with `arguments` on `store`, and return the usage of the process and its children."""
    environment = {**os.environ, "DENTWEB_DATA": str(store), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", _MEASUREMENT_SCRIPT, sys.executable, "-m", "dentweb", *arguments]
    output, wall_seconds = time_call(lambda: subprocess.check_output(command, env=environment))
    cpu_seconds, max_rss = map(float, output.split())
    return ResourceUsage(wall_seconds, cpu_seconds, max_rss * MAX_RSS_UNIT_BYTES / 1e6)
