"""Time feature extraction for a cine run, and its search against galleries of several sizes."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import numpy as np

from matching.common.parallel import parallel_map
from matching.engine.extraction.pipeline import extract_features
from matching.engine.extraction.serialization import serialize_template
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method, Ranking
from matching.engine.types.template import FeatureTemplate
from matching.lab.benchmarks.timing import parse_positive_int, time_call
from matching.lab.synthetic.angiograms import cine_run
from matching.lab.tables import Cell, Table
from matching.services.offline import directory_search

VIEW_COUNT = 4  # the most common projections


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--runs", type=parse_positive_int, nargs="+", default=[100, 1000], help="default: %(default)s")
    parser.add_argument("--searches", type=parse_positive_int, default=10, help="at each size (default: %(default)s)")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    _time_extraction(0, visit=0)  # loads the networks
    probe_count = min(options.searches, *options.runs)
    probes, extraction_seconds = zip(*(_time_extraction(index, visit=1) for index in range(probe_count)))
    subjects = [directory_search.PersonFeatures(str(index)) for index in range(max(options.runs))]
    extractions = parallel_map(lambda index: _time_extraction(index, visit=0), range(len(subjects)))
    for subject, (template, _) in zip(subjects, extractions):
        subject.radiographs[Modality.ANGIOGRAPHY].append(template)

    def measure_row(size: int, method: Method) -> list[Cell]:
        run_gallery, enrolment_seconds = time_call(
            lambda: directory_search.build_gallery(subjects[:size], Modality.ANGIOGRAPHY, method)
        )
        _rank_subjects(probes[0], run_gallery)  # triggers JIT compilation
        rankings, search_seconds = time_call(lambda: [_rank_subjects(probe, run_gallery) for probe in probes])
        hit_count = sum(ranking.candidates[0].subject == str(index) for index, ranking in enumerate(rankings))
        return [method, size, enrolment_seconds, search_seconds / probe_count, f"{hit_count} of {probe_count}"]

    yield Table(
        "One cine run against many",
        ["Method", "Enrolled runs", "Index or fit, s", "Search, s", "Found first"],
        [measure_row(size, method) for method in Method for size in options.runs],
        "Synthetic 12-frame runs, each of another person, held in memory; one core a search. Feature extraction for "
        f"both methods took {np.median(extraction_seconds):.2f} s a run, and a run's features take "
        f"{len(serialize_template(probes[0])) / 1e6:.1f} MB.",
    )


def _time_extraction(person_index: int, *, visit: int) -> tuple[FeatureTemplate, float]:
    """Render one synthetic run, and return its template and the extraction time in seconds."""
    frames = cine_run(person_index, visit, view=person_index % VIEW_COUNT)
    return time_call(lambda: extract_features(frames, Modality.ANGIOGRAPHY))


def _rank_subjects(probe: FeatureTemplate, run_gallery: Gallery) -> Ranking:
    return gallery.search_galleries({probe.modality: [probe]}, {probe.modality: run_gallery}).ranking
