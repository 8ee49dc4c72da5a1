"""The command-line options of the networks that train on outlined teeth."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from torch import nn

from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.lab.training.common.backbone import Backbone
from matching.lab.training.common.examples import Example, generate_synthetic_examples, load_labelled_panoramics
from matching.lab.training.common.export import load_onnx
from matching.lab.training.common.loop import DEVICE


def add_data_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--labelled", type=Path, help="a directory of panoramics, NAME.jpg beside NAME.json")
    parser.add_argument("--synthetic", type=int, default=60, help="people to generate (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=600, help="how long to train (default: %(default)s)")


def add_arguments(parser: ArgumentParser, name: str) -> None:
    """Add the data options, and the starting weights, which default to the shipped network `name`."""
    add_data_arguments(parser)
    parser.add_argument("--rate", type=float, help="the highest learning rate (default: to suit the start and device)")
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--start",
        type=Path,
        default=WEIGHTS_DIRECTORY / f"{name}.onnx",
        help="initial weights (default: the shipped ones)",
    )
    start.add_argument("--imagenet", type=Path, help="initialise from a ResNet-18 in safetensors form")


def initialise_network(network: nn.Module, backbone: Backbone, arguments: Namespace) -> float:
    """Load the starting weights, and return a learning rate that suits them."""
    if arguments.imagenet:
        backbone.load_imagenet(arguments.imagenet)
        return float(arguments.rate or 2e-3)
    load_onnx(network, arguments.start)
    # A CPU's few small batches need a low rate, or they degrade the initial weights.
    return float(arguments.rate or (5e-4 if DEVICE.type == "cuda" else 5e-5))


def validate_budget(arguments: Namespace) -> None:
    if arguments.synthetic < 1 or arguments.seconds <= 0:
        raise ValueError(
            f"--synthetic and --seconds must be positive, got {arguments.synthetic} and {arguments.seconds}."
        )


def load_examples(arguments: Namespace) -> list[Example]:
    """Return the labelled and synthetic examples that `arguments` request."""
    validate_budget(arguments)
    labelled = load_labelled_panoramics(arguments.labelled) if arguments.labelled else []
    if arguments.labelled and not labelled:
        raise ValueError(f"{arguments.labelled} holds no labelled panoramics.")
    return labelled + generate_synthetic_examples(arguments.synthetic)
