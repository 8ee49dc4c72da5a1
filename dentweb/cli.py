"""The `dentweb` command, which selects a store and then runs a Django management command."""

import io
import os
import sys
from tempfile import TemporaryDirectory

from django.core.management import execute_from_command_line

# These commands read only the files in their arguments, so they must neither require nor create a store.
STORELESS_COMMANDS = {"analyse", "benchmark", "evaluate", "help", "identify", "train"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "dentweb.settings")
    # Radiographs are already processed in parallel, so a BLAS thread pool would oversubscribe the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it has a code page that lacks most letters
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    command, *options = sys.argv[1:] or ["help"]
    if command == "serve" and "--demo" in options:
        os.environ["DENTWEB_DEMO"] = "true"
    if command in STORELESS_COMMANDS or command.startswith("-"):
        with TemporaryDirectory(prefix="dentweb-") as temporary_directory:
            isolate_store(temporary_directory)
            execute_from_command_line()
    else:
        execute_from_command_line()


def isolate_store(data_directory: str) -> None:
    """Make this process and its children use a store in `data_directory`, overriding the environment."""
    for name in ("DATABASE_URL", "REDIS_URL", "DENTWEB_S3_BUCKET", "DENTWEB_DEMO"):
        os.environ.pop(name, None)
    os.environ["DENTWEB_DATA"] = data_directory
