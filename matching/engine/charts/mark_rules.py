"""How time can change the marks that do not determine a tooth's status, such as caries or rotation.

Records often omit these marks, so a mark that is only in the PM chart is never unexplainable.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from matching.engine.charts.findings import CROWN_EXAMINED, ERUPTED, Finding, Mark, Status
from matching.engine.charts.outcomes import Outcome, OutcomeWithReason


@dataclass(frozen=True)
class MarkRule:
    """The reasons for a mark that is on one side only. Each such reason makes the tooth explainable."""

    am_only: str
    pm_only: str | None  # None for a trait that dentists rarely chart, which leaves the outcome unchanged


RULE_BY_MARK = {
    Mark.POST: MarkRule("The post may have been removed at retreatment.", "The post may have been placed since."),
    Mark.VENEER: MarkRule("The veneer may have been replaced.", "The veneer may have been placed since."),
    Mark.SEALANT: MarkRule(
        "The sealant may have worn off or been replaced.", "The sealant may have been placed since."
    ),
    Mark.CARIES: MarkRule(
        "The caries may have been treated, or have arrested.", "The caries may have developed since."
    ),
    Mark.FRACTURE: MarkRule("The fracture may have been repaired.", "The fracture may be later, or postmortem."),
    Mark.ROTATED: MarkRule("The rotation may have been corrected.", None),
    Mark.DIASTEMA: MarkRule("The diastema may have been closed.", None),
}


def iter_mark_results(am: Finding, pm: Finding) -> Iterator[OutcomeWithReason]:
    """Yield a result for each mark of the confirmed findings `am` and `pm` that has a rule for time."""
    if am.status in ERUPTED and pm.status in ERUPTED:
        for mark in RULE_BY_MARK:
            yield from _compare_mark(mark, am, pm)
    if Mark.IMPACTED in am.marks and pm.status in ERUPTED:
        yield Outcome.EXPLAINABLE, "It was impacted, so look for a record of its surgical exposure."
    if Mark.CONGENITALLY_ABSENT in pm.marks and am.status is not Status.EXTRACTED:
        yield Outcome.UNEXPLAINABLE, "The PM chart says that it never formed."
    for mark in (Mark.IMPACTED, Mark.CONGENITALLY_ABSENT, Mark.SUPERNUMERARY):
        if mark in am.marks & pm.marks:
            yield Outcome.CONCORDANT, f"{mark.capitalize()} in both."
    if Mark.SUPERNUMERARY in am.marks - pm.marks:
        yield Outcome.EXPLAINABLE, "The supernumerary tooth may have been removed."
    if Mark.SUPERNUMERARY in pm.marks - am.marks:
        yield Outcome.EXPLAINABLE, "The supernumerary tooth may have been unerupted, or not charted."


def _compare_mark(mark: Mark, am: Finding, pm: Finding) -> Iterator[OutcomeWithReason]:
    rule = RULE_BY_MARK[mark]
    if mark in am.marks & pm.marks:
        yield Outcome.CONCORDANT, f"{mark.capitalize()} in both."
    elif mark in pm.marks and rule.pm_only:
        yield Outcome.EXPLAINABLE, rule.pm_only
    elif mark in pm.marks:
        yield Outcome.NOT_COMPARABLE, f"{mark.capitalize()} only in the PM chart; dentists rarely record it."
    elif mark in am.marks and pm.status in CROWN_EXAMINED:
        if mark is Mark.FRACTURE and pm.status is Status.SOUND:
            yield Outcome.UNEXPLAINABLE, "Fractured in the AM record, yet whole and unrestored at death."
        else:
            yield Outcome.EXPLAINABLE, rule.am_only
