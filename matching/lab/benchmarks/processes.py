"""Run the `dentweb` command in a subprocess, on the benchmark's temporary store."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dentweb
from matching.lab.benchmarks.http_client import find_free_port

# The working directory, so that the subprocess imports this source tree whether or not it is installed.
SOURCE_ROOT = Path(dentweb.__file__).parents[1]
BASE_COMMAND = [sys.executable, "-m", "dentweb"]


def run_command(*arguments: object, store: Path | None = None) -> None:
    """Run `dentweb` with `arguments`, on the data directory `store` if given. Raise RuntimeError if it fails."""
    environment = os.environ | ({"DENTWEB_DATA": str(store)} if store else {})
    command = [*BASE_COMMAND, *map(str, arguments)]
    result = subprocess.run(command, cwd=SOURCE_ROOT, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"dentweb {arguments[0]} exited with status {result.returncode}: {result.stderr[-2000:]}")


@contextmanager
def run_server(*arguments: str) -> Iterator[int]:
    """Run `dentweb serve` with `arguments` during the block, and yield its loopback port."""
    port = find_free_port()
    command = [*BASE_COMMAND, "serve", f"--port={port}", *arguments]
    with subprocess.Popen(command, cwd=SOURCE_ROOT, stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise RuntimeError(f"The server on port {port} exited before printing its startup line.")
            yield port
        finally:
            process.terminate()
