"""Conversion of the engine's rankings to Search and Candidate columns, none of which contains a subject's name.

The keys of the `modalities` JSON columns are stored, so they must not change.
"""

from typing import Any

from matching.engine.search.gallery import SearchResult
from matching.engine.search.scoring_version import SCORING_VERSION
from matching.models import Candidate, Search
from matching.reports.modality_scores import list_modality_scores


def set_verdict(search: Search, result: SearchResult) -> None:
    """Copy the verdict of `result`, its threshold and the scoring version to `search`, without saving."""
    ranking = result.ranking
    search.scoring_version = SCORING_VERSION
    search.verdict = ranking.verdict
    search.reason = ranking.reason
    search.min_reportable_probability = ranking.min_reportable_probability
    search.threshold = ranking.threshold
    search.margin = result.primary_ranking.margin
    search.modalities = {
        modality: {
            "verdict": modality_ranking.verdict,
            "reason": modality_ranking.reason,
            "chance_floor": modality_ranking.min_reportable_probability,
            "threshold": modality_ranking.threshold,
            "primary": modality_ranking is result.primary_ranking,
        }
        for modality, modality_ranking in result.by_modality.items()
    }


def build_candidates(search: Search, result: SearchResult) -> list[Candidate]:
    """Return the unsaved candidates of `search`, in rank order."""
    return [
        Candidate(
            search=search,
            subject_id=int(candidate.subject),
            rank=rank,
            score=candidate.score,
            false_positive_probability=candidate.false_positive_probability,
            in_verdict=candidate.subject in result.ranking.verdict_subjects,
            modalities=_serialize_scores(candidate.subject, result),
        )
        for rank, candidate in enumerate(result.ranking.candidates, 1)
    ]


def _serialize_scores(subject: str, result: SearchResult) -> dict[str, Any]:
    return {
        str(score.modality): {
            "rank": score.rank,
            "score": score.score,
            "chance": score.false_positive_probability,
            "in_verdict": score.in_verdict,
        }
        for score in list_modality_scores(subject, result.by_modality)
    }
