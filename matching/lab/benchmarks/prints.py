"""Time the 2,478 LBP features of an angiogram frame: compiled, in NumPy and in scikit-image."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from matching.engine.extraction.angiography.lbp_features import extract_lbp_features
from matching.lab.benchmarks.reference_lbp import compute_reference_lbp, compute_skimage_histogram
from matching.lab.benchmarks.timing import measure_seconds, parse_positive_int
from matching.lab.synthetic.angiograms import cine_run
from matching.lab.tables import Table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--frames", type=parse_positive_int, default=24, help="synthetic frames (default: %(default)s)")


def run_benchmark(options: Namespace) -> Iterator[Table]:
    frames = cine_run(0, count=options.frames)
    extract_lbp_features(frames[:1])  # triggers JIT compilation
    durations = {
        "scikit-image": measure_seconds(
            lambda: [compute_reference_lbp(frame, compute_skimage_histogram) for frame in frames]
        ),
        "Plain NumPy": measure_seconds(lambda: [compute_reference_lbp(frame) for frame in frames]),
        "Compiled": measure_seconds(lambda: extract_lbp_features(frames)),
    }
    baseline_seconds = durations["scikit-image"]
    yield Table(
        "The print of one frame",
        ["LBP by", "ms", "Times faster than scikit-image"],
        [[name, 1000 * seconds / len(frames), baseline_seconds / seconds] for name, seconds in durations.items()],
        f"{len(frames)} synthetic frames of 512 x 512, filters and pooling included.",
    )
