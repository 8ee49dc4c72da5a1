"""The finding recorded for one tooth, and charts as mappings from FDI numbers to findings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

from matching.engine.charts.notation import LOWER, UPPER, ChartError, Notation, parse_tooth

SURFACES = "MODFL"  # mesial, occlusal or incisal, distal, facial, lingual
MAX_FILLING_COUNT = 31  # on one tooth: the number of distinct sets of surfaces
MAX_MAKE_LENGTH = 100
ANTEMORTEM_LOST_LABEL = "crown absent"


class Status(StrEnum):
    """The condition of a tooth. The values are stored in chart JSON; `label` is the display text."""

    UNKNOWN = "no information"
    PRESENT = "present"  # restorations not recorded
    SOUND = "sound"
    RESTORED = "restored"
    UNERUPTED = "unerupted"
    EXTRACTED = "extracted"  # missing antemortem, for any reason
    LOST = "lost after death"  # an open socket, or a root without its crown

    @property
    def label(self) -> str:
        return "missing antemortem" if self is Status.EXTRACTED else self.value


class Mark(StrEnum):
    """A treatment, material, prosthesis, defect or trait. The values are stored in chart JSON."""

    CROWN = "crown"
    ROOT_FILLING = "root filling"
    AMALGAM = "amalgam"
    RESIN = "resin"
    GOLD = "gold"
    PORCELAIN = "porcelain"
    NON_PRECIOUS = "non-precious metal"
    TEMPORARY = "temporary"
    PONTIC = "pontic"
    DENTURE = "denture tooth"
    IMPLANT = "implant"
    ANOMALY = "anomaly"
    POST = "post"
    VENEER = "veneer"
    SEALANT = "sealant"
    CARIES = "caries"
    FRACTURE = "fracture"
    RETAINED_ROOT = "retained root"
    ROTATED = "rotated"
    IMPACTED = "impacted"
    CONGENITALLY_ABSENT = "congenitally absent"
    SUPERNUMERARY = "supernumerary"  # an extra tooth at this position
    DIASTEMA = "diastema"  # on the mesial side
    BURNT = "burnt"


MATERIALS = frozenset({Mark.AMALGAM, Mark.RESIN, Mark.GOLD, Mark.PORCELAIN, Mark.NON_PRECIOUS, Mark.TEMPORARY})
FILLING_MATERIALS = frozenset({Mark.AMALGAM, Mark.RESIN})  # imply a filling unless Mark.CROWN is recorded too
RESTORATIONS = MATERIALS | {Mark.CROWN, Mark.VENEER}
REPLACEMENTS = frozenset({Mark.PONTIC, Mark.DENTURE, Mark.IMPLANT})
ROOT_TREATMENTS = frozenset({Mark.ROOT_FILLING, Mark.POST})  # a post implies a root filling
DEFECTS = frozenset({Mark.CARIES, Mark.FRACTURE})
CROWN_EXAMINED = frozenset({Status.SOUND, Status.RESTORED})
ERUPTED = CROWN_EXAMINED | {Status.PRESENT}
POSTMORTEM_MARKS = frozenset({Mark.BURNT})

_POSITION_MARKS = frozenset({Mark.ANOMALY, Mark.SUPERNUMERARY})
_ROOT_MARKS = _POSITION_MARKS | ROOT_TREATMENTS | {Mark.BURNT}
_ERUPTED_MARKS = _ROOT_MARKS | DEFECTS | {Mark.SEALANT, Mark.ROTATED, Mark.DIASTEMA}
ALLOWED_MARKS: dict[Status, frozenset[Mark]] = {
    Status.UNKNOWN: frozenset(),
    Status.PRESENT: _ERUPTED_MARKS | {Mark.RETAINED_ROOT},
    Status.SOUND: _ERUPTED_MARKS,
    Status.RESTORED: _ERUPTED_MARKS | RESTORATIONS,
    Status.UNERUPTED: _POSITION_MARKS | {Mark.IMPACTED},
    Status.EXTRACTED: _POSITION_MARKS | REPLACEMENTS | MATERIALS | {Mark.CROWN, Mark.CONGENITALLY_ABSENT},
    Status.LOST: _ROOT_MARKS,
}


@dataclass(frozen=True)
class Filling:
    """One of a tooth's separate restorations."""

    surfaces: frozenset[str]
    materials: frozenset[Mark] = frozenset()

    def __str__(self) -> str:
        return " ".join([_join_surfaces(self.surfaces), *_sort_marks(self.materials)])


