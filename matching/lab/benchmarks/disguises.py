"""Measure each angiography method's accuracy with cropped borders and with replaced backgrounds."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from matching.common.parallel import parallel_map
from matching.engine.extraction.angiography.features import extract_run_features
from matching.engine.extraction.angiography.lbp_features import extract_lbp_features
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Frames, get_size
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.lab.evaluation.angiography import HELD_OUT_NOTE, Patients, RunGallery
from matching.lab.evaluation.perturbations import CROP_FRACTION, crop_borders, replace_background
from matching.lab.tables import Cell, Table
from matching.services.core.errors import ServiceError
from matching.services.offline import directory_search


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("patients", type=Path, help="a directory of cine runs, with a subdirectory for each patient")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    paths = directory_search.list_person_paths(options.patients)
    runs_by_patient = {path.name: runs for path, runs in zip(paths, parallel_map(_load_runs, paths)) if runs}
    if len(runs_by_patient) < 2 or max(map(len, runs_by_patient.values())) < 2:
        raise ServiceError(f"{options.patients} needs at least two patients, and one with several cine runs.")
    names = list(runs_by_patient)
    donor_names = dict(zip(names, [*names[1:], names[0]]))

    def perturb_patients(perturb: Callable[[Frames, str], Frames]) -> Patients:
        def perturb_runs(name: str) -> list[FeatureTemplate]:
            return [_recompute_template(perturb(frames, name), template) for frames, template in runs_by_patient[name]]

        return dict(zip(names, parallel_map(perturb_runs, names)))

    def use_donor_background(frames: Frames, name: str) -> Frames:
        donor_frames, _ = runs_by_patient[donor_names[name]][-1]
        return replace_background(frames, donor_frames)

    originals = {name: [template for _, template in runs] for name, runs in runs_by_patient.items()}
    probes_by_condition = {
        "As filmed": originals,
        "Borders cropped": perturb_patients(lambda frames, name: crop_borders(frames)),
        "Another's background": perturb_patients(use_donor_background),
    }
    rows: list[list[Cell]] = []
    for method in Method:
        gallery = RunGallery.from_patients(originals, method)
        for condition, probes in probes_by_condition.items():
            rows.append([condition, method, *_evaluate_probes(gallery, probes, donor_names)])
    yield Table(
        f"Disguised runs, among {len(names)} patients",
        ["PM run", "Method", "Searches", "Rank 1", "Rank 5", "Donor first", "Credible, right", "Credible, wrong"],
        rows,
        f"{HELD_OUT_NOTE} Only the PM run is changed: {CROP_FRACTION:.0%} is cut from each side, or its arteries, "
        "as the shipped segmenter finds them, are laid over a run of the next patient, the donor, who stays enrolled.",
    )


def _load_runs(directory: Path) -> list[tuple[Frames, FeatureTemplate]]:
    entries = directory_search.extract_radiographs(directory, Modality.ANGIOGRAPHY)
    return [(entry.film.frames, entry.template) for entry in entries if entry.film and entry.template]


def _recompute_template(frames: Frames, original: FeatureTemplate) -> FeatureTemplate:
    run_features = extract_run_features(frames)
    return replace(original, size=get_size(frames), lbp_features=extract_lbp_features(frames), **run_features._asdict())


def _evaluate_probes(gallery: RunGallery, probes: Patients, donor_names: dict[str, str]) -> list[Cell]:
    """Search `gallery` with each held-out run of `probes`, and return the numeric cells of one table row."""
    results = list(gallery.search_held_out(probes))
    curve = gallery.build_curve(results)
    top_matches = [
        (probe.person, ranking.candidates[0].subject, ranking.verdict)
        for probe, ranking in results
        if ranking.candidates
    ]
    is_correct = [top_name == name for name, top_name, verdict in top_matches if verdict == Verdict.CREDIBLE]
    donor_count = sum(top_name == donor_names[name] for name, top_name, _ in top_matches)
    rank_rates = (curve.compute_rate(1).fraction, curve.compute_rate(5).fraction)
    return [len(results), *rank_rates, donor_count, is_correct.count(True), is_correct.count(False)]
