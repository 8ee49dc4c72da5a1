"""Fit the index's quantiser and the impostor tails to the shipped dental descriptor, and ablate the score's terms."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from matching.engine.extraction.dental.features import extract_dental_feature_maps
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.matchers.fused.calibration import Calibration
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.types.enums import Modality, Term
from matching.engine.types.feature_map import FLIPS, FeatureMap
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.lab.tables import Cell, Table
from matching.lab.training.calibration.dental_trials import iter_simulated_trials, iter_synthetic_trials
from matching.lab.training.calibration.quantiser import train_quantiser
from matching.lab.training.calibration.reference_impostors import write_reference_impostors
from matching.lab.training.calibration.trials import TAIL_QUANTILES, TrialResult, fit_strictest_tail, run_trial
from matching.lab.training.common.examples import read_greyscale
from matching.lab.training.descriptor.sources import split_panoramics
from matching.lab.training.descriptor.synthetic_pairs import render_two_visits

INVERTED_LIST_COUNT = 4096
UNWEIGHTED_TERMS = {Term.CONTOURS: 0.2}  # with the weights at which the ablation tries them


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--labelled", type=Path, required=True, help="the directory that the descriptor was trained on")
    parser.add_argument("--synthetic", type=int, default=150, help="people to generate (default: %(default)s)")


def run_training(options: Namespace) -> None:
    """Write into the weights directory, since each step loads the previous step's output."""
    train_quantiser(
        _iter_feature_maps(options.labelled), Modality.DENTAL, WEIGHTS_DIRECTORY, list_count=INVERTED_LIST_COUNT
    )
    write_reference_impostors()
    simulated = [run_trial(trial, DENTAL_PARAMETERS) for trial in iter_simulated_trials(options.labelled)]
    synthetic = [run_trial(trial, DENTAL_PARAMETERS) for trial in iter_synthetic_trials(options.synthetic)]
    # Only real anatomy gives the similarity of real impostors.
    fit_calibration(simulated).write_json(Modality.DENTAL)
    print(build_ablation_table(simulated + synthetic, DENTAL_PARAMETERS.weights))


def _iter_feature_maps(directory: Path) -> Iterator[FeatureMap]:
    films = [render_two_visits(seed, am_film=True)[0].image for seed in range(100)]
    for image in [*map(read_greyscale, split_panoramics(directory)[0][::6]), *films]:
        feature_map = extract_dental_feature_maps(image, estimate_view(image))[0]
        yield from (feature_map.flip(flip_index, 0) for flip_index in range(len(FLIPS)))


def fit_calibration(outcomes: Sequence[TrialResult]) -> Calibration:
    """Fit a tail per pair of views. Crops of panoramics lack a film's sharpness, so film/film gets the stricter."""
    tails = {
        outcome.views: outcome.fit_normalized_tail(DENTAL_PARAMETERS.weights, DENTAL_PARAMETERS.cohort_normalizer)
        for outcome in outcomes
    }
    tails["film/film"] = fit_strictest_tail([tails["film/film"], tails["film/panoramic"]])
    return Calibration(
        {views: fit_strictest_tail([tail]) for views, tail in tails.items()},
        sum(len(outcome.searches) for outcome in outcomes),
    )


def build_ablation_table(outcomes: Sequence[TrialResult], weights: Mapping[Term, float]) -> Table:
    """Return the success rates of each trial with each term removed, and with each unweighted term added."""

    def build_row(label: str, trial_weights: Mapping[Term, float]) -> list[Cell]:
        rates = (_compute_rates(outcome, trial_weights) for outcome in outcomes)
        return [label, *(f"{rank_1:.2f} / {true_positive:.2f}" for rank_1, true_positive in rates)]

    rows = [build_row("As shipped", weights)]
    # Term.METAL is a part of the other terms, and not a cue of its own.
    rows += [build_row(f"Without {term}", {**weights, term: 0}) for term in weights if term != Term.METAL]
    rows += [build_row(f"With {term}", {**weights, term: weight}) for term, weight in UNWEIGHTED_TERMS.items()]
    headings = ["", *(f"{outcome.name} (n={len(outcome.searches)})" for outcome in outcomes)]
    note = "Fraction of searches with the right person first / above the best impostor of 97% of searches."
    return Table("Terms of the score", headings, rows, note)


def _compute_rates(outcome: TrialResult, weights: Mapping[Term, float]) -> tuple[float, float]:
    normalizer = DENTAL_PARAMETERS.cohort_normalizer
    tail = outcome.fit_normalized_tail(weights, normalizer)
    genuine, impostor = outcome.normalize_scores(weights, tail, normalizer).T
    return float((genuine > impostor).mean()), float((genuine > np.quantile(impostor, TAIL_QUANTILES[1])).mean())
