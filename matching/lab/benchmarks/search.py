"""Time the enrolment of panoramics and their search with one film, at several sizes, against a keypoint baseline."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import cv2
import faiss
import numpy as np

from matching.common.parallel import CPU_COUNT, parallel_map
from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Image
from matching.lab.benchmarks.distractors import DistractorGenerator
from matching.lab.benchmarks.keypoints import find_keypoints
from matching.lab.benchmarks.methods import FusedSearcher, ImageFeatures, KeypointSearcher, SearchResult
from matching.lab.benchmarks.timing import get_peak_memory_mb, parse_positive_int, time_call
from matching.lab.fixtures.repeat_pairs import crop_film, render_synthetic_repeat, simulate_repeat
from matching.lab.tables import Cell, Table
from matching.readers.images.traversal import read_path
from matching.services.core.errors import ServiceError

FIRST_SEED = 5_000_000  # disjoint from the networks' training seeds
COLUMNS = ["Search", "Records", "Enrol ms", "Index MB", "Search ms", "Compared", "First", "Lost", "Peak MB"]

Searcher = FusedSearcher | KeypointSearcher


def add_arguments(parser: ArgumentParser) -> None:
    suffix = " (default: %(default)s)"
    parser.add_argument(
        "--sizes", type=parse_positive_int, nargs="+", default=[100, 1000, 10_000], help="record counts" + suffix
    )
    parser.add_argument("--people", type=parse_positive_int, default=100, help="records that are not padding" + suffix)
    parser.add_argument("--queries", type=parse_positive_int, default=20, help="people to search for" + suffix)
    parser.add_argument(
        "--exhaustive", type=parse_positive_int, default=100, help="the maximum size to search exhaustively" + suffix
    )
    parser.add_argument(
        "--multiply", type=parse_positive_int, metavar="N", help="also time the largest index, made N times larger"
    )
    parser.add_argument("--no-baseline", action="store_true", help="skip the keypoint baseline")
    parser.add_argument("--panoramics", type=Path, metavar="DIR", help="real panoramics (default: synthetic people)")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    sizes = sorted(set(options.sizes))
    max_queries = min(options.people - 2, sizes[0])
    if options.queries > max_queries:
        raise ServiceError(
            f"--queries must be at most {max_queries} (two fewer than --people, and no more than the smallest of "
            f"--sizes), got {options.queries}."
        )
    cv2.setNumThreads(1)
    am, probes, extraction_table = _extract_dataset_features(options)
    yield extraction_table

    # Mates are excluded from blending, which would give them near-duplicates.
    non_mates = am[options.queries :]
    distractors = DistractorGenerator(
        [features.template for features in non_mates], [features.keypoints for features in non_mates]
    )
    source = "real panoramics, and pieces of simulated repeats" if options.panoramics else "synthetic people and films"
    note = (
        f"Median of {options.queries} searches, each on one core. The first {len(am)} records are {source}; the rest "
        "are synthetic padding, blended from their features. Enrol: indexing one described record, on all cores. "
        "Compared, First: searches in which the right record was. Lost: first in the largest exhaustive search so "
        "far, but not shortlisted. Peak: of this whole process so far."
    )
    fused = FusedSearcher(am, distractors)
    yield Table("Fused method", COLUMNS, _measure_scaling(fused, probes, sizes, options.exhaustive), note)
    if options.multiply:
        fused.replicate_index(options.multiply)
        median_ms = _compute_median_ms(_run_searches(fused, probes, indexed=True))
        row = [fused.record_count, fused.measure_index_bytes() / 1e6, median_ms, get_peak_memory_mb()]
        note = "Its entries are repeated, so this says nothing of accuracy."
        yield Table("Fused method, multiplied", ["Records", "Index MB", "Search ms", "Peak MB"], [row], note)
    del fused
    if not options.no_baseline:
        baseline = KeypointSearcher(am, distractors)
        yield Table("RootSIFT keypoints", COLUMNS, _measure_scaling(baseline, probes, sizes, options.exhaustive))


def _extract_dataset_features(options: Namespace) -> tuple[list[ImageFeatures], list[ImageFeatures], Table]:
    """Return the features of the AM panoramics, those of the PM films, and a table of extraction times."""
    durations_by_view: dict[str, list[tuple[float, float]]] = {"Panoramic": [], "Film": []}

    def extract_image(image: Image, view: str) -> ImageFeatures:
        template, template_seconds = time_call(lambda: extract_features(image[None], Modality.DENTAL))
        keypoints, keypoint_seconds = time_call(lambda: find_keypoints(image, template.view_estimate.pixels_per_mm))
        durations_by_view[view].append((template_seconds, keypoint_seconds))
        return ImageFeatures(template, keypoints)

    def extract_pair(images: tuple[Image, Image | None]) -> tuple[ImageFeatures, ImageFeatures | None]:
        panoramic, film = images
        return extract_image(panoramic, "Panoramic"), None if film is None else extract_image(film, "Film")

    try:
        pairs = list(parallel_map(extract_pair, _iter_image_pairs(options)))
    except UnsearchableImageError as error:
        raise ServiceError(f"One of the images cannot be used. {error}") from error
    if len(pairs) < options.people:
        raise ServiceError(
            f"--people is {options.people}, but {options.panoramics} has only {len(pairs)} readable images."
        )
    rows: list[list[Cell]] = [
        [view, len(durations), *np.median(durations, axis=0) * 1000] for view, durations in durations_by_view.items()
    ]
    note = "Median, on one core each. Dentweb's includes layout, teeth, dental work and descriptors."
    table = Table("Describing a radiograph", ["View", "Images", "Dentweb ms", "Keypoints ms"], rows, note)
    return [am for am, _ in pairs], [pm for _, pm in pairs if pm], table


def _iter_image_pairs(options: Namespace) -> Iterator[tuple[Image, Image | None]]:
    """Yield each person's AM panoramic and PM film. The film is None after the first `options.queries` people."""
    if options.panoramics:
        films = (film for parsed_file in read_path(options.panoramics, Modality.DENTAL) for film in parsed_file.films)
        for index, film in enumerate(islice(films, options.people)):
            am = film.middle_frame
            yield am, crop_film(simulate_repeat(am, index).pm, index) if index < options.queries else None
        return
    for index in range(options.people):
        pair = render_synthetic_repeat(FIRST_SEED + index, pm_film=True, am_film=False)
        yield pair.am, pair.pm if index < options.queries else None


