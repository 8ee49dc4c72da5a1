"""A Gaussian mixture fitted to a histogram, with the number of components selected by BIC."""

import math

import numpy as np
from numba import njit

from matching.engine.types.geometry import Array

BIN_COUNT = 48
MAX_COMPONENTS = 5  # pulp, dentine, enamel and two restorative materials
MAX_ITERATIONS = 25
MIN_LIKELIHOOD_GAIN = 1e-3  # a smaller gain of mean log likelihood ends the fit


def fit_mixture(values: Array, effective_sample_count: float) -> Array:
    """Return the (count, 3) weights, means and stds of the mixture with the lowest BIC, by ascending mean.

    Adjacent pixels are correlated, especially after diffusion, so BIC uses `effective_sample_count` instead of
    `len(values)`.
    """
    min_value = values.min()
    bin_width = np.ptp(values) / (BIN_COUNT - 0.001) + 1e-6
    bin_indices = ((values - min_value) / bin_width).astype(np.intp)
    histogram = np.bincount(bin_indices, minlength=BIN_COUNT) / len(values)
    mixtures = []
    bic_values = []
    for component_count in range(1, MAX_COMPONENTS + 1):
        mixture = _create_initial_mixture(component_count)
        log_likelihood = _run_expectation_maximisation(histogram, mixture, np.empty((component_count, 4)))
        complexity_penalty = (mixture.size - 1) * math.log(max(effective_sample_count, 2))
        mixtures.append(mixture)
        bic_values.append(complexity_penalty - 2 * effective_sample_count * log_likelihood)
    best_mixture = mixtures[bic_values.index(min(bic_values))]
    sorted_mixture = best_mixture[best_mixture[:, 1].argsort()]
    return sorted_mixture * (1, bin_width, bin_width) + (0, min_value + bin_width / 2, 0)


def compute_min_error_threshold(mixture: Array, split_index: int) -> float:
    """Return the threshold that separates `mixture[:split_index]` from `mixture[split_index:]` with least error."""
    weights, means, stds = mixture.T
    thresholds = np.linspace(means[split_index - 1], means[split_index], 64)
    z_scores = (thresholds[:, None] - means) / stds
    densities = weights / stds * np.exp(-(z_scores**2) / 2)
    # Raising the threshold past a level corrects its darker-class pixels and misclassifies its brighter-class ones.
    errors = np.cumsum(densities[:, split_index:].sum(axis=1) - densities[:, :split_index].sum(axis=1))
    return float(thresholds[errors.argmin()])


def _create_initial_mixture(count: int) -> Array:
    """Return `count` components spaced evenly over the bins, not by quantile, so that a small filling gets one too."""
    return np.array([(1 / count, (index + 0.5) * BIN_COUNT / count, BIN_COUNT / count / 3) for index in range(count)])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _run_expectation_maximisation(histogram: Array, mixture: Array, scratch: Array) -> float:
    """Update `mixture` in place, in units of bins, and return its mean log likelihood.

    `scratch` is (count, 4): each component's moments of order 0 to 2, and its density at the current bin.
    """
    log_likelihood = -1e9
    for _ in range(MAX_ITERATIONS):
        previous_log_likelihood = log_likelihood
        log_likelihood = 0.0
        for k in range(len(mixture)):
            scratch[k, 0] = scratch[k, 1] = scratch[k, 2] = 1e-12
        for level in range(BIN_COUNT):
            total_density = 1e-100
            for k in range(len(mixture)):
                z_score = (level - mixture[k, 1]) / mixture[k, 2]
                scratch[k, 3] = mixture[k, 0] / mixture[k, 2] * math.exp(-min(z_score * z_score / 2, 200.0))
                total_density += scratch[k, 3]
            log_likelihood += histogram[level] * math.log(total_density)
            for k in range(len(mixture)):
                responsibility = histogram[level] * scratch[k, 3] / total_density
                scratch[k, 0] += responsibility
                scratch[k, 1] += responsibility * level
                scratch[k, 2] += responsibility * level * level
        for k in range(len(mixture)):
            mean = scratch[k, 1] / scratch[k, 0]
            mixture[k, 0] = scratch[k, 0]
            mixture[k, 1] = mean
            # Saturated metal occupies a single bin, so the variance has a floor of 1.
            mixture[k, 2] = math.sqrt(max(scratch[k, 2] / scratch[k, 0] - mean * mean, 1.0))
        if log_likelihood - previous_log_likelihood < MIN_LIKELIHOOD_GAIN:
            break
    return log_likelihood
