"""The `import` command: import subjects or cases in bulk from a directory or zip archive."""

import signal
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser
from django.db import connection
from django.db.models import QuerySet

from matching.common.csv_export import encode_csv
from matching.common.parallel import parallel_map
from matching.management.base import StoreCommand, progress_bar, replace_control_characters
from matching.models import Incident, Queue, Role
from matching.models.base import ModelT
from matching.models.imports import OWNER_MODEL_BY_SIDE
from matching.readers.manifests.dates import DateOrder
from matching.readers.manifests.tables import MAX_MANIFEST_BYTES
from matching.services.core import access, jobs
from matching.services.intake.bulk import import_plan, import_runner, import_source
from matching.services.intake.bulk.import_layout import MAX_OUTER_DIRECTORY_COUNT
from matching.services.intake.bulk.import_plan import ImportPlan, PlannedPerson
from matching.services.intake.uploads import MAX_SUPPLIER_LENGTH, Outcome


class Command(StoreCommand):
    help = "Import AM subjects or PM cases from a directory or zip for each person. Run it again to resume."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("side", choices=list(OWNER_MODEL_BY_SIDE), help="AM subjects or PM cases")
        parser.add_argument("source", type=Path, nargs="?", help="a directory or zip, holding one for each person")
        parser.add_argument("--file-each", action="store_true", help="each file is one person, named by reference")
        parser.add_argument(
            "--outer-folders",
            type=int,
            choices=range(MAX_OUTER_DIRECTORY_COUNT + 1),
            help="how many directories deep the people are (default: detect)",
        )
        parser.add_argument("--manifest", type=Path, help="a CSV or XLSX file with a Reference column")
        parser.add_argument("--dates", type=DateOrder, choices=list(DateOrder), help="how to read 03/04/1985")
        parser.add_argument("--encoding", default="utf-8-sig", help="of a CSV manifest, if it is not UTF-8")
        parser.add_argument("--incident", help="its name; not needed if there is only one")
        parser.add_argument("--user", help="whom the custody log names; not needed if only one administrator may")
        parser.add_argument("--supplier", default="", help="who sent the files, where the manifest does not say")
        parser.add_argument("--yes", action="store_true", help="import after the preview without asking")
        parser.add_argument("--report", type=Path, help="write what became of each file to this CSV file")
        parser.add_argument("--no-analysis", action="store_true", help="leave the analysis to the server's workers")

    def handle(self, *args: Any, **options: Any) -> None:
        incident = _select_one(Incident.objects.all(), "name", options["incident"], "--incident")
        user = _select_one(access.get_members(incident, Role.ADMINISTRATOR), "username", options["user"], "--user")
        manifest = None
        if options["manifest"]:
            with options["manifest"].open("rb") as file:
                manifest = file.read(MAX_MANIFEST_BYTES + 1)  # one extra byte, so that an oversized file is detected
        report_path = options["report"]
        if report_path and not report_path.parent.is_dir():
            raise CommandError(f"Cannot write --report: the directory {report_path.parent} does not exist.")
        with import_source.open_source(options["source"]) as entries:
            plan = import_plan.build_plan(
                incident,
                options["side"],
                entries,
                manifest,
                file_each=options["file_each"],
                outer_directory_count=options["outer_folders"],
                date_order=options["dates"],
                encoding=options["encoding"],
            )
            self._print_preview(plan)
            _require_valid_plan(plan, file_each=options["file_each"])
            if not options["yes"] and not _prompt_for_confirmation():
                self.stdout.write("That was a preview: nothing was imported. Add --yes to import.")
                return
            self._execute_plan(plan, user, options["supplier"][:MAX_SUPPLIER_LENGTH], report_path)
        if not options["no_analysis"]:
            _run_due_bulk_jobs()

    def _print_preview(self, plan: ImportPlan) -> None:
        for line in [*map(_format_person, plan.people), *plan.remarks, str(plan)]:
            self.stdout.write(replace_control_characters(line))

    def _execute_plan(self, plan: ImportPlan, user: User, supplier: str, report_path: Path | None) -> None:
        """Import `plan`, print each unusual outcome and the totals, and write every outcome to `report_path`."""
        report_rows: list[tuple[str, ...]] = [import_runner.REPORT_HEADINGS]
        outcome_counts = Counter[Outcome]()
        people = import_runner.import_people(plan, by=user, supplier=supplier)
        for person in progress_bar(people, desc="Importing", total=len(plan.people)):
            for result in person.results:
                outcome_counts[result.outcome] += 1
                if report_path:
                    report_rows.append((person.reference, result.name, result.outcome, result.note))
                if result.outcome not in {Outcome.ADDED, Outcome.PHOTOGRAPH, Outcome.DUPLICATE, Outcome.ARCHIVE}:
                    line = f"{person.reference}/{result.name}: {result.outcome}. {result.note}"
                    self.stdout.write(replace_control_characters(line))
        totals = "; ".join(f"{outcome}: {count}" for outcome, count in outcome_counts.items())
        self.stdout.write(totals or "No files.")
        if report_path:
            report_path.write_bytes(encode_csv(report_rows))


def _select_one(queryset: QuerySet[ModelT], field: str, value: str | None, option_name: str) -> ModelT:
    """Return the row whose `field` equals `value`, ignoring case, or the only row if `value` is empty."""
    matches = list(queryset.filter(**{f"{field}__iexact": value}) if value else queryset)
    if len(matches) == 1:
        return matches[0]
    valid_values = ", ".join(queryset.values_list(field, flat=True))
    if not valid_values:
        raise CommandError("Run `dentweb serve` and set up first.")
    raise CommandError(f"Give {option_name} as one of: {valid_values}.")


def _format_person(person: PlannedPerson) -> str:
    if person.existing:
        state = "on file"
    elif person.erased_on:
        state = "erased"
    else:
        state = "new"
    details = " ".join("; ".join(person.particulars).split())
    return f"{person.reference:<20} {state:<8}{len(person.entries):>5} files  {details}"


def _require_valid_plan(plan: ImportPlan, *, file_each: bool) -> None:
    if not plan.errors:
        return
    lines = ["Nothing was imported.", *map(replace_control_characters, plan.errors)]
    if plan.needs_date_order:
        lines.append("Give --dates day-first or --dates month-first.")
    if plan.outer_directory_count is None and not file_each:
        lines.append("Give --outer-folders.")
    if plan.asks_file_each:
        lines.append("If each file is a different person, give --file-each.")
    raise CommandError("\n".join(lines))


def _prompt_for_confirmation() -> bool:
    return sys.stdin.isatty() and input("Import? [y/N] ").lower().startswith("y")


def _run_due_bulk_jobs() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # like SIGINT, this lets the running jobs finish
    job_count = jobs.get_due_jobs(Queue.BULK).count()
    for _ in progress_bar(parallel_map(_run_bulk_job, range(job_count)), desc="Analysing", total=job_count):
        pass


def _run_bulk_job(job_index: int) -> None:
    with closing(connection):  # each pool thread opens its own connection
        jobs.run_next_job(Queue.BULK)