def _measure_scaling(
    searcher: Searcher, probes: Sequence[ImageFeatures], sizes: Sequence[int], max_exhaustive_size: int
) -> list[list[Cell]]:
    """Grow the gallery of `searcher` through the ascending `sizes`, and return the table rows for each."""
    rows: list[list[Cell]] = []
    exhaustive_results: list[SearchResult] = []
    for previous_size, size in pairwise([0, *sizes]):
        faiss.omp_set_num_threads(CPU_COUNT)
        enrolment_ms = 1000 * float(np.mean([searcher.enrol_record(key) for key in range(previous_size, size)]))
        faiss.omp_set_num_threads(1)
        if size <= max_exhaustive_size:
            exhaustive_results = _run_searches(searcher, probes, indexed=False)
            rows.append(
                ["Exhaustive", size, None, None, *_summarize_results(exhaustive_results), None, get_peak_memory_mb()]
            )
        indexed_results = _run_searches(searcher, probes, indexed=True)
        missed_count = None
        if exhaustive_results:
            missed_count = sum(
                exhaustive.is_mate_first and not indexed.is_mate_compared
                for exhaustive, indexed in zip(exhaustive_results, indexed_results)
            )
        index_mb = searcher.measure_index_bytes() / 1e6
        summary = _summarize_results(indexed_results)
        rows.append(["Indexed", size, enrolment_ms, index_mb, *summary, missed_count, get_peak_memory_mb()])
    return rows


def _run_searches(searcher: Searcher, probes: Sequence[ImageFeatures], *, indexed: bool) -> list[SearchResult]:
    return [searcher.run_search(probe, mate_key, indexed=indexed) for mate_key, probe in enumerate(probes)]


def _compute_median_ms(results: Sequence[SearchResult]) -> float:
    return 1000 * float(np.median([result.seconds for result in results]))


def _summarize_results(results: Sequence[SearchResult]) -> list[Cell]:
    """Return the cells of the columns "Search ms", "Compared" and "First"."""
    compared_count = sum(result.is_mate_compared for result in results)
    first_count = sum(result.is_mate_first for result in results)
    return [_compute_median_ms(results), compared_count, first_count]
