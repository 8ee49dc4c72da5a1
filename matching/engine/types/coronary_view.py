"""Which coronary artery a run shows, and from where."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Self

from matching.engine.types.orientation import Orientation

MIN_ARTERY_PROBABILITY = 0.95  # below it, the artery is not named and the run is comparable with either
MIN_OBLIQUE_DEGREES = 15  # a smaller angle is within the estimate's error of the midline


class Artery(StrEnum):
    """A coronary artery. Each is injected and recorded separately."""

    LEFT = "left"
    RIGHT = "right"


@dataclass(frozen=True)
class CoronaryView:
    """An estimate from the shape of the filled arteries."""

    left_artery_probability: float
    lao_degrees: float  # towards the patient's left; negative is RAO
    upright: Orientation  # gives the frames the C-arm's orientation, with dark arteries

    @property
    def artery(self) -> Artery | None:
        """The artery shown, or None if it is uncertain."""
        if self.left_artery_probability >= MIN_ARTERY_PROBABILITY:
            return Artery.LEFT
        return Artery.RIGHT if 1 - self.left_artery_probability >= MIN_ARTERY_PROBABILITY else None

    @property
    def projection_name(self) -> str:
        """Either "LAO" or "RAO" for a clearly oblique left artery. The angle of other runs is unreliable."""
        if self.artery is not Artery.LEFT or abs(self.lao_degrees) < MIN_OBLIQUE_DEGREES:
            return ""
        return "LAO" if self.lao_degrees > 0 else "RAO"

    def to_json(self) -> dict[str, Any]:
        """Return the stored form, whose keys must not change."""
        return {"left": self.left_artery_probability, "lao": self.lao_degrees, "upright": asdict(self.upright)}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(fields["left"], fields["lao"], Orientation(**fields["upright"]))
