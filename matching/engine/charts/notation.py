"""Tooth numbering. Teeth are FDI numbers internally; Universal numbers exist only in input and output."""

from collections.abc import Iterable
from enum import StrEnum

_PRIMARY_OFFSET = 40  # FDI quadrants 5 to 8 are the primary teeth of quadrants 1 to 4
_QUADRANT_NAMES = ("upper right", "upper left", "lower left", "lower right")
_ANTERIOR_NAMES = ("central incisor", "lateral incisor", "canine")
_PRIMARY_NAMES = (*_ANTERIOR_NAMES, "first molar", "second molar")
_PERMANENT_NAMES = (*_ANTERIOR_NAMES, "first premolar", "second premolar", "first molar", "second molar", "third molar")


class ChartError(ValueError):
    """An invalid tooth number, finding or code. The message is written for the examiner."""


class Notation(StrEnum):
    """A tooth numbering system."""

    FDI = "FDI"
    UNIVERSAL = "Universal"


def _list_arch_teeth(right_quadrant: int, left_quadrant: int, teeth_per_quadrant: int) -> tuple[int, ...]:
    """Return the FDI numbers of one arch, from the patient's right to the patient's left."""
    positions = range(1, teeth_per_quadrant + 1)
    right_teeth = [10 * right_quadrant + position for position in reversed(positions)]
    left_teeth = [10 * left_quadrant + position for position in positions]
    return (*right_teeth, *left_teeth)


UPPER = _list_arch_teeth(1, 2, 8)
LOWER = _list_arch_teeth(4, 3, 8)
UPPER_PRIMARY = _list_arch_teeth(5, 6, 5)
LOWER_PRIMARY = _list_arch_teeth(8, 7, 5)

# In Universal order: clockwise from the upper right, as seen facing the patient.
PERMANENT = UPPER + LOWER[::-1]
PRIMARY = UPPER_PRIMARY + LOWER_PRIMARY[::-1]
TEETH = PERMANENT + PRIMARY  # also the order of the digits stored in Chart.summary

_LABEL_BY_TOOTH = {
    Notation.FDI: {tooth: str(tooth) for tooth in TEETH},
    Notation.UNIVERSAL: dict(zip(TEETH, [*map(str, range(1, 33)), *"ABCDEFGHIJKLMNOPQRST"], strict=True)),
}
_TOOTH_BY_LABEL = {
    notation: {label: tooth for tooth, label in labels.items()} for notation, labels in _LABEL_BY_TOOTH.items()
}


def format_tooth(tooth: int, notation: Notation) -> str:
    """Return the label of the FDI number `tooth` in `notation`."""
    return _LABEL_BY_TOOTH[notation][tooth]


def describe_teeth(teeth: Iterable[int], notation: Notation) -> str:
    """Return the name of `notation` and the labels of the FDI numbers `teeth`, such as "Universal 3, 14"."""
    labels = ", ".join(format_tooth(tooth, notation) for tooth in teeth)
    return f"{notation} {labels}"


def parse_tooth(text: str, notation: Notation) -> int:
    """Return the FDI number of the tooth label `text`, or raise ChartError.

    `notation` cannot be inferred: 11-18, 21-28, 31 and 32 are valid in both notations, and denote different teeth.
    """
    label = text.strip().lstrip("0").upper()
    try:
        return _TOOTH_BY_LABEL[notation][label]
    except KeyError:
        raise ChartError(f"There is no tooth {text.strip()} in {notation} notation.") from None


def is_primary(tooth: int) -> bool:
    return tooth > 50


def get_successor(primary_tooth: int) -> int:
    """Return the permanent tooth that replaces `primary_tooth`."""
    return primary_tooth - _PRIMARY_OFFSET


def get_predecessor(permanent_tooth: int) -> int | None:
    """Return the primary tooth that `permanent_tooth` replaces, or None for a molar."""
    return permanent_tooth + _PRIMARY_OFFSET if permanent_tooth % 10 <= len(_PRIMARY_NAMES) else None


def get_adjacent_teeth(tooth: int) -> tuple[int, ...]:
    """Return the one or two teeth adjacent to `tooth` in its arch."""
    arch = next(arch for arch in (UPPER, LOWER, UPPER_PRIMARY, LOWER_PRIMARY) if tooth in arch)
    index = arch.index(tooth)
    return arch[max(index - 1, 0) : index] + arch[index + 1 : index + 2]


def get_tooth_name(tooth: int) -> str:
    """Return the anatomical name of `tooth`, such as "upper right first premolar" for 14."""
    quadrant, position = divmod(tooth, 10)
    quadrant_name = _QUADRANT_NAMES[(quadrant - 1) % 4]
    if is_primary(tooth):
        return f"{quadrant_name} primary {_PRIMARY_NAMES[position - 1]}"
    return f"{quadrant_name} {_PERMANENT_NAMES[position - 1]}"