@dataclass(frozen=True)
class Finding:
    """The status, restored surfaces and marks of one tooth. An invalid combination raises ChartError."""

    status: Status = Status.UNKNOWN
    surfaces: frozenset[str] = frozenset()  # empty on a restored tooth if the surfaces were not recorded
    marks: frozenset[Mark] = frozenset()
    confirmed: bool = True  # False for a proposal whose tooth number and side no examiner has checked
    fillings: tuple[Filling, ...] = ()  # `surfaces` and the materials in `marks` by restoration, if that is known
    make: str = ""  # of an implant

    def __post_init__(self) -> None:
        if invalid_surfaces := self.surfaces - set(SURFACES):
            raise ChartError(f"{min(invalid_surfaces)} is not a surface; use one of {', '.join(SURFACES)}.")
        if self.surfaces and self.status is not Status.RESTORED:
            raise ChartError(f"“{self.status.label}” cannot go with restored surfaces.")
        if invalid_marks := self.marks - ALLOWED_MARKS[self.status]:
            raise ChartError(f"“{self.status.label}” cannot go with “{min(invalid_marks)}”.")
        if self.make and Mark.IMPLANT not in self.marks:
            raise ChartError("Only an implant has a make.")
        if len(self.make) > MAX_MAKE_LENGTH or not self.make.isprintable():
            raise ChartError(f"An implant’s make is one line of at most {MAX_MAKE_LENGTH} characters.")
        if len(self.fillings) > MAX_FILLING_COUNT:
            raise ChartError(f"A tooth takes at most {MAX_FILLING_COUNT} restorations, not {len(self.fillings)}.")
        for filling in self.fillings:
            if not filling.surfaces <= self.surfaces or not filling.materials <= self.marks & MATERIALS:
                raise ChartError("A restoration has a surface or material that its tooth lacks.")

    @classmethod
    def from_fillings(cls, fillings: Sequence[Filling], marks: frozenset[Mark]) -> Self:
        """Return a restored tooth with `fillings` and `marks`, listing them only if that adds information."""
        surfaces = frozenset[str]().union(*(filling.surfaces for filling in fillings))
        marks = marks.union(*(filling.materials for filling in fillings))
        finding = cls(Status.RESTORED, surfaces, marks)
        return finding if finding.list_fillings() == list(fillings) else replace(finding, fillings=tuple(fillings))

    @property
    def surface_letters(self) -> str:
        return _join_surfaces(self.surfaces)

    @property
    def listed_marks(self) -> list[Mark]:
        """The marks in the order of their declaration in Mark."""
        return _sort_marks(self.marks)

    def list_fillings(self) -> list[Filling]:
        """Return `fillings`, or else one filling of all the surfaces. The material of a crown is not a filling's."""
        if self.fillings or not self.surfaces:
            return list(self.fillings)
        materials = frozenset() if self.marks & {Mark.CROWN, Mark.VENEER} else self.marks & MATERIALS
        return [Filling(self.surfaces, materials)]

    def describe(self, *, antemortem: bool = False) -> str:
        """Return the display text. In an AM record, LOST can only mean that the crown is absent."""
        label = self.status.label
        if antemortem and self.status is Status.LOST:
            label = ANTEMORTEM_LOST_LABEL
        elif self.status is Status.SOUND and self.marks & DEFECTS:
            label = "unrestored"
        extent = " + ".join(map(str, self.fillings)) or self.surface_letters
        other_marks = self.marks.difference(*(filling.materials for filling in self.fillings))
        mark_texts = [
            f"{mark} ({self.make})" if mark is Mark.IMPLANT and self.make else mark for mark in _sort_marks(other_marks)
        ]
        description = ", ".join([f"{label} {extent}".strip(), *mark_texts])
        return description if self.confirmed else f"{description} (proposed)"

    def __str__(self) -> str:
        return self.describe()


def _join_surfaces(surfaces: frozenset[str]) -> str:
    return "".join(surface for surface in SURFACES if surface in surfaces)


def _sort_marks(marks: frozenset[Mark]) -> list[Mark]:
    return [mark for mark in Mark if mark in marks]


NO_INFORMATION = Finding()

Findings = Mapping[int, Finding]  # by FDI number; an absent key is equivalent to NO_INFORMATION


