"""The `restore` command: load a backup into an empty store."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command

from matching.management.base import PlainCommand, progress_bar
from matching.services.maintenance import backup_restore


class Command(PlainCommand):
    help = "Fill an empty store from a backup, then verify it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a zip that `dentweb backup` wrote")

    def handle(self, *, file: Path, **options: Any) -> None:
        manifest = backup_restore.restore_backup(file, progress_bar)
        self.stdout.write(f"Restored the store as it was at {manifest['made_at']}.")
        call_command("verify", includes=manifest["last_event"], stdout=self.stdout, stderr=self.stderr)
