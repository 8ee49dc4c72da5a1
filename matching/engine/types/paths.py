"""Locations of the files that ship with the engine."""

from pathlib import Path

WEIGHTS_DIRECTORY = Path(__file__).parents[1] / "weights"


class WeightsMismatchError(Exception):
    """Files in WEIGHTS_DIRECTORY do not belong together. The message is worded for administrators."""
