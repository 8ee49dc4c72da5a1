"""The `train` command: train one of the networks."""

from argparse import REMAINDER, Namespace
from importlib.util import find_spec
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.services.analysis.corrections import iter_corrected_outlines

MISSING_EXTRA_MESSAGE = (
    "Training needs PyTorch. Install Dentweb again with its train extra, as docs/model-card.md shows."
)


def _is_train_extra_installed() -> bool:
    return all(find_spec(package) for package in ("torch", "onnx", "safetensors"))


class Command(BaseCommand):
    help = "Train one of the networks, and write its weights."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        if not _is_train_extra_installed():
            parser.add_argument("network", nargs=REMAINDER, help=MISSING_EXTRA_MESSAGE)
            return
        # The training package imports PyTorch, which is optional.
        from matching.lab.training.__main__ import add_subcommands

        add_subcommands(parser)["teeth"].add_argument(
            "--corrections", action="store_true", help="also learn from the outlines that examiners corrected here"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not _is_train_extra_installed():
            raise CommandError(MISSING_EXTRA_MESSAGE)
        from matching.lab.training.__main__ import TRAINERS
        from matching.lab.training.common import examples
        from matching.lab.training.teeth import teeth_trainer

        arguments = Namespace(**options)
        try:
            if options.get("corrections"):
                corrected_examples = [
                    examples.build_corrected_example(*correction) for correction in iter_corrected_outlines()
                ]
                if not corrected_examples:
                    raise CommandError("No examiner has corrected an outline yet.")
                self.stdout.write(f"Corrected radiographs to learn from: {len(corrected_examples)}")
                teeth_trainer.run_training(arguments, corrected_examples)
            else:
                TRAINERS[arguments.network].run_training(arguments)
        except (OSError, ValueError) as error:
            raise CommandError(error) from error
        self.stdout.write(f"Wrote to {getattr(arguments, 'out', WEIGHTS_DIRECTORY)}")
