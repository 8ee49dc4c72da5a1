"""The output of the view classifier."""

from dataclasses import dataclass

from matching.engine.types.enums import View
from matching.engine.types.orientation import Orientation


@dataclass(frozen=True)
class ViewEstimate:
    """The view, scale and orientation of an image, estimated from its pixels."""

    view: View
    pixels_per_mm: float  # estimated from the anatomy; a typical panoramic is 230 mm wide
    upright: Orientation  # makes bone bright and puts the upper jaw at the top; never mirrored
