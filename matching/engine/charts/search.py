"""Ranking of AM charts against a PM chart by a sum of log-likelihood ratios.

Each tooth contributes log(P(PM state | the subject's AM state) / P(PM state | all subjects)), so rare findings weigh
most. The sum assumes that teeth are independent, which is false, so it orders subjects but is not a probability.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from matching.engine.charts.findings import NO_INFORMATION, ROOT_TREATMENTS, Finding, Findings, Mark, Status
from matching.engine.charts.notation import LOWER, TEETH, UPPER, get_adjacent_teeth
from matching.engine.types.geometry import Array


class ToothState(IntEnum):
    """A finding without its surfaces and materials, which are the details that dentists most often disagree on."""

    SOUND = 0
    FILLED = 1
    CROWNED = 2
    ROOT_FILLED = 3
    ABSENT = 4
    UNERUPTED = 5
    UNKNOWN = 6
    IMPLANT = 7  # the values are stored in Chart.summary, so a new state is appended


_KNOWN_STATES: list[ToothState] = [state for state in ToothState if state is not ToothState.UNKNOWN]
_STATE_BY_STATUS = {
    Status.SOUND: ToothState.SOUND,
    Status.EXTRACTED: ToothState.ABSENT,
    Status.UNERUPTED: ToothState.UNERUPTED,
}

# P(PM state | AM state), with AM states as rows and PM states as columns, both in the order of _KNOWN_STATES.
# Hand-set, not fitted: most teeth are unchanged, some are treated further, and about 1% are charting errors.
_TRANSITION_PROBABILITIES = np.array(
    [
        [0.850, 0.090, 0.015, 0.010, 0.028, 0.005, 0.002],
        [0.020, 0.830, 0.060, 0.040, 0.044, 0.002, 0.004],
        [0.004, 0.020, 0.830, 0.080, 0.055, 0.001, 0.010],
        [0.004, 0.020, 0.030, 0.845, 0.085, 0.001, 0.015],
        [0.010, 0.006, 0.003, 0.002, 0.944, 0.015, 0.020],
        [0.250, 0.040, 0.003, 0.002, 0.203, 0.500, 0.002],
        [0.003, 0.003, 0.020, 0.003, 0.070, 0.001, 0.900],
    ]
)
_MISNUMBERING_PROBABILITY = 0.08  # that a finding was charted on an adjacent tooth
# The prior over an adult tooth's states, with the weight of 20 charts. It smooths the frequencies of a small gallery.
_PRIOR_COUNTS = 20 * np.array([0.66, 0.17, 0.03, 0.03, 0.085, 0.02, 0.005])
_MAX_CONTRIBUTING_TEETH = 4
_MIN_CONTRIBUTING_LOG_RATIO = 1
_ADJACENT_COLUMNS = [[TEETH.index(adjacent) for adjacent in get_adjacent_teeth(tooth)] for tooth in TEETH]
_ARCH_COLUMNS = [[TEETH.index(tooth) for tooth in arch] for arch in (UPPER, LOWER)]


@dataclass(frozen=True)
class ChartCandidate:
    """One subject's result in a chart search."""

    subject: int
    score: float  # positive if the charts agree better than an impostor's typically does
    top_contributing_teeth: tuple[int, ...]  # FDI numbers, in descending order of log-likelihood ratio


def summarize_chart(findings: Findings) -> str:
    """Return one ToothState digit for each of TEETH. A search loads only this string for each chart."""
    return "".join(str(_classify_finding(findings.get(tooth, NO_INFORMATION)).value) for tooth in TEETH)


def rank_charts(pm: Findings, am: Iterable[tuple[int, str]]) -> Iterator[ChartCandidate]:
    """Yield every subject that has a known tooth in common with `pm`, in descending order of score.

    `am` contains (subject ID, chart summary) pairs in chronological order.
    """
    subjects, am_states = _merge_latest_states(am)
    pm_states = _decode_summaries([summarize_chart(pm)])[0]
    is_pm_known = pm_states != ToothState.UNKNOWN
    log_ratios = np.zeros(am_states.shape)
    for column in np.flatnonzero(is_pm_known).tolist():
        log_ratios[:, column] = _compute_log_ratios(am_states, column, pm_states[column])
    log_ratios /= _compute_edentulous_divisors(am_states, pm_states)

    scores = log_ratios.sum(axis=1)
    is_comparable = (am_states != ToothState.UNKNOWN) & is_pm_known
    comparable_rows = np.flatnonzero(is_comparable.any(axis=1))
    for row in comparable_rows[np.argsort(-scores[comparable_rows], kind="stable")]:
        top_columns = np.argsort(-log_ratios[row])[:_MAX_CONTRIBUTING_TEETH]
        top_teeth = [TEETH[column] for column in top_columns if log_ratios[row, column] > _MIN_CONTRIBUTING_LOG_RATIO]
        yield ChartCandidate(subjects[row], float(scores[row]), tuple(top_teeth))