def merge_latest_findings(charts: Iterable[Findings]) -> dict[int, Finding]:
    """Return the most recent finding for each tooth in `charts`, which must be in chronological order.

    An unconfirmed finding never replaces a confirmed one.
    """
    merged: dict[int, Finding] = {}
    for chart in charts:
        for tooth, finding in chart.items():
            previous = merged.get(tooth)
            if finding.status is Status.UNKNOWN or (previous and previous.confirmed and not finding.confirmed):
                continue
            is_crown_undescribed = finding.status is Status.PRESENT and Mark.RETAINED_ROOT not in finding.marks
            if previous and is_crown_undescribed and previous.status is Status.RESTORED:
                # PRESENT carries no information on restorations, so the earlier ones are retained.
                finding = replace(previous, marks=previous.marks | finding.marks)
            merged[tooth] = finding
    return merged


def drop_unknown_findings(findings: Findings) -> dict[int, Finding]:
    return {tooth: finding for tooth, finding in findings.items() if finding.status is not Status.UNKNOWN}


def drop_unconfirmed_findings(findings: Findings) -> dict[int, Finding]:
    return {tooth: finding for tooth, finding in findings.items() if finding.confirmed}


def find_edentulous_positions(findings: Findings) -> set[int]:
    """Return the FDI numbers of each permanent arch whose teeth are all confirmed as missing antemortem.

    Third molars are not required, because a denture has none and many charts omit them.
    """
    missing_teeth = {
        tooth for tooth, finding in findings.items() if finding.confirmed and finding.status is Status.EXTRACTED
    }
    return {tooth for arch in (UPPER, LOWER) if missing_teeth.issuperset(arch[1:-1]) for tooth in arch}


def is_postmortem_only(finding: Finding) -> bool:
    """Return whether `finding` records something that happens only at or after death."""
    return finding.status is Status.LOST or bool(finding.marks & POSTMORTEM_MARKS)


def convert_lost_to_retained_roots(findings: Findings) -> dict[int, Finding]:
    """Return `findings` with each LOST tooth as a retained root, which is what WinID's J means in an AM record."""
    return {
        tooth: replace(finding, status=Status.PRESENT, marks=finding.marks | {Mark.RETAINED_ROOT})
        if finding.status is Status.LOST
        else finding
        for tooth, finding in findings.items()
    }


def is_same_text(first: str, second: str) -> bool:
    """Return whether two labels or makes are equal, ignoring case, spaces and punctuation."""
    return list(filter(str.isalnum, first.casefold())) == list(filter(str.isalnum, second.casefold()))


def serialize_finding(finding: Finding) -> dict[str, Any]:
    """Return `finding` in the stored JSON format. Empty `fillings` and `make` are omitted, as in older charts."""
    data: dict[str, Any] = {
        "status": finding.status.value,
        "surfaces": finding.surface_letters,
        "marks": [mark.value for mark in finding.listed_marks],
        "confirmed": finding.confirmed,
    }
    if finding.fillings:
        data["fillings"] = [
            {
                "surfaces": _join_surfaces(filling.surfaces),
                "materials": [material.value for material in _sort_marks(filling.materials)],
            }
            for filling in finding.fillings
        ]
    if finding.make:
        data["make"] = finding.make
    return data


def deserialize_finding(data: Mapping[str, Any]) -> Finding:
    """Invert `serialize_finding`. A filling without surfaces, which the editor may submit, is dropped."""
    fillings = [
        Filling(frozenset(entry["surfaces"]), frozenset(map(Mark, entry["materials"])))
        for entry in data.get("fillings", [])
        if entry["surfaces"]
    ]
    finding = Finding(
        Status(data["status"]),
        frozenset(data["surfaces"]),
        frozenset(map(Mark, data["marks"])),
        data["confirmed"] is True,
        make=data.get("make", "").strip(),
    )
    return finding if finding.list_fillings() == fillings else replace(finding, fillings=tuple(fillings))


def serialize_findings(findings: Findings) -> dict[str, dict[str, Any]]:
    """Return `findings` in the stored JSON format, sorted by FDI number and without UNKNOWN entries."""
    known_findings = sorted(drop_unknown_findings(findings).items())
    return {str(tooth): serialize_finding(finding) for tooth, finding in known_findings}


def deserialize_findings(data: Any) -> dict[int, Finding]:
    """Invert `serialize_findings`. Raise ChartError if `data` is not a valid chart."""
    try:
        findings = {parse_tooth(label, Notation.FDI): deserialize_finding(entry) for label, entry in data.items()}
    except ChartError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ChartError("This is not a dental chart.") from None
    return drop_unknown_findings(findings)
