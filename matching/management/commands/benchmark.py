"""The `benchmark` command: run one of the benchmarks in `matching.lab.benchmarks`."""

from argparse import Namespace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from django.core.management.base import CommandError, CommandParser

from matching.lab import tables
from matching.lab.benchmarks import BENCHMARKS
from matching.management.base import PlainCommand


def _import_benchmark(module_name: str) -> ModuleType:
    return import_module(f"matching.lab.benchmarks.{module_name}")


class Command(PlainCommand):
    help = "Time one part of Dentweb on generated data. Your own records are not touched."

    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(dest="benchmark", required=True)
        for module_name in BENCHMARKS:
            module = _import_benchmark(module_name)
            subcommand = module_name.rstrip("_")  # `import` is a keyword, so its module is `import_`
            summary, _, _ = (module.__doc__ or "").partition("\n")
            subparser = subparsers.add_parser(subcommand, help=summary)
            subparser.add_argument("--json", type=Path, help="also save the tables in this file")
            subparser.set_defaults(module=module_name)
            module.add_arguments(subparser)

    def handle(self, *args: Any, **options: Any) -> None:
        json_path = options["json"]
        if json_path and not json_path.parent.is_dir():
            raise CommandError(f"Cannot write --json: the directory {json_path.parent} does not exist.")
        completed_tables = []
        for table in _import_benchmark(options["module"]).run_benchmark(Namespace(**options)):
            self.stdout.write(f"{table}\n\n")
            completed_tables.append(table)
            if json_path:  # saved after each table, so that an interrupted run keeps its results
                tables.save_tables(completed_tables, json_path)
