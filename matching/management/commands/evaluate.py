"""The `evaluate` command: measure identification accuracy on labelled directories."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.lab import tables
from matching.lab.evaluation.directories import cross_validate, evaluate
from matching.lab.evaluation.plot import plot_curves
from matching.management.base import PlainCommand, progress_bar, replace_control_characters
from matching.reports.angiography_figures import FIGURES_FILE_NAME
from matching.services.core.errors import ServiceError


class Command(PlainCommand):
    help = "Measure how often a method finds people whose identity you know. Stores nothing but its report."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--am", type=Path, metavar="DIR", help="a directory for each known person")
        parser.add_argument(
            "--pm", type=Path, metavar="DIR", help="a directory for each case, named as its subject's is"
        )
        parser.add_argument("--modality", type=Modality, choices=list(Modality), help="by default the content decides")
        parser.add_argument("--method", type=Method, choices=list(Method), default=Method.FUSED)
        parser.add_argument(
            "--folds", type=Path, metavar="DIR", help="instead, cross-validate both methods on patients' cine runs"
        )
        parser.add_argument(
            "--out", type=Path, default=Path("evaluation"), metavar="DIR", help="for the report (default: %(default)s)"
        )

    def handle(self, *, am: Path | None, pm: Path | None, folds: Path | None, out: Path, **options: Any) -> None:
        modality = options["modality"]
        method = Method(options["method"])
        out.mkdir(parents=True, exist_ok=True)  # fail on an invalid path before the evaluation starts
        if am and pm and not folds:
            result = evaluate(am, pm, modality=modality, method=method, track=progress_bar)
        elif folds and not (am or pm or modality == Modality.DENTAL):
            result = cross_validate(folds, track=progress_bar)
        else:
            raise ServiceError("Give both --am and --pm, or for angiograms --folds alone.")
        for message in result.left_out:
            self.stderr.write(f"Not searched: {replace_control_characters(message)}")
        for table in result.tables:
            self.stdout.write("\n".join(map(replace_control_characters, str(table).split("\n"))) + "\n\n")
        tables.save_tables(result.tables, out / "tables.json")
        for name in ("cmc.png", FIGURES_FILE_NAME):
            (out / name).unlink(missing_ok=True)  # a stale file could be mistaken for this run's
        if result.angiography_figures:
            result.angiography_figures.write_json(out)
        if result.curves:
            plot_curves(result.curves, f"Method: {method}", out / "cmc.png")
        self.stdout.write(f"Saved in {out}")
