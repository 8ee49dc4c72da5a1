"""The verdict on a calibrated ranking, and the subjects that the verdict is about."""

from collections.abc import Sequence

from matching.engine.types.ranking import Candidate, Ranking, Verdict

MIN_MARGIN = 3.0  # in log units: the first candidate's match is twenty times rarer than the second's
MAX_SHARED_THRESHOLD = 0.1  # false positive probability that the searches of one incident may have in total


def compute_threshold(single_search_threshold: float, search_count: int) -> float:
    """Return the largest `Candidate.chance` that passes when `search_count` searches share one error budget."""
    return min(single_search_threshold * search_count, MAX_SHARED_THRESHOLD)


def decide_verdict(candidates: Sequence[Candidate], threshold: float, min_reportable_probability: float) -> Ranking:
    """Return the ranking of `candidates`, which are sorted by descending score, with its verdict.

    The verdict is WEAK only if no candidate passes `threshold` and none has a copied image.
    """
    passing = [candidate for candidate in candidates if candidate.meets_threshold(threshold)]
    copied = [candidate for candidate in candidates if candidate.has_copy]
    if _is_first_credible(candidates, passing):
        verdict, subjects = Verdict.CREDIBLE, [candidates[0]]
    elif copied:
        verdict, subjects = Verdict.COPY, copied
    elif passing:
        verdict, subjects = Verdict.AMBIGUOUS, _select_contenders(candidates, passing)
    else:
        verdict, subjects = Verdict.WEAK, []
    return Ranking(
        verdict,
        tuple(candidates),
        min_reportable_probability=min_reportable_probability,
        threshold=threshold,
        verdict_subjects=tuple(candidate.subject for candidate in subjects),
    )


def _is_first_credible(candidates: Sequence[Candidate], passing: Sequence[Candidate]) -> bool:
    if not passing or passing[0] is not candidates[0]:
        return False
    if len(candidates) == 1:
        return True
    # A copy inflates the score, so its margin over another passing candidate is no evidence.
    if candidates[0].has_copy and len(passing) > 1:
        return False
    return candidates[0].score - candidates[1].score >= MIN_MARGIN


def _select_contenders(candidates: Sequence[Candidate], passing: Sequence[Candidate]) -> list[Candidate]:
    """Return the passing candidates and those whom the best of them does not lead by MIN_MARGIN."""
    passing_subjects = {candidate.subject for candidate in passing}
    best_score = passing[0].score
    return [
        candidate
        for candidate in candidates
        if candidate.subject in passing_subjects or best_score - candidate.score < MIN_MARGIN
    ]
