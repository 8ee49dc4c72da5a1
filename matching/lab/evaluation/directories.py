"""Evaluation of a method on a user's directories, with the same search as `identify` and the web application."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressTracker, skip_progress_tracking
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.lab.evaluation import angiography, levels
from matching.lab.evaluation.curves import Curve, Trial
from matching.lab.evaluation.labelled import (
    LabelledRadiograph,
    PersonRecords,
    list_person_paths,
    parse_person_name,
    read_person_records,
)
from matching.lab.tables import Table
from matching.reports.angiography_figures import AngiographyFigures
from matching.services.core.errors import ServiceError
from matching.services.offline import directory_search

Item = TypeVar("Item")
Result = TypeVar("Result")

SUBJECT_NOTE = "Each case against every subject. A tie, or a case that could not be searched, counts as a miss."
IMAGE_NOTE = (
    "Each PM radiograph alone against every AM radiograph. Any of the same person's counts, unless tooth labels show "
    "that the wrong teeth were paired."
)
TOOTH_NOTE = "Each labelled PM pair of neighbouring teeth against every AM pair, by d_f."

# Fractions of the gallery at which the dental paper reports its rates.
IMAGE_TOP_FRACTION = 0.07
TOOTH_TOP_FRACTION = 0.08


@dataclass(frozen=True)
class Evaluation:
    tables: list[Table]
    curves: list[Curve]
    left_out: list[str]  # a sentence for each file that was not searched
    angiography_figures: AngiographyFigures | None = None


def evaluate(
    am: Path, pm: Path, *, modality: Modality | None, method: Method, track: ProgressTracker = skip_progress_tracking
) -> Evaluation:
    """Search for each case in `pm` among the subjects in `am`, and return the CMC curves and tables.

    A case's genuine subject is the one with the same directory name. A case with no such subject is an impostor.
    """
    am_paths, pm_paths = list_person_paths(am), list_person_paths(pm)
    enrolled_names = set(map(parse_person_name, am_paths))
    if not enrolled_names & set(map(parse_person_name, pm_paths)):
        raise ServiceError(
            f"Nothing in {pm} is named like anything in {am}. Give each case's folder its subject's name."
        )

    def map_with_progress(description: str, operation: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(track(parallel_map(operation, items), desc=description, total=len(items)))

    records = map_with_progress(
        "Reading", lambda path: read_person_records(path, modality, method), am_paths + pm_paths
    )
    subjects, cases = records[: len(am_paths)], records[len(am_paths) :]
    probes = [radiograph for case in cases for radiograph in case.radiographs]
    enrolled = {
        probe_modality: _filter_by_modality(probe_modality, subjects)
        for probe_modality in Modality
        if _filter_by_modality(probe_modality, cases)
    }
    galleries = {
        probe_modality: _enrol_radiographs(radiographs, probe_modality, method)
        for probe_modality, radiographs in enrolled.items()
    }

    results = map_with_progress(
        "Subjects", lambda case: (case, gallery.search_galleries(case.group_by_modality(), galleries).ranking), cases
    )
    genuine_results = [(case, ranking) for case, ranking in results if case.person in enrolled_names]
    impostor_results = [(case, ranking) for case, ranking in results if case.person not in enrolled_names]
    subject_trials = [levels.create_subject_trial(*result) for result in genuine_results]
    curves = [Curve("Subject", subject_trials, len(enrolled_names), levels.MAX_LISTED_RANK, SUBJECT_NOTE)]

    def run_image_trial(probe: LabelledRadiograph) -> Trial | None:
        return levels.run_image_trial(probe, enrolled[probe.description.modality], galleries)

    for probe_modality, radiographs in enrolled.items():
        modality_probes = _filter_by_modality(probe_modality, cases)
        image_trials = [trial for trial in map_with_progress("Images", run_image_trial, modality_probes) if trial]
        level, top_fraction = ("Image", IMAGE_TOP_FRACTION) if probe_modality == Modality.DENTAL else ("Cine run", None)
        curves.append(Curve(level, image_trials, len(radiographs), levels.MAX_LISTED_RANK, IMAGE_NOTE, top_fraction))

    labelled = [radiograph for radiograph in probes if radiograph.fdi_by_tooth_index]
    if method is Method.PAPER and labelled:
        teeth = levels.ToothGallery(enrolled[Modality.DENTAL])
        pairs = [trial for trials in map_with_progress("Teeth", teeth.run_trials, labelled) for trial in trials]
        curves.append(Curve("Tooth", pairs, len(teeth), len(teeth), TOOTH_NOTE, TOOTH_TOP_FRACTION))

    curves = [curve for curve in curves if curve.trials]
    tables = [curve.build_table() for curve in curves]
    tables.append(levels.build_verdict_table(genuine_results, impostor_results))
    return Evaluation(tables, curves, _collect_problems(records))


def cross_validate(directory: Path, *, track: ProgressTracker = skip_progress_tracking) -> Evaluation:
    """Cross-validate both angiography methods. `directory` has a subdirectory per patient, with one entry per run."""
    paths = list_person_paths(directory)
    pending_records = parallel_map(lambda path: read_person_records(path, Modality.ANGIOGRAPHY, None), paths)
    records: list[PersonRecords] = list(track(pending_records, desc="Reading", total=len(paths)))
    patients: dict[str, list[FeatureTemplate]] = {}
    for run in _filter_by_modality(Modality.ANGIOGRAPHY, records):
        patients.setdefault(run.person, []).append(run.description)
    if len(patients) < 2:
        raise ServiceError(
            " ".join([f"{directory} must hold angiograms of at least two patients.", *_collect_problems(records)[:1]])
        )
    try:
        lbp_tables = angiography.build_lbp_tables(patients)
        run_tables, figures = angiography.evaluate_whole_runs(patients)
    except ValueError as error:
        raise ServiceError(str(error)) from error
    return Evaluation(lbp_tables + run_tables, [], _collect_problems(records), figures)


def _collect_problems(records: Sequence[PersonRecords]) -> list[str]:
    return [problem for person_records in records for problem in person_records.problems]


def _filter_by_modality(modality: Modality, records: Sequence[PersonRecords]) -> list[LabelledRadiograph]:
    return [
        radiograph
        for person_records in records
        for radiograph in person_records.radiographs
        if radiograph.description.modality == modality
    ]


def _enrol_radiographs(radiographs: Sequence[LabelledRadiograph], modality: Modality, method: Method) -> Gallery:
    """Return a gallery in which each radiograph's key is its index in `radiographs`."""
    people = [directory_search.PersonFeatures(radiograph.person) for radiograph in radiographs]
    for person, radiograph in zip(people, radiographs):
        person.radiographs[modality].append(radiograph.description)
    return directory_search.build_gallery(people, modality, method)
