"""The outcome of comparing an AM finding with a PM finding."""

from enum import StrEnum


class Outcome(StrEnum):
    """The result of one comparison. The values are stored in the database and in report snapshots."""

    CONCORDANT = "concordant"
    EXPLAINABLE = "explainable"
    UNEXPLAINABLE = "unexplainable"
    NOT_COMPARABLE = "not comparable"


OutcomeWithReason = tuple[Outcome, str]

_OUTCOMES_BY_PRECEDENCE = (Outcome.NOT_COMPARABLE, Outcome.CONCORDANT, Outcome.EXPLAINABLE, Outcome.UNEXPLAINABLE)


def combine_outcomes(*results: OutcomeWithReason) -> OutcomeWithReason:
    """Return the least favourable comparable outcome of `results`, and all of their reasons."""
    outcome = max((outcome for outcome, _ in results), key=_OUTCOMES_BY_PRECEDENCE.index)
    return outcome, " ".join(reason for _, reason in results)
