"""Cross-validation of both angiography methods on patients with several cine runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from matching.common.parallel import parallel_map
from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method, Ranking, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.lab.evaluation import lbp_folds, levels
from matching.lab.evaluation.curves import Curve
from matching.lab.evaluation.labelled import PersonRecords
from matching.lab.tables import Table
from matching.reports.angiography_figures import AngiographyFigures
from matching.services.offline import directory_search

Patients = Mapping[str, Sequence[FeatureTemplate]]  # templates of each patient's runs, with both methods' features

HELD_OUT_NOTE = "Each patient's first run is held out, then each second run, and so on. A tie counts as a miss."


def build_lbp_tables(patients: Patients) -> list[Table]:
    """Return the paper's tables, over folds of frames and of runs."""
    prints = {
        name: [run.lbp_features for run in patient_runs if run.lbp_features is not None]
        for name, patient_runs in patients.items()
    }
    return lbp_folds.build_tables(prints)


def evaluate_whole_runs(patients: Patients) -> tuple[list[Table], AngiographyFigures | None]:
    """Return each method's CMC table and the default method's verdict table, and their summary.

    There are no tables and no summary unless a patient has several runs.
    """
    if all(len(patient_runs) < 2 for patient_runs in patients.values()):
        return [], None
    paper, fused = (RunGallery.from_patients(patients, method) for method in (Method.PAPER, Method.FUSED))
    paper_results = list(paper.search_held_out(patients))
    results = list(fused.search_held_out(patients))
    impostor_results = list(fused.search_impostors(patients))
    hits = _select_hits(results)
    figures = AngiographyFigures(
        patient_count=len(patients),
        search_count=len(results),
        first_count=len(hits),
        credible_count=_count_credible(hits),
        impostor_search_count=len(impostor_results),
        falsely_credible_count=_count_credible(results + impostor_results) - _count_credible(hits),
        paper_search_count=len(paper_results),
        paper_first_count=len(_select_hits(paper_results)),
    )
    result_tables = [
        paper.build_curve(paper_results).build_table(),
        fused.build_curve(results).build_table(),
        levels.build_verdict_table(results, impostor_results),
    ]
    return result_tables, figures


def _select_hits(results: Sequence[levels.SearchResult]) -> list[levels.SearchResult]:
    return [result for result in results if levels.create_subject_trial(*result).rank == 1]


def _count_credible(results: Sequence[levels.SearchResult]) -> int:
    return sum(ranking.verdict == Verdict.CREDIBLE for _, ranking in results)


@dataclass(frozen=True)
class RunGallery:
    """A gallery of all runs of all patients. Each search uses a subset of it."""

    runs: list[tuple[str, int]]  # (patient, run index), indexed by gallery key
    full_gallery: Gallery

    @classmethod
    def from_patients(cls, patients: Patients, method: Method) -> "RunGallery":
        people = [directory_search.PersonFeatures(name) for name in patients]
        for person in people:
            person.radiographs[Modality.ANGIOGRAPHY] += patients[person.name]
        runs = [(name, number) for name, patient_runs in patients.items() for number in range(len(patient_runs))]
        return cls(runs, directory_search.build_gallery(people, Modality.ANGIOGRAPHY, method))

    def search_held_out(self, probes: Patients) -> Iterator[levels.SearchResult]:
        """Search for each run with that run excluded from the gallery. `probes` may be perturbed copies of the runs."""
        multi_run_patients = {name: patient_runs for name, patient_runs in probes.items() if len(patient_runs) > 1}
        for fold in range(max(map(len, multi_run_patients.values()))):
            remaining = self._exclude_runs({(name, fold) for name in multi_run_patients})
            cases = [
                (name, patient_runs[fold], remaining)
                for name, patient_runs in multi_run_patients.items()
                if fold < len(patient_runs)
            ]
            yield from parallel_map(lambda case: _search_run(*case), cases)

    def search_impostors(self, probes: Patients) -> Iterator[levels.SearchResult]:
        """Search for each run with all runs of its patient excluded from the gallery."""
        remaining = {name: self._exclude_runs({run for run in self.runs if run[0] == name}) for name in probes}
        cases = [(name, run, remaining[name]) for name, patient_runs in probes.items() for run in patient_runs]
        return parallel_map(lambda case: _search_run(*case), cases)

    def build_curve(self, results: Sequence[levels.SearchResult]) -> Curve:
        trials = [levels.create_subject_trial(*case) for case in results]
        level = f"Method {self.full_gallery.method}, whole runs: subject"
        return Curve(
            level, trials, len(set(self.full_gallery.subjects.values())), levels.MAX_LISTED_RANK, HELD_OUT_NOTE
        )

    def _exclude_runs(self, excluded_runs: set[tuple[str, int]]) -> Gallery:
        subjects = {key: run[0] for key, run in enumerate(self.runs) if run not in excluded_runs}
        model = (
            LbpModel.fit_to_runs(subjects, self.full_gallery.load_template)
            if self.full_gallery.method is Method.PAPER
            else None
        )
        return replace(self.full_gallery, subjects=subjects, lbp_model=model)


def _search_run(name: str, run: FeatureTemplate, enrolled: Gallery) -> tuple[PersonRecords, Ranking]:
    return PersonRecords(name), gallery.search_galleries({run.modality: [run]}, {run.modality: enrolled}).ranking
