"""Reads people's directories as `identify` does, with ground-truth identities and tooth numbers."""

import json
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from matching.engine.matchers.chen_jain.pairing import compare_teeth
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.services.core.errors import ServiceError
from matching.services.offline import directory_search

LABEL_SUFFIX = ".json"


@dataclass(frozen=True)
class LabelledRadiograph:
    person: str
    description: FeatureTemplate
    fdi_by_tooth_index: dict[int, int]  # labelled FDI numbers of the detected teeth


@dataclass
class PersonRecords:
    """The radiographs and read errors of one subject or case."""

    person: str
    radiographs: list[LabelledRadiograph] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def group_by_modality(self) -> dict[Modality, list[FeatureTemplate]]:
        templates: dict[Modality, list[FeatureTemplate]] = {}
        for radiograph in self.radiographs:
            templates.setdefault(radiograph.description.modality, []).append(radiograph.description)
        return templates


def parse_person_name(path: Path) -> str:
    """Return the normalised name in `path`: `Müller`, `müller.zip` and `MÜLLER+second visit` are equal."""
    name = path.name if path.is_dir() else path.stem
    return unicodedata.normalize("NFC", name.partition("+")[0]).strip().casefold()


def list_person_paths(directory: Path) -> list[Path]:
    return [path for path in directory_search.list_person_paths(directory) if path.suffix.lower() != LABEL_SUFFIX]


def read_person_records(path: Path, modality: Modality | None, method: Method | None) -> PersonRecords:
    """Read and analyse the radiographs at `path`, with their tooth labels if present."""
    records = PersonRecords(parse_person_name(path))
    for parsed in directory_search.extract_radiographs(path, modality, method):
        file = path / parsed.name if path.is_dir() else path
        if parsed.scan_source:
            records.problems.append(f"{file}: A view of a CT is not evaluated. Search the CT with `identify`.")
        elif parsed.template:
            is_whole_file = parsed.film is not None and parsed.film.corners is None and not parsed.film.page
            fdi_by_tooth_index = _read_tooth_numbers(file, parsed.template) if is_whole_file else {}
            records.radiographs.append(LabelledRadiograph(records.person, parsed.template, fdi_by_tooth_index))
        elif not parsed.name.lower().endswith(LABEL_SUFFIX):
            records.problems.append(f"{file}: {parsed.problem}")
    return records


def _read_tooth_numbers(image_path: Path, description: FeatureTemplate) -> dict[int, int]:
    """Return the labelled FDI number by detected tooth index. Matching still uses the detected outlines."""
    label_paths = [
        file
        for file in (image_path.with_name(image_path.name + LABEL_SUFFIX), image_path.with_suffix(LABEL_SUFFIX))
        if file.is_file()
    ]
    if not label_paths:
        return {}
    try:
        data = json.loads(label_paths[0].read_bytes())
        # The output of `analyse` is also accepted, so users can correct its numbers and use it as labels.
        labels = Dentition.from_json(data["radiographs"][0] if "radiographs" in data else data)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ServiceError(f"{label_paths[0]} cannot be read as tooth labels. {error}") from error
    pairs = compare_teeth(description, replace(description, dentition=labels), np.eye(3)).pairs
    return {tooth: fdi for tooth, label in pairs if (fdi := labels.teeth[label].fdi)}
