"""The sentences that explain a verdict and name its subjects.

They are built for display and never stored with a search, so that erasing a subject removes the name.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Verdict
from matching.reports.modality_scores import ModalityScore

DUPLICATE_ADVICE = "Check for two AM records of one person, or a radiograph filed under the wrong subject."
ADVICE_BY_VERDICT: dict[str, str] = {
    Verdict.AMBIGUOUS: f"{DUPLICATE_ADVICE} Otherwise compare the images of each.",
    Verdict.COPY: "A copy proves nothing. Withdraw the image that is misfiled, and search again.",
    Verdict.CONFLICT: "At least one is wrong. Check whose images these are, and compare the images of each subject.",
}


@dataclass(frozen=True)
class NamedCandidate:
    """A candidate's display name and scores. `in_verdict` is whether the verdict is about this candidate."""

    name: str
    in_verdict: bool
    scores: Sequence[ModalityScore]

    @property
    def meets_threshold(self) -> bool:
        return any(score.meets_threshold for score in self.scores)


def explain_verdict(verdict: str, candidates: Sequence[NamedCandidate]) -> str:
    """Return the explanation of `verdict` for `candidates`, or an empty string if its label is sufficient."""
    subjects = [candidate for candidate in candidates if candidate.in_verdict]
    sentences = []
    if verdict == Verdict.AMBIGUOUS:
        sentences.append(_explain_ambiguity(subjects))
    elif verdict == Verdict.COPY:
        subject_names = join_names([candidate.name for candidate in subjects]) or "a subject"
        sentences.append(f"A PM image is the same exposure as an AM image of {subject_names}.")
    elif verdict == Verdict.CONFLICT:
        dental = _join_supported_names(subjects, Modality.DENTAL)
        angiography = _join_supported_names(subjects, Modality.ANGIOGRAPHY)
        sentences.append(f"The teeth point to {dental}, but the angiogram points to {angiography}.")
    elif verdict != Verdict.CREDIBLE:
        return ""
    other_names = [candidate.name for candidate in candidates if candidate.meets_threshold and not candidate.in_verdict]
    if other_names:
        sentences.append(f"The threshold is also met by {join_names(other_names)}.")
    return " ".join(sentences)


def join_names(names: Sequence[str], conjunction: str = "and") -> str:
    """Join `names` with semicolons, since a name may contain a comma."""
    if len(names) <= 2:
        return f" {conjunction} ".join(names)
    return f"{'; '.join(names[:-1])}; {conjunction} {names[-1]}"


def _explain_ambiguity(subjects: Sequence[NamedCandidate]) -> str:
    passing_names = [candidate.name for candidate in subjects if candidate.meets_threshold]
    close_names = [candidate.name for candidate in subjects if not candidate.meets_threshold]
    if len(passing_names) > 1:
        return f"Several subjects match strongly: {join_names(passing_names)}."
    if passing_names and close_names:
        return f"The match with {passing_names[0]} is strong, but not clearly ahead of {join_names(close_names)}."
    return "No candidate is clearly ahead of the others."


def _join_supported_names(subjects: Sequence[NamedCandidate], modality: Modality) -> str:
    names = [
        candidate.name
        for candidate in subjects
        if any(score.modality == modality and score.in_verdict for score in candidate.scores)
    ]
    return join_names(names, "or") or "another subject"
