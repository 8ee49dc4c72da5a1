"""The output of a search, for every method and modality."""

from dataclasses import dataclass, field
from enum import StrEnum

from matching.engine.types.geometry import Array, Transform
from matching.engine.types.orientation import Orientation
from matching.engine.types.projection import Reprojection


class Method(StrEnum):
    FUSED = "fused"
    PAPER = "paper"  # Chen and Jain for dental radiographs, LBP-NCA for angiograms


class Verdict(StrEnum):
    """The classification of a ranking. The values are stored."""

    CREDIBLE = "credible"
    AMBIGUOUS = "ambiguous"  # a candidate meets the threshold, without a clear margin over another
    COPY = "copy"  # a PM image is the same exposure as an AM image
    CONFLICT = "conflict"  # the modalities support different subjects
    INCOMPLETE = "incomplete"  # radiographs were still waiting for analysis, so no verdict is given
    WEAK = "weak"  # no candidate's score is distinguishable from impostor scores
    NOTHING_COMPARABLE = "nothing_comparable"  # no AM record shows the anatomy in the PM images
    UNCALIBRATED = "uncalibrated"  # ranked by a method that has no model of impostor scores
    UNSEARCHABLE = "unsearchable"  # the PM images have no usable features


@dataclass(frozen=True)
class Match:
    """The alignment of one PM radiograph with one AM radiograph, and its score."""

    pm: int  # index into Query.radiographs
    am: int  # key in Query.subjects
    transform: Transform  # PM pixels to AM pixels, including any rotation or mirroring
    score: float
    terms: dict[str, float]  # the components of the score, by Term
    orientation: Orientation = field(default_factory=Orientation)  # applied to the PM image to match the AM image
    teeth: tuple[tuple[int, int], ...] = ()  # paired indices into the PM and AM Dentition.teeth
    regions: Array | None = None  # (count, 4) matching regions: AM x, AM y, radius, strength from 0 to 1
    frames: tuple[int, int] = (0, 0)  # indices of the best-matching PM and AM frames
    copy: bool = False  # both images are the same exposure, which is no evidence of identity
    # If given, it replaces the standard view that `pm` or `am` names, and the other fields refer to its image.
    reprojection: Reprojection | None = None


@dataclass(frozen=True)
class Candidate:
    """A ranked subject, with the matches that produced the score."""

    subject: str
    score: float  # higher is better
    matches: tuple[Match, ...]
    false_positive_probability: float | None = None  # that any impostor in a search of this size scores as high

    @property
    def has_copy(self) -> bool:
        return any(match.copy for match in self.matches)

    def meets_threshold(self, threshold: float) -> bool:
        return self.false_positive_probability is not None and self.false_positive_probability <= threshold


@dataclass(frozen=True)
class Ranking:
    """The candidates of one search and its verdict."""

    verdict: Verdict
    candidates: tuple[Candidate, ...] = ()  # by descending score
    reason: str = ""  # a sentence for the examiner when there are no candidates
    min_reportable_probability: float | None = None  # the smallest probability that the calibration supports
    threshold: float | None = None  # the maximum false-positive probability of a credible candidate
    verdict_subjects: tuple[str, ...] = ()  # the candidates that the verdict refers to, in rank order

    @property
    def margin(self) -> float | None:
        """The score difference between the first two candidates, or None if there are fewer than two."""
        return self.candidates[0].score - self.candidates[1].score if len(self.candidates) > 1 else None
