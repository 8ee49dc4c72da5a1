"""Cohort normalisation: some radiographs resemble every subject and some none, so each is scored against its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# The best two subjects may be the true one and a duplicate record, so the cohort starts after them.
SKIPPED_RANKS = 2


class CohortScores(NamedTuple):
    """The best neg_log_fmr of each aligned subject against one PM radiograph, out of `subject_count` subjects."""

    scores: Sequence[float]
    subject_count: int


class NormalizationParameters(NamedTuple):
    shift: float  # nats
    scale: float
    pose_weight: float  # below 1 where a weak cohort would have reduced `scale` further


@dataclass(frozen=True)
class CohortNormalizer:
    """Rescales a neg_log_fmr by how far the cohort's scores exceed those expected of impostors.

    The level is the median ratio of observed to expected scores, both measured from `-origin_offset`.
    """

    origin_offset: float = 1000.0  # nats; a value this large makes the normalisation a pure shift
    min_trusted_count: float = math.inf  # subjects from which a weak cohort may also raise scores
    last_rank: int = 9  # of the cohort; tuned
    min_level: float = 0.5  # a weaker cohort shows another region, and says nothing of look-alikes; development
    # Impostor scores spread with their level only between these factors, and beyond them shift; development
    min_scale: float = 0.7
    max_scale: float = 1.25
    max_untrusted_scale: float = 1.7  # a small cohort holds typical impostors, far from the rare ones; tuned

    def is_trusted(self, gallery: CohortScores) -> bool:
        """Return whether the cohort is large enough to raise scores as well as to lower them."""
        return gallery.subject_count >= self.min_trusted_count and len(gallery.scores) >= self.last_rank

    def fit_normalizations(
        self, gallery: CohortScores, reference: CohortScores | None = None
    ) -> list[NormalizationParameters]:
        """Return one normalisation for the gallery's cohort, and one for the reference impostors if given."""
        is_trusted = self.is_trusted(gallery)
        max_scale = self.max_scale if is_trusted else self.max_untrusted_scale
        normalizations = [self._fit_cohort(gallery, self.min_level if is_trusted else 1.0, max_scale)]
        if reference:
            normalizations.append(self._fit_cohort(reference, 0.0, max_scale))
        return normalizations

    def normalize_score(
        self, neg_log_fmr: float, normalizations: Sequence[NormalizationParameters], pose_penalty: float = 0.0
    ) -> float:
        """Return the lowest of the normalised values of `neg_log_fmr`, which includes `pose_penalty`.

        The penalty is a prior, so it is not rescaled. Weighting it by `pose_weight` keeps the order of the matches.
        """
        unpenalized = neg_log_fmr + pose_penalty + self.origin_offset
        normalized = [
            (unpenalized - shift) / scale - pose_weight * pose_penalty for shift, scale, pose_weight in normalizations
        ]
        return min(normalized) - self.origin_offset

    def _fit_cohort(self, cohort: CohortScores, min_level: float, max_scale: float) -> NormalizationParameters:
        descending = sorted(cohort.scores, reverse=True)
        observed = np.array(descending[SKIPPED_RANKS : self.last_rank]) + self.origin_offset
        ranks = SKIPPED_RANKS + 1 + np.arange(len(observed))
        expected = np.log(cohort.subject_count / ranks) + self.origin_offset
        level, pivot = min_level, self.origin_offset
        if len(observed) > 1:
            level = max(float(np.median(observed / expected)), min_level)
            pivot = float(np.median(expected))
        scale = min(max(level, self.min_scale), max_scale)
        return NormalizationParameters((level - scale) * pivot, scale, min(level / scale, 1))
