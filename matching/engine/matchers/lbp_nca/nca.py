"""Neighbourhood component analysis with one weight for each feature, as in MATLAB's `fscnca`.

A sample x selects x' as its neighbour with probability proportional to exp(-sum(w^2 |x - x'|) / width). The weights
w maximise the probability that the neighbour has the same label, minus a penalty on sum(w^2). scikit-learn's
NeighborhoodComponentsAnalysis learns a full linear transform, which cannot select features.
"""

import numpy as np
from numba import njit

from matching.engine.types.geometry import Array

STEP_COUNT = 120
BATCH_SIZE = 16
MAX_NEIGHBOURS = 768  # resampled at each step, so that the cost is independent of the number of samples
LEARNING_RATE = 0.03
# The initial distance between unrelated standardised samples. A much larger one saturates the softmax, and the
# gradient vanishes.
DISTANCE_SCALE = 20.0


def fit_feature_weights(samples: Array, labels: Array) -> Array:
    """Return a weight for each column of the standardised `samples`, by seeded stochastic gradient ascent (RMSProp)."""
    sample_count, feature_count = samples.shape
    samples = np.ascontiguousarray(samples, np.float32)
    rng = np.random.default_rng(0)
    weights = np.ones(feature_count, np.float32)
    mean_squared_gradient = 0.0
    for step in range(STEP_COUNT):
        batch_indices = rng.choice(sample_count, min(sample_count, BATCH_SIZE), replace=False)
        # With many subjects, uniformly sampled neighbours would seldom include a sample with the same label.
        same_label_indices = np.flatnonzero(np.isin(labels, labels[batch_indices]))
        same_label_neighbours = rng.permutation(same_label_indices)[: MAX_NEIGHBOURS // 2]
        random_neighbours = rng.permutation(np.arange(sample_count))[: MAX_NEIGHBOURS // 2]
        neighbour_indices = np.union1d(same_label_neighbours, random_neighbours)
        _, gradient = compute_objective(samples, labels, weights, batch_indices, neighbour_indices)
        mean_squared_gradient += (float(np.mean(gradient**2)) - mean_squared_gradient) / min(step + 1, 20)
        learning_rate = LEARNING_RATE * (1 - step / STEP_COUNT)
        weights += learning_rate * gradient / (np.sqrt(mean_squared_gradient) + 1e-12)
    return np.abs(weights)


def compute_objective(
    samples: Array, labels: Array, weights: Array, batch_indices: Array, neighbour_indices: Array
) -> tuple[float, Array]:
    """Return the penalised mean probability that a batch sample selects a same-label neighbour, and its gradient."""
    sample_count, feature_count = samples.shape
    scale = DISTANCE_SCALE / feature_count
    penalty = 1 / (sample_count * feature_count)
    batch = samples[batch_indices]
    distances = _compute_distances(batch, samples, neighbour_indices, (scale * weights**2).astype(np.float32))
    distances[batch_indices[:, None] == neighbour_indices] = 1e30  # a sample cannot select itself
    probabilities = np.exp(distances.min(axis=1, keepdims=True) - distances)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    is_same_label = labels[batch_indices, None] == labels[neighbour_indices]
    correct_probabilities = (probabilities * is_same_label).sum(axis=1, keepdims=True)
    coefficients = probabilities * (correct_probabilities - is_same_label)
    difference_sums = _sum_weighted_differences(batch, samples, neighbour_indices, coefficients)
    objective = float(correct_probabilities.mean() - penalty * (weights**2).sum())
    gradient = 2 * weights * (scale * difference_sums / len(batch_indices) - penalty)
    return objective, gradient


@njit(cache=True, nogil=True, fastmath=True)
def _compute_distances(batch: Array, samples: Array, neighbour_indices: Array, weights: Array) -> Array:
    """Return the (batch size, neighbour count) weighted L1 distances."""
    distances = np.empty((len(batch), len(neighbour_indices)), np.float32)
    for j in range(len(neighbour_indices)):
        neighbour = samples[neighbour_indices[j]]
        for i in range(len(batch)):
            distance = np.float32(0)
            for k in range(len(weights)):
                distance += weights[k] * abs(batch[i, k] - neighbour[k])
            distances[i, j] = distance
    return distances


@njit(cache=True, nogil=True, fastmath=True)
def _sum_weighted_differences(batch: Array, samples: Array, neighbour_indices: Array, coefficients: Array) -> Array:
    """Return, for each feature, the sum of `coefficients[i, j]` times |batch sample i - neighbour j|."""
    sums = np.zeros(samples.shape[1], np.float32)
    for j in range(len(neighbour_indices)):
        neighbour = samples[neighbour_indices[j]]
        for i in range(len(batch)):
            coefficient = coefficients[i, j]
            if abs(coefficient) > 1e-7:
                for k in range(len(sums)):
                    sums[k] += coefficient * abs(batch[i, k] - neighbour[k])
    return sums
