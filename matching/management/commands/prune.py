"""The `prune` command: list or delete stored files that no database row references."""

from argparse import ArgumentParser
from typing import Any

from matching.management.base import StoreCommand, replace_control_characters
from matching.services.maintenance import orphan_files


class Command(StoreCommand):
    help = "List the stored files, a day old or more, that no record needs: of interrupted uploads, and old features."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="delete them")
        parser.add_argument(
            "--include-unknown",
            action="store_true",
            help="also originals, pixels, reports and deliveries that another copy of the database may refer to",
        )

    def handle(self, *, yes: bool, include_unknown: bool, **options: Any) -> None:
        orphans = orphan_files.find_orphan_files()
        selected_paths = orphans.disposable + (orphans.unknown if include_unknown else [])
        for path in selected_paths:
            self.stdout.write(replace_control_characters(path))
        if yes:
            orphan_files.delete_orphan_files(orphans, include_unknown=include_unknown)
            label = "Deleted"
        elif selected_paths:
            label = "Add --yes to delete them. Stray files"
        else:
            label = "Stray files"
        self.stdout.write(f"{label}: {len(selected_paths)}.")
        if orphans.unknown and not include_unknown:
            self.stdout.write(
                f"Kept, because this database has no record of them and may be older than they are: "
                f"{len(orphans.unknown)}. `dentweb prune --include-unknown` lists them."
            )
