"""Cumulative match characteristic (CMC) curves, with confidence intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matching.engine.types.geometry import Array
from matching.lab.tables import Cell, Table

Z_SCORE_95 = 1.96
RANKS = (1, 5, 10, 20)


class Trial(NamedTuple):
    """The outcome of one search."""

    person: str
    rank: float  # of the genuine candidate; infinite if it was not returned


class Rate(NamedTuple):
    """An identification rate with its 95% confidence interval."""

    hits: int
    fraction: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    """A CMC curve at one level: subject, image or tooth pair."""

    level: str
    trials: Sequence[Trial]
    gallery: int  # number of gallery entries
    depth: int  # maximum known rank
    note: str
    top_fraction: float | None = None  # the fraction of the gallery at which the dental paper reports this level

    def compute_rate(self, rank: int) -> Rate:
        """Return the identification rate at `rank`, with a Wilson interval widened for clustering by person."""
        hits = np.array([trial.rank <= rank for trial in self.trials])
        person_indices = np.unique([trial.person for trial in self.trials], return_inverse=True)[1]
        fraction = float(hits.mean())
        variance = (np.bincount(person_indices, hits - fraction) ** 2).sum() / len(hits) ** 2
        effective_count = (
            min(fraction * (1 - fraction) / variance, len(hits)) if variance > 1e-12 else person_indices.max() + 1
        )
        centre = fraction + Z_SCORE_95**2 / (2 * effective_count)
        half_width = Z_SCORE_95 * math.sqrt(
            fraction * (1 - fraction) / effective_count + Z_SCORE_95**2 / (4 * effective_count**2)
        )
        low, high = ((centre + sign * half_width) / (1 + Z_SCORE_95**2 / effective_count) for sign in (-1, 1))
        if fraction == 1 and (max_rank := int(max(trial.rank for trial in self.trials))) > 1:
            # Clustering cannot be estimated without misses, but a CMC curve is non-decreasing.
            low = max(low, self.compute_rate(max_rank - 1).low)
        return Rate(int(hits.sum()), fraction, max(float(low), 0.0), min(float(high), 1.0))

    def build_table(self) -> Table:
        """Return the rates at `RANKS` and at `top_fraction` of the gallery, omitting trivial and unknown ranks."""
        ranks = {f"Rank {rank}": rank for rank in RANKS if rank == 1 or rank < self.gallery}
        if self.top_fraction and (rank := math.floor(self.top_fraction * self.gallery)):
            ranks[f"Top {self.top_fraction:.0%} (rank {rank})"] = rank
        rows: list[list[Cell]] = [
            [name, rate.hits, len(self.trials), *(round(fraction, 3) for fraction in rate[1:])]
            for name, rank in ranks.items()
            if rank <= self.depth
            for rate in [self.compute_rate(rank)]
        ]
        title = f"{self.level} level, among {self.gallery:,}"
        return Table(title, ["Within", "Found", "Of", "Rate", "95% from", "to"], rows, self.note)


def compute_rank(genuine: Sequence[float] | Array, impostors: Sequence[float] | Array) -> float:
    """Return the rank of the highest `genuine` score, or infinity if there is none. Ties favour `impostors`."""
    return 1 + int(np.sum(np.asarray(impostors) >= np.max(genuine))) if len(genuine) else math.inf
