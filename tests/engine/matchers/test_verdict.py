import numpy as np
import pytest

from matching.engine.matchers.verdict import compute_threshold, decide_verdict
from matching.engine.search.dispatch import combine_rankings
from matching.engine.types.ranking import Candidate, Match, Ranking, Verdict

THRESHOLD = 0.002


def make_candidate(subject, score, false_positive_probability, *, copy=False):
    return Candidate(subject, score, (Match(0, 0, np.eye(3), score, {}, copy=copy),), false_positive_probability)


def decide_with_threshold(*candidates):
    return decide_verdict(candidates, THRESHOLD, min_reportable_probability=1 / 368)


@pytest.mark.parametrize(
    ("candidates", "expected_verdict", "expected_subjects"),
    [
        ([], Verdict.WEAK, ""),
        ([("a", 9, 0.0027, False), ("b", 1, 0.9, False)], Verdict.WEAK, ""),
        ([("a", 9, 0.002, False)], Verdict.CREDIBLE, "a"),
        ([("a", 20, 1e-8, False), ("b", 17, 1e-6, False)], Verdict.CREDIBLE, "a"),
        ([("a", 20, 1e-8, False), ("b", 19, 1e-7, False), ("c", 1, 0.9, False)], Verdict.AMBIGUOUS, "ab"),
        ([("a", 20, 1e-8, False), ("b", 19, 1e-7, False), ("c", 12, 1e-4, False)], Verdict.AMBIGUOUS, "abc"),
        ([("a", 9, 0.001, False), ("b", 7, 0.01, False), ("c", 1, 0.9, False)], Verdict.AMBIGUOUS, "ab"),
        ([("a", 13, 0.01, False), ("b", 9, 0.001, False)], Verdict.AMBIGUOUS, "ab"),
        ([("a", 50, 1.0, True), ("b", 1, 0.9, False)], Verdict.COPY, "a"),
        ([("a", 50, 1.0, True), ("b", 20, 1e-8, False)], Verdict.COPY, "a"),
        ([("a", 50, 1e-4, True), ("b", 20, 1e-8, False)], Verdict.COPY, "a"),
        ([("a", 70, 1e-8, True), ("b", 1, 0.9, False)], Verdict.CREDIBLE, "a"),
    ],
)
def test_verdict_and_its_subjects(candidates, expected_verdict, expected_subjects):
    ranking = decide_with_threshold(
        *(
            make_candidate(name, score, false_positive_probability, copy=copy)
            for name, score, false_positive_probability, copy in candidates
        )
    )
    assert (ranking.verdict, ranking.verdict_subjects) == (expected_verdict, tuple(expected_subjects))


def test_shared_threshold_grows_with_search_count_up_to_a_limit():
    assert [compute_threshold(THRESHOLD, count) for count in (1, 10, 1000)] == [0.002, 0.02, 0.1]


def make_ranking(verdict, subjects, score):
    candidates = tuple(Candidate(subject, score, ()) for subject in subjects)
    names_subjects = verdict in {Verdict.CREDIBLE, Verdict.AMBIGUOUS, Verdict.COPY}
    return Ranking(verdict, candidates, verdict_subjects=tuple(subjects) if names_subjects else ())


@pytest.mark.parametrize(
    ("dental", "angiography", "expected_verdict", "expected_order", "expected_subjects"),
    [
        ((Verdict.CREDIBLE, "a"), (Verdict.WEAK, "b"), Verdict.CREDIBLE, "ab", "a"),
        ((Verdict.WEAK, "a"), (Verdict.WEAK, "b"), Verdict.WEAK, "ab", ""),
        ((Verdict.WEAK, "a"), (Verdict.CREDIBLE, "b"), Verdict.CREDIBLE, "ba", "b"),
        ((Verdict.CREDIBLE, "a"), (Verdict.CREDIBLE, "a"), Verdict.CREDIBLE, "a", "a"),
        ((Verdict.CREDIBLE, "a"), (Verdict.CREDIBLE, "b"), Verdict.CONFLICT, "ab", "ab"),
        ((Verdict.AMBIGUOUS, "ab"), (Verdict.CREDIBLE, "c"), Verdict.CONFLICT, "cab", "cab"),
        ((Verdict.AMBIGUOUS, "ab"), (Verdict.CREDIBLE, "b"), Verdict.CREDIBLE, "ba", "b"),
        ((Verdict.WEAK, "a"), (Verdict.AMBIGUOUS, "bc"), Verdict.AMBIGUOUS, "bca", "bc"),
        ((Verdict.WEAK, "a"), (Verdict.COPY, "b"), Verdict.COPY, "ba", "b"),
        ((Verdict.NOTHING_COMPARABLE, "a"), (Verdict.WEAK, "b"), Verdict.WEAK, "ba", ""),
        ((Verdict.NOTHING_COMPARABLE, ""), (Verdict.UNCALIBRATED, "b"), Verdict.UNCALIBRATED, "b", ""),
    ],
)
def test_modalities_are_combined_by_verdict_and_never_by_score(
    dental, angiography, expected_verdict, expected_order, expected_subjects
):
    ranking = combine_rankings(make_ranking(*dental, score=5), make_ranking(*angiography, score=500))
    assert ranking.verdict == expected_verdict
    assert [candidate.subject for candidate in ranking.candidates] == list(expected_order)
    assert ranking.verdict_subjects == tuple(expected_subjects)
