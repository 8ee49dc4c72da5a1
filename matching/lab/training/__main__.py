"""`python -m matching.lab.training NETWORK`: the `train` command, for a machine that has no Django."""

import logging
from argparse import ArgumentParser

from matching.lab.training.calibration import angiography, dental, parzen
from matching.lab.training.descriptor import descriptor_trainer
from matching.lab.training.teeth import head_trainer, restoration_filter, teeth_trainer
from matching.lab.training.vessels import vessel_descriptor_trainer, vessel_map_trainer, vessel_view_trainer
from matching.lab.training.view_classifier import view_trainer

TRAINERS = {
    "teeth": teeth_trainer,
    "teeth-heads": head_trainer,
    "layout": view_trainer,
    "restored": restoration_filter,
    "descriptor": descriptor_trainer,
    "calibration": dental,
    "parzen": parzen,
    "vessels": vessel_map_trainer,
    "vessel-descriptor": vessel_descriptor_trainer,
    "vessel-view": vessel_view_trainer,
    "vessel-calibration": angiography,
}


def add_subcommands(parser: ArgumentParser) -> dict[str, ArgumentParser]:
    """Add a subcommand for each of TRAINERS, and return their parsers by name."""
    subparsers = parser.add_subparsers(dest="network", required=True)
    for name, trainer in TRAINERS.items():
        trainer.add_arguments(subparsers.add_parser(name, help=(trainer.__doc__ or "").partition("\n")[0]))
    return dict(subparsers.choices)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = ArgumentParser(description=__doc__)
    add_subcommands(parser)
    arguments = parser.parse_args()
    TRAINERS[arguments.network].run_training(arguments)