def _classify_finding(finding: Finding) -> ToothState:
    if not finding.confirmed:
        return ToothState.UNKNOWN
    if Mark.IMPLANT in finding.marks:
        return ToothState.IMPLANT
    if finding.marks & ROOT_TREATMENTS:
        return ToothState.ROOT_FILLED
    if finding.status is Status.RESTORED:
        return ToothState.CROWNED if Mark.CROWN in finding.marks else ToothState.FILLED
    return _STATE_BY_STATUS.get(finding.status, ToothState.UNKNOWN)


def _decode_summaries(summaries: list[str]) -> Array:
    """Return a (len(summaries), len(TEETH)) uint8 array of ToothState values."""
    ascii_digits = np.frombuffer("".join(summaries).encode(), np.uint8)
    return (ascii_digits - ord("0")).reshape(-1, len(TEETH))


def _merge_latest_states(charts: Iterable[tuple[int, str]]) -> tuple[list[int], Array]:
    """Return the subject IDs, and a (subjects, teeth) array of the most recent known state of each tooth."""
    unknown_digit = str(ToothState.UNKNOWN.value)
    summary_by_subject: dict[int, str] = {}
    for subject, summary in charts:
        if subject in summary_by_subject:
            digit_pairs = zip(summary_by_subject[subject], summary, strict=True)
            summary = "".join(old if new == unknown_digit else new for old, new in digit_pairs)
        summary_by_subject[subject] = summary
    return list(summary_by_subject), _decode_summaries(list(summary_by_subject.values()))


def _compute_edentulous_divisors(am_states: Array, pm_states: Array) -> Array:
    """Return a (subjects, teeth) array of divisors that make an edentulous arch count as one finding.

    Where either side's arch is edentulous, as `find_edentulous_positions` defines it, the evidence of the arch's
    PM absences is averaged instead of summed.
    """
    missing_states = [ToothState.ABSENT, ToothState.IMPLANT]
    divisors = np.ones(am_states.shape)
    for columns in _ARCH_COLUMNS:
        required_columns = columns[1:-1]
        am_edentulous = np.isin(am_states[:, required_columns], missing_states).all(axis=1)
        pm_edentulous = np.isin(pm_states[required_columns], missing_states).all()
        absent_columns = [column for column in columns if pm_states[column] == ToothState.ABSENT]
        edentulous_rows = np.flatnonzero(am_edentulous | pm_edentulous)
        divisors[edentulous_rows[:, None], absent_columns] = len(absent_columns)
    return divisors


def _compute_log_ratios(am_states: Array, column: int, pm_state: int) -> Array:
    """Return each subject's log-likelihood ratio for `pm_state` on the tooth TEETH[column], with shape (subjects,)."""
    tooth_states = am_states[:, column]
    state_counts = np.bincount(tooth_states, minlength=len(ToothState))[_KNOWN_STATES] + _PRIOR_COUNTS
    known_likelihoods = _TRANSITION_PROBABILITIES[:, _KNOWN_STATES.index(ToothState(pm_state))]
    marginal_likelihood = state_counts @ known_likelihoods / state_counts.sum()
    # An uncharted AM tooth has the marginal likelihood.
    likelihood_by_state = np.insert(known_likelihoods, ToothState.UNKNOWN, marginal_likelihood)

    # An uncharted adjacent tooth cannot explain a discrepancy, so it takes this tooth's state.
    adjacent_states = am_states[:, _ADJACENT_COLUMNS[column]]
    adjacent_states = np.where(adjacent_states == ToothState.UNKNOWN, tooth_states[:, None], adjacent_states)
    correctly_numbered_term = (1 - _MISNUMBERING_PROBABILITY) * likelihood_by_state[tooth_states]
    misnumbered_term = _MISNUMBERING_PROBABILITY * likelihood_by_state[adjacent_states].max(axis=1)
    log_ratios: Array = np.log((correctly_numbered_term + misnumbered_term) / marginal_likelihood)
    return log_ratios
