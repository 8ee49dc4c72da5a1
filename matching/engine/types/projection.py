"""Radiographs that are derived from a volume, and the beams that produce them."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

from matching.engine.types.enums import View
from matching.engine.types.geometry import Image
from matching.engine.types.volume import Scan

if TYPE_CHECKING:  # pages import this module, and must not load the feature types
    from matching.engine.types.template import FeatureTemplate

PIXELS_PER_MM_BY_VIEW = {View.PANORAMIC: 4.0, View.FILM: 8.0}


@dataclass(frozen=True)
class Beam:
    """The geometry of a derived radiograph, relative to a JawModel.

    The image is upright and seen from outside the mouth, so a panoramic has the patient's right on its left. A film
    has parallel rays and lies in the plane that touches the arch. A panoramic follows the arch.
    """

    view: View  # FILM or PANORAMIC
    position_mm: float  # of the image's centre, along the arch from the midline towards the patient's left
    height_mm: float  # of the image's centre, above the occlusal plane
    size_mm: tuple[float, float]  # width and height
    # From the arch's normal. A ray with a positive angle travels towards the image's right, or downwards. A film has
    # one value of each; a panoramic has any number, evenly spaced across its width.
    horizontal_degrees: tuple[float, ...] = (0.0,)
    vertical_degrees: tuple[float, ...] = (0.0,)

    @property
    def pixels_per_mm(self) -> float:
        return PIXELS_PER_MM_BY_VIEW[self.view]

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, whose keys are the field names."""
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        width_mm, height_mm = stored["size_mm"]
        return cls(
            view=View(stored["view"]),
            position_mm=stored["position_mm"],
            height_mm=stored["height_mm"],
            size_mm=(width_mm, height_mm),
            horizontal_degrees=tuple(stored["horizontal_degrees"]),
            vertical_degrees=tuple(stored["vertical_degrees"]),
        )


@dataclass(frozen=True)
class Projection:
    """One of a scan's standard views."""

    key: str  # stored, such as "panoramic" or "lower-left-molar"
    label: str  # such as "Lower left molar periapical"
    beam: Beam
    image: Image


@dataclass(frozen=True)
class ScanSource:
    """The origin of a derived radiograph in a search."""

    scan_id: Hashable  # equal for all views of one scan
    beam: Beam
    load_scan: Callable[[], Scan]  # called at most once per scan and search, and only for a leading candidate


@dataclass(frozen=True)
class Reprojection:
    """A view of a scan whose beam was optimised to reproduce the radiograph on the other side of a match."""

    is_pm: bool  # whether it replaces the PM radiograph of the match, or else the AM radiograph
    beam: Beam
    image: Image
    template: "FeatureTemplate"
