"""A candidate's rank, score and false positive probability in each modality."""

from collections.abc import Mapping
from dataclasses import dataclass

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Ranking
from matching.reports.probability_text import format_probability

MODALITY_LABELS = {Modality.DENTAL: "Teeth", Modality.ANGIOGRAPHY: "Angiogram"}


@dataclass(frozen=True)
class ModalityScore:
    """One candidate's result in one modality. Scores of different modalities are not comparable."""

    modality: Modality | None  # None if the search has one modality and did not record it per candidate
    rank: int | None  # None if it was not recorded
    score: float
    false_positive_probability: float | None  # None if the method is not calibrated
    in_verdict: bool  # whether this modality's verdict is about the candidate
    min_reportable_probability: float | None
    threshold: float | None

    @property
    def label(self) -> str:
        return MODALITY_LABELS[self.modality] if self.modality else ""

    @property
    def meets_threshold(self) -> bool:
        if self.false_positive_probability is None or self.threshold is None:
            return False
        return self.false_positive_probability <= self.threshold

    @property
    def probability_label(self) -> str:
        if self.false_positive_probability is None:
            return "not calibrated"
        return format_probability(self.false_positive_probability, self.min_reportable_probability, self.threshold)


def list_modality_scores(subject: str, rankings: Mapping[Modality, Ranking]) -> list[ModalityScore]:
    """Return one entry for each of `rankings` that lists `subject`."""
    scores = []
    for modality, ranking in rankings.items():
        for rank, candidate in enumerate(ranking.candidates, 1):
            if candidate.subject != subject:
                continue
            probability = candidate.false_positive_probability
            scores.append(
                ModalityScore(
                    modality=modality,
                    rank=rank,
                    score=float(candidate.score),
                    false_positive_probability=None if probability is None else float(probability),
                    in_verdict=subject in ranking.verdict_subjects,
                    min_reportable_probability=ranking.min_reportable_probability,
                    threshold=ranking.threshold,
                )
            )
    return scores
