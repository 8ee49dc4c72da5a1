"""FDI numbering by a hidden Markov model of each tooth's appearance and its order and spacing along the jaw."""

import numpy as np

from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array, Points

# The FDI number at each position of a panoramic: the upper jaw and then the lower, from left to right in the image.
ARCHES = np.array([[*range(18, 10, -1), *range(21, 29)], [*range(48, 40, -1), *range(31, 39)]])
POSITIONS_PER_JAW = 16
# Median distances between adjacent tooth centres in the training panoramics, from the third molar across the midline.
SPACINGS_MM = np.array([[12.4, 12.9, 11.0, 8.8, 8.7, 9.3, 8.7, 10.0], [14.6, 15.5, 13.5, 9.7, 8.7, 8.4, 6.4, 6.3]])
MAGNIFICATIONS = np.array([0.75, 0.85, 0.95, 1.05, 1.15])  # relative to SPACINGS_MM; it varies between machines
MISSING_TOOTH_ODDS = 0.15  # of a gap between two teeth
OUT_OF_ORDER_ODDS = 1e-3  # of a supernumerary tooth, a transposed tooth, or one tooth segmented as two


def assign_fdi_numbers(
    position_probabilities: Array, centres_mm: Points, min_probability: float
) -> list[tuple[Jaw, int | None]]:
    """Return each tooth's jaw, and its FDI number if the posterior is at least `min_probability`. Numbers are unique.

    `position_probabilities` is (count, 32) and `centres_mm` is (count, 2), both ordered from left to right.
    """
    jaw_indices = (position_probabilities[:, POSITIONS_PER_JAW:].sum(1) > 0.5).astype(int)
    fdi_numbers: list[int | None] = [None] * len(position_probabilities)
    for jaw_index in np.unique(jaw_indices):
        tooth_indices = np.flatnonzero(jaw_indices == jaw_index)
        emissions = position_probabilities[tooth_indices].reshape(-1, 2, POSITIONS_PER_JAW)[:, jaw_index]
        transitions = _compute_transitions(centres_mm[tooth_indices], SPACINGS_MM[jaw_index])
        posteriors = _compute_posteriors(emissions, transitions)
        for index, position in enumerate(posteriors.argmax(1)):
            is_best_for_position = posteriors[:, position].argmax() == index
            if is_best_for_position and posteriors[index, position] >= min_probability:
                fdi_numbers[tooth_indices[index]] = int(ARCHES[jaw_index, position])
    jaws = [Jaw.LOWER if jaw_index else Jaw.UPPER for jaw_index in jaw_indices]
    return list(zip(jaws, fdi_numbers, strict=True))


def _compute_transitions(centres_mm: Points, spacings_mm: Array) -> Array:
    """Return the weights of each step between adjacent teeth: (count - 1, magnification, position, next position)."""
    expected_offsets_mm = np.cumsum([0, *spacings_mm, *spacings_mm[-2::-1]])
    expected_gaps_mm = MAGNIFICATIONS[:, None, None] * (expected_offsets_mm - expected_offsets_mm[:, None])
    gaps_mm = np.hypot(*np.diff(centres_mm, axis=0).T)
    errors_mm = gaps_mm[:, None, None, None] - expected_gaps_mm
    positions = np.arange(POSITIONS_PER_JAW)
    skipped_counts = positions - positions[:, None] - 1
    tolerances_mm = 1.5 + 2.5 * skipped_counts.clip(0) ** 0.5  # teeth drift into a gap
    likelihoods = (1 + (errors_mm / tolerances_mm) ** 2 / 4) ** -2.5 / tolerances_mm  # Student's t, 4 degrees
    priors = np.select([skipped_counts > 0, skipped_counts == 0], [MISSING_TOOTH_ODDS, 1])
    out_of_order_weights = np.where(np.abs(skipped_counts + 1) <= 1, OUT_OF_ORDER_ODDS, 0)
    return likelihoods * priors + out_of_order_weights


def _compute_posteriors(emissions: Array, transitions: Array) -> Array:
    """Return the (count, 16) probabilities of each tooth's position, by the forward-backward algorithm."""
    emissions = emissions + 1e-4
    forward, backward = np.ones((2, len(emissions), len(MAGNIFICATIONS), POSITIONS_PER_JAW))
    for step in range(1, len(emissions)):
        forward_message = np.einsum("wp,wpq->wq", forward[step - 1] * emissions[step - 1], transitions[step - 1])
        forward[step] = forward_message / forward_message.sum()
        backward_message = np.einsum("wq,wpq->wp", backward[-step] * emissions[-step], transitions[-step])
        backward[-1 - step] = backward_message / backward_message.sum()
    weights = (forward * backward).sum(1) * emissions
    return weights / weights.sum(1, keepdims=True)
