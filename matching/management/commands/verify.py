"""The `verify` command: check the integrity of the custody log and stored files."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from matching.management.base import StoreCommand, progress_bar
from matching.models import Event
from matching.services.maintenance import integrity


class Command(StoreCommand):
    help = "Check the custody log, every stored file and every signed snapshot."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--includes",
            metavar="HASH",
            help="the last hash that an earlier run printed, to show that the log was not cut short or rewritten",
        )
        parser.add_argument("--mend", action="store_true", help="first rebuild missing pixel and feature files")

    def handle(self, *, includes: str | None, mend: bool, **options: Any) -> None:
        if mend:
            integrity.repair_derived_files(progress_bar)
        last_event = Event.objects.last()
        errors = list(integrity.find_integrity_errors(progress_bar))
        if includes and not Event.objects.filter(hash=includes.strip().lower()).exists():
            errors.append("The custody log does not include that hash: it has been cut short or rewritten since.")
        for error in errors:
            self.stderr.write(error)
        if errors:
            raise CommandError(f"The store does not verify. Faults: {len(errors)}.")
        self.stdout.write(f"The store verifies. Custody events: {last_event.number if last_event else 0}.")
        if last_event:
            self.stdout.write(f"Keep this hash somewhere else, for a later --includes: {last_event.hash}")
