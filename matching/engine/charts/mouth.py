"""The part of a chart that is not a tooth's finding: dentures, features of the whole mouth, and notes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from matching.engine.types.dentition import Jaw


class MouthFeature(StrEnum):
    """A finding of the whole mouth. The values are stored in chart JSON."""

    PALATAL_TORUS = "palatal torus"
    MANDIBULAR_TORI = "mandibular tori"
    FIXED_APPLIANCE = "fixed orthodontic appliance"
    BONDED_RETAINER = "bonded retainer"
    REMOVABLE_APPLIANCE = "removable appliance"
    SPACE_MAINTAINER = "space maintainer"
    BURNT = "burnt"


POSTMORTEM_FEATURES = frozenset({MouthFeature.BURNT})


class DentureType(StrEnum):
    """The values are stored in chart JSON."""

    COMPLETE = "complete"
    OVERDENTURE = "overdenture"
    ACRYLIC_PARTIAL = "acrylic partial"
    METAL_PARTIAL = "metal-framed partial"
    FLEXIBLE_PARTIAL = "flexible partial"


@dataclass(frozen=True)
class Denture:
    type: DentureType
    label: str = ""  # the name or code that is marked on it

    def __str__(self) -> str:
        return f"{self.type}, labelled “{self.label}”" if self.label else str(self.type)


@dataclass(frozen=True)
class Mouth:
    features: frozenset[MouthFeature] = frozenset()
    dentures: Mapping[Jaw, Denture] = field(default_factory=dict)
    note: str = ""
    tooth_notes: Mapping[int, str] = field(default_factory=dict)  # by FDI number

    @property
    def listed_features(self) -> list[MouthFeature]:
        """The features in the order of their declaration in MouthFeature."""
        return [feature for feature in MouthFeature if feature in self.features]

    def list_facts(self) -> list[tuple[str, str]]:
        """Return (label, text) for each recorded part, except `tooth_notes`."""
        facts = [(f"{jaw.capitalize()} denture", str(self.dentures[jaw])) for jaw in Jaw if jaw in self.dentures]
        facts.append(("Mouth", ", ".join(self.listed_features)))
        facts.append(("Notes", self.note))
        return [(label, text) for label, text in facts if text]


def merge_mouths(mouths: Iterable[Mouth]) -> Mouth:
    """Return every feature and note in `mouths`, which must be in chronological order, and each jaw's last denture."""
    merged = Mouth()
    for mouth in mouths:
        tooth_notes = dict(merged.tooth_notes)
        for tooth, note in mouth.tooth_notes.items():
            tooth_notes[tooth] = _join_notes(tooth_notes.get(tooth, ""), note)
        dentures = {**merged.dentures, **mouth.dentures}
        merged = Mouth(merged.features | mouth.features, dentures, _join_notes(merged.note, mouth.note), tooth_notes)
    return merged


def serialize_mouth(mouth: Mouth) -> dict[str, Any]:
    """Return `mouth` in the stored JSON format, which omits empty values."""
    data = {
        "features": [feature.value for feature in mouth.listed_features],
        "dentures": {
            jaw.value: {"type": denture.type.value, "label": denture.label} for jaw, denture in mouth.dentures.items()
        },
        "note": mouth.note,
        "tooth_notes": {str(tooth): note for tooth, note in sorted(mouth.tooth_notes.items())},
    }
    return {key: value for key, value in data.items() if value}


def deserialize_mouth(data: Mapping[str, Any]) -> Mouth:
    """Invert `serialize_mouth`."""
    dentures = data.get("dentures", {})
    return Mouth(
        frozenset(map(MouthFeature, data.get("features", []))),
        {Jaw(jaw): Denture(DentureType(entry["type"]), entry["label"]) for jaw, entry in dentures.items()},
        data.get("note", ""),
        {int(tooth): note for tooth, note in data.get("tooth_notes", {}).items()},
    )


def _join_notes(earlier_note: str, later_note: str) -> str:
    return "; ".join(dict.fromkeys(filter(None, [earlier_note, later_note])))
