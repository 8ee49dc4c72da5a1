"""The channels of the layered radiographs from which repeat exposures are simulated."""

from enum import IntEnum


class SourceLayer(IntEnum):
    """The channels of a source, all uint8."""

    FIRST = 0
    SECOND = 1  # another exposure brought into the first one's frame, or the first again
    TOOTH = 2  # 1, 2, ... for each tooth
    FILLING = 3  # this and the next two are masks of potential dental work
    CROWN = 4
    ROOT_FILLING = 5
    UPPER = 6  # 255 on the upper jaw's side of the bite
    FIRST_VALID = 7
    SECOND_VALID = 8
