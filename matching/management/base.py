"""Base classes and output helpers for the management commands."""

import sys
from functools import partial
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from tqdm import tqdm

from matching.engine.types.paths import WeightsMismatchError
from matching.services.core.errors import ServiceError

# A redirected stderr keeps every redraw, so it is updated less often than a terminal.
REDRAW_INTERVAL_SECONDS = 0.1 if sys.stderr.isatty() else 10

progress_bar = partial(tqdm, leave=False, mininterval=REDRAW_INTERVAL_SECONDS)


class PlainCommand(BaseCommand):
    """A command that skips system checks, which import every view, and reports expected errors without a traceback."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except (ServiceError, WeightsMismatchError) as error:
            raise CommandError(error) from None
        except OSError as error:
            if error.filename is None:
                raise
            raise CommandError(f"{error.filename}: {error.strerror}.") from None


class StoreCommand(PlainCommand):
    """A command that needs the database, and raises CommandError if any migration is unapplied."""

    def execute(self, *args: Any, **options: Any) -> str | None:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise CommandError("The store is new or from an older version. Run `dentweb serve` or `dentweb migrate`.")
        return super().execute(*args, **options)


def replace_control_characters(text: str) -> str:
    """Replace unprintable characters with "?". A file name may contain terminal escape sequences."""
    return "".join(character if character.isprintable() else "?" for character in text)
