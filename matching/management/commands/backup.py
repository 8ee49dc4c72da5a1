"""The `backup` command: write the database and stored files to a zip archive."""

import signal
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.template.defaultfilters import filesizeformat

from matching.management.base import StoreCommand, progress_bar
from matching.services.maintenance import backup


class Command(StoreCommand):
    help = "Copy every record and file into one zip, while the store stays in use."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the zip to write; it must not exist yet")

    def handle(self, *, file: Path, **options: Any) -> None:
        # The default action of SIGTERM skips `finally` blocks, which would leave the partial file on disk.
        previous_handler = signal.signal(signal.SIGTERM, lambda signal_number, frame: sys.exit(128 + signal_number))
        try:
            result = backup.create_backup(file, progress_bar)
        finally:
            signal.signal(signal.SIGTERM, previous_handler)
        row_count = sum(result.manifest["rows"].values())
        file_count = result.manifest["files"]
        size_text = filesizeformat(file.stat().st_size)
        self.stdout.write(f"Wrote {file}: {row_count:,} rows and {file_count:,} files, {size_text}.")
        for path in result.damaged_paths:
            self.stderr.write(f"{path} is missing or altered in the store, and so in the backup.")
        if result.damaged_paths:
            raise CommandError("The backup holds everything else. Keep the earlier ones, and run `dentweb verify`.")
