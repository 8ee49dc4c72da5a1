"""The outlines of the teeth and restorations on one radiograph, in that radiograph's pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np

from matching.engine.types.geometry import Array, Points, Size, transform_points
from matching.engine.types.orientation import Orientation

# Quadrants 1 to 4 have eight permanent teeth each, and quadrants 5 to 8 have five primary teeth each.
FDI_NUMBERS = frozenset(
    10 * quadrant + position for quadrant in range(1, 9) for position in range(1, 9 if quadrant <= 4 else 6)
)
MAX_COORDINATE_PX = 1e6  # larger than any radiograph
NO_INDEX = -1  # stands for None in arrays of indices


class Jaw(StrEnum):
    UPPER = "upper"
    LOWER = "lower"

    @classmethod
    def from_fdi(cls, fdi: int) -> "Jaw":
        return cls.UPPER if fdi // 10 in (1, 2, 5, 6) else cls.LOWER


def get_contralateral_fdi(fdi: int) -> int:
    """Return the FDI number of the same tooth on the other side of the same jaw."""
    quadrant = fdi // 10
    return fdi + 10 if quadrant % 2 else fdi - 10


@dataclass(frozen=True)
class Tooth:
    outline: Points  # closed and clockwise on screen; segments on the image border are not anatomy
    jaw: Jaw
    fdi: int | None = None


class RestorationKind(StrEnum):
    """Feature files store a kind by its position, so add new members at the end."""

    FILLING = "filling"
    CROWN = "crown"
    BRIDGE = "bridge"
    IMPLANT = "implant"
    ROOT_FILLING = "root_filling"


PROSTHETIC_KINDS = (RestorationKind.CROWN, RestorationKind.BRIDGE, RestorationKind.IMPLANT)  # need no natural tooth
_KINDS_BY_INDEX = (None, *RestorationKind)


@dataclass(frozen=True)
class Restoration:
    """One region of dental work. A bridge has one for each abutment and each span of pontics."""

    outline: Points
    tooth: int | None  # index into Dentition.teeth; None for an implant, its crown or a pontic
    kind: RestorationKind | None = None  # None if it was not classified


@dataclass(frozen=True)
class Dentition:
    """The teeth and restorations of one radiograph. The keys of its JSON and array forms are stored."""

    teeth: tuple[Tooth, ...] = ()
    restorations: tuple[Restoration, ...] = ()

    @property
    def outlines(self) -> list[Points]:
        """The outlines of the teeth, followed by those of the restorations."""
        return [tooth.outline for tooth in self.teeth] + [restoration.outline for restoration in self.restorations]

    @property
    def restoration_teeth(self) -> Array:
        """The tooth index of each restoration, or NO_INDEX."""
        indices = [restoration.tooth for restoration in self.restorations]
        return np.array([NO_INDEX if index is None else index for index in indices], np.int64)

    def to_json(self) -> dict[str, Any]:
        return {
            "teeth": [
                {"fdi": tooth.fdi, "jaw": tooth.jaw.value, "outline": _serialize_outline(tooth.outline)}
                for tooth in self.teeth
            ],
            "dental_work": [_serialize_restoration(restoration) for restoration in self.restorations],
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Dentition":
        """Parse the output of `to_json` or of the outline editor. Raise ValueError, worded for examiners, if invalid.

        The jaw of a numbered tooth is derived from its number. Outlines may have either winding order.
        """
        try:
            teeth = tuple(_parse_tooth(entry) for entry in data["teeth"])
            restorations = tuple(_parse_restoration(entry, len(teeth)) for entry in data.get("dental_work", ()))
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("Each tooth needs an outline and a jaw; dental work, an outline and a tooth.") from error
        return cls(teeth, restorations)

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays for a feature file. Every search reads them, and they load much faster than JSON."""
        outlines = self.outlines
        tooth_labels = [(tooth.jaw is Jaw.LOWER, tooth.fdi or 0) for tooth in self.teeth]
        kind_indices = [_KINDS_BY_INDEX.index(restoration.kind) for restoration in self.restorations]
        return {
            "outlines": np.concatenate([np.empty((0, 2)), *outlines], dtype=np.float32),
            "outline_ends": np.cumsum([0, *map(len, outlines)]),
            "teeth": np.array(tooth_labels, np.uint8).reshape(-1, 2),
            "work_teeth": self.restoration_teeth,
            "work_kinds": np.array(kind_indices, np.uint8),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Dentition":
        points = arrays["outlines"].astype(float)
        outlines = [points[start:end] for start, end in pairwise(arrays["outline_ends"].tolist())]
        teeth = tuple(
            Tooth(outline, Jaw.LOWER if is_lower else Jaw.UPPER, fdi or None)
            for outline, (is_lower, fdi) in zip(outlines, arrays["teeth"].tolist())
        )
        tooth_indices = [None if index == NO_INDEX else index for index in arrays["work_teeth"].tolist()]
        kind_indices = arrays.get("work_kinds", np.zeros(len(tooth_indices), int))  # earlier feature files have none
        kinds = [_KINDS_BY_INDEX[index] for index in kind_indices.tolist()]
        restorations = tuple(map(Restoration, outlines[len(teeth) :], tooth_indices, kinds))
        return cls(teeth, restorations)

    def reorient(self, orientation: Orientation, size: Size) -> "Dentition":
        """Return this dentition on `orientation.apply(image)`, where `size` is the size of `image`.

        Mirroring swaps left and right FDI numbers, since each tooth's side was inferred from the image's orientation.
        """
        transform = orientation.compute_transform(size)

        def transform_outline(outline: Points) -> Points:
            return transform_points(outline[::-1] if orientation.mirrored else outline, transform)

        teeth = []
        for tooth in self.teeth:
            fdi = get_contralateral_fdi(tooth.fdi) if orientation.mirrored and tooth.fdi else tooth.fdi
            teeth.append(Tooth(transform_outline(tooth.outline), tooth.jaw, fdi))
        restorations = tuple(
            replace(restoration, outline=transform_outline(restoration.outline)) for restoration in self.restorations
        )
        return Dentition(tuple(teeth), restorations)


def orient_clockwise(outline: Points) -> Points:
    """Return `outline` if it is clockwise on screen, by the shoelace formula, and otherwise a reversed copy."""
    x, y = outline.T
    forward_sum = x[:-1] @ y[1:] + x[-1] * y[0]
    backward_sum = y[:-1] @ x[1:] + y[-1] * x[0]
    return outline if forward_sum >= backward_sum else outline[::-1].copy()


def _serialize_outline(outline: Points) -> list[list[float]]:
    points: list[list[float]] = outline.astype(float).round(2).tolist()
    return points


def _serialize_restoration(restoration: Restoration) -> dict[str, Any]:
    entry = {"tooth": restoration.tooth, "outline": _serialize_outline(restoration.outline)}
    # Outlines that were stored without a kind serialize unchanged.
    return entry | {"kind": restoration.kind.value} if restoration.kind else entry


def _parse_outline(points: Any) -> Points:
    message = "An outline is a list of at least three points, each two finite numbers."
    try:
        outline = np.array(points, dtype=float)
    except (ValueError, OverflowError) as error:
        raise ValueError(message) from error
    is_polygon = outline.ndim == 2 and outline.shape[1] == 2 and len(outline) >= 3
    is_in_range = (np.abs(outline) < MAX_COORDINATE_PX).all()  # false for NaN
    if not is_polygon or not is_in_range:
        raise ValueError(message)
    return orient_clockwise(outline)


def _parse_tooth(entry: Mapping[str, Any]) -> Tooth:
    fdi = entry.get("fdi")
    if fdi is not None and (type(fdi) is not int or fdi not in FDI_NUMBERS):
        raise ValueError(f"{fdi!r} is not an FDI tooth number.")
    outline = _parse_outline(entry["outline"])
    jaw = Jaw.from_fdi(fdi) if fdi else Jaw(entry["jaw"])
    return Tooth(outline, jaw, fdi)


def _parse_restoration(entry: Mapping[str, Any], tooth_count: int) -> Restoration:
    tooth_index = entry["tooth"]
    kind_name = entry.get("kind")
    if kind_name not in _KINDS_BY_INDEX:
        raise ValueError(f"{kind_name!r} is not a kind of dental work; expected one of {', '.join(RestorationKind)}.")
    kind = RestorationKind(kind_name) if kind_name else None
    is_on_tooth = type(tooth_index) is int and 0 <= tooth_index < tooth_count
    is_prosthesis = tooth_index is None and kind in PROSTHETIC_KINDS
    if not is_on_tooth and not is_prosthesis:
        raise ValueError("Dental work must belong to one of the outlined teeth.")
    return Restoration(_parse_outline(entry["outline"]), tooth_index, kind)
