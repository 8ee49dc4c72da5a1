"""Fit the densities that weigh dental work in the dental paper's method.

The repeats are simulated from real panoramics or wholly synthetic, and go through the real segmenter,
so that its errors are in the densities too.
"""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from matching.common.parallel import parallel_map
from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
from matching.engine.matchers.chen_jain.pairing import compare_teeth
from matching.engine.matchers.chen_jain.parzen import ParzenFusion
from matching.engine.matchers.chen_jain.ranker import build_rows
from matching.engine.matchers.chen_jain.registration import register_units
from matching.engine.matchers.chen_jain.restoration_distance import compute_restoration_distances
from matching.engine.matchers.chen_jain.rows import ToothRows
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Array, Transform
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.lab.fixtures.repeat_pairs import RepeatPair, render_synthetic_repeat, simulate_repeat
from matching.lab.training.common.examples import FIRST_PERSON, read_greyscale

PARZEN_WINDOW = 0.08  # wide enough that a few hundred samples give a monotonic likelihood ratio
IMPOSTORS_PER_PROBE = 8  # other people's AM radiographs tried for each PM one

logger = logging.getLogger(__name__)

TemplatePair = tuple[FeatureTemplate, FeatureTemplate, Transform]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    parser.add_argument(
        "--panoramics", type=Path, help="a directory of real panoramics (JPEG) to simulate repeats from"
    )
    parser.add_argument("--simulated", type=int, default=60, help="how many of those to use (default: %(default)s)")
    parser.add_argument("--synthetic", type=int, default=60, help="people to generate (default: %(default)s)")


def run_training(options: Namespace) -> None:
    paths = sorted(options.panoramics.glob("*.jpg")) if options.panoramics else []
    paths = [paths[i] for i in np.random.default_rng(0).permutation(len(paths))[: options.simulated]]

    def extract_simulated_pair(seed: int) -> TemplatePair | None:
        return _extract_pair(simulate_repeat(read_greyscale(paths[seed]), seed))

    def extract_synthetic_pair(seed: int) -> TemplatePair | None:
        return _extract_pair(render_synthetic_repeat(FIRST_PERSON + seed, pm_film=seed % 3 > 0, am_film=seed % 3 > 1))

    repeats = [
        *parallel_map(extract_simulated_pair, range(len(paths))),
        *parallel_map(extract_synthetic_pair, range(options.synthetic)),
    ]
    options.out.write_text(fit_densities([repeat for repeat in repeats if repeat]).to_json() + "\n")


def fit_densities(repeats: Sequence[TemplatePair]) -> ParzenFusion:
    """Return the densities of d_dw between matching units of one person, and between units of different people."""
    if len(repeats) < 2:
        raise ValueError(f"Expected repeats of at least 2 people, got {len(repeats)}.")
    rows = [(build_rows(pm), build_rows(am)) for pm, am, _ in repeats]
    genuine = np.concatenate([_compute_genuine_distances(*row_pair, repeat) for row_pair, repeat in zip(rows, repeats)])
    shifts = range(1, min(IMPOSTORS_PER_PROBE + 1, len(rows)))
    impostor = np.concatenate(
        [_compute_impostor_distances(pm, rows[i - shift][1]) for i, (pm, _) in enumerate(rows) for shift in shifts]
    )
    for name, samples in (("genuine", genuine), ("impostor", impostor)):
        logger.info("%d %s units, %d with work on both sides", len(samples), name, np.isfinite(samples[:, 1]).sum())
    return ParzenFusion.fit(genuine, impostor, PARZEN_WINDOW)


def _extract_pair(repeat: RepeatPair) -> TemplatePair | None:
    try:
        pm, am = (
            extract_features(image[None], Modality.DENTAL, method=Method.PAPER) for image in (repeat.pm, repeat.am)
        )
    except UnsearchableImageError:
        return None
    return pm, am, repeat.transform


def _compute_genuine_distances(pm: ToothRows, am: ToothRows, repeat: TemplatePair) -> Array:
    partners = dict(compare_teeth(*repeat).pairs)
    units = {tuple(teeth): unit for unit, teeth in enumerate(am.units.teeth.tolist())}
    mates = (units.get((partners.get(left), partners.get(right))) for left, right in pm.units.teeth.tolist())
    return _compute_distances(pm, am, [(unit, mate) for unit, mate in enumerate(mates) if mate is not None])


def _compute_impostor_distances(pm: ToothRows, am: ToothRows) -> Array:
    jaws = [jaw for jaw in pm.spans if jaw in am.spans]
    return _compute_distances(
        pm, am, [(pm_unit, am_unit) for jaw in jaws for pm_unit in pm.spans[jaw] for am_unit in am.spans[jaw]]
    )


def _compute_distances(pm: ToothRows, am: ToothRows, units: Sequence[tuple[int, int]]) -> Array:
    unit_pairs = np.array(units, np.int64).reshape(-1, 2)
    contour, transforms = register_units(pm.units, am.units, unit_pairs)
    return np.column_stack([contour, compute_restoration_distances(pm.units, am.units, unit_pairs, transforms)])
