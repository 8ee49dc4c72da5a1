import numpy as np
import pytest

from matching.engine.matchers.lbp_nca.nca import compute_objective, fit_feature_weights


def generate_samples(informative_features, feature_count=200):
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(6), 20)
    samples = rng.normal(size=(len(labels), feature_count))
    samples[:, informative_features] += 2.5 * rng.normal(size=(6, len(informative_features)))[labels]
    return ((samples - samples.mean(axis=0)) / samples.std(axis=0)).astype(np.float32), labels


def test_informative_features_get_highest_weights():
    informative_features = [3, 50, 51, 120, 199]
    # One of the five may be redundant given the others, and get a low weight.
    assert set(np.argsort(-fit_feature_weights(*generate_samples(informative_features)))[:4]) <= set(
        informative_features
    )


def test_gradient_matches_finite_differences():
    samples, labels = generate_samples([0, 1], feature_count=12)
    all_indices = np.arange(len(labels))
    weights = np.linspace(0.4, 1, 12)

    def evaluate_objective(trial_weights):
        return compute_objective(samples, labels, trial_weights, all_indices, all_indices)[0]

    numeric_gradient = [
        (evaluate_objective(weights + step) - evaluate_objective(weights - step)) / 0.02 for step in 0.01 * np.eye(12)
    ]
    assert compute_objective(samples, labels, weights, all_indices, all_indices)[1] == pytest.approx(
        numeric_gradient, abs=1e-3
    )
