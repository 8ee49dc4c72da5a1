"""Tooth-by-tooth comparison of an AM chart with a PM chart. Treatment is irreversible: it can only be added."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from matching.engine.charts.findings import (
    CROWN_EXAMINED,
    ERUPTED,
    FILLING_MATERIALS,
    MATERIALS,
    NO_INFORMATION,
    REPLACEMENTS,
    RESTORATIONS,
    ROOT_TREATMENTS,
    Finding,
    Findings,
    Mark,
    Status,
    find_edentulous_positions,
    is_same_text,
)
from matching.engine.charts.mark_rules import iter_mark_results
from matching.engine.charts.notation import PERMANENT, PRIMARY, get_adjacent_teeth, get_successor, is_primary
from matching.engine.charts.outcomes import Outcome as Outcome
from matching.engine.charts.outcomes import OutcomeWithReason, combine_outcomes

EDENTULOUS_REASON = "The arch is edentulous, so this absence says nothing about the individual tooth."
_VENEER_SURFACES = "MODF"  # those that a veneer may cover


@dataclass(frozen=True)
class ToothComparison:
    """One row of the comparison table. `tooth` is an FDI number, and `reason` a sentence for the examiner."""

    tooth: int
    am: Finding
    pm: Finding
    outcome: Outcome
    reason: str


def compare_charts(am: Findings, pm: Findings) -> tuple[ToothComparison, ...]:
    """Return one row for each permanent tooth, and for each primary tooth that is in `am` or `pm`."""
    edentulous_positions = find_edentulous_positions(am) | find_edentulous_positions(pm)
    charted_primary_teeth = [tooth for tooth in PRIMARY if tooth in am or tooth in pm]
    rows = []
    for tooth in (*PERMANENT, *charted_primary_teeth):
        am_finding = am.get(tooth, NO_INFORMATION)
        pm_finding = pm.get(tooth, NO_INFORMATION)
        outcome, reason = _compare_succession(tooth, am, pm) or compare_findings(am_finding, pm_finding)
        if tooth in edentulous_positions and _is_vacant(am_finding) and _is_vacant(pm_finding):
            outcome = Outcome.NOT_COMPARABLE
            reason = EDENTULOUS_REASON
        if outcome is Outcome.UNEXPLAINABLE and _is_possibly_misnumbered(tooth, am_finding, am, pm):
            reason += " A neighbouring tooth would agree: check the numbering."
        rows.append(ToothComparison(tooth, am_finding, pm_finding, outcome, reason))
    return tuple(rows)


def filter_concordant_teeth(teeth: Iterable[int], am: Findings, pm: Findings) -> tuple[int, ...]:
    """Return those of `teeth` that `compare_charts` reports as concordant, in their original order."""
    concordant_teeth = {row.tooth for row in compare_charts(am, pm) if row.outcome is Outcome.CONCORDANT}
    return tuple(tooth for tooth in teeth if tooth in concordant_teeth)


def compare_findings(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Return the outcome and its reason for the AM and PM findings of one tooth."""
    statuses = {am.status, pm.status}
    if Status.UNKNOWN in statuses:
        unknown_sides = [side for side, finding in (("AM", am), ("PM", pm)) if finding.status is Status.UNKNOWN]
        return Outcome.NOT_COMPARABLE, f"No {' or '.join(unknown_sides)} information."
    if not (am.confirmed and pm.confirmed):
        # Counting a proposal only when it agrees would favour every candidate.
        return Outcome.NOT_COMPARABLE, "The number and side of a proposed tooth are not confirmed."
    am = _add_implied_marks(am)
    pm = _add_implied_marks(pm)
    result = combine_outcomes(_compare_statuses(am, pm), *iter_mark_results(am, pm))
    if result[0] is Outcome.UNEXPLAINABLE and Mark.BURNT in pm.marks and am.status is not Status.EXTRACTED:
        return Outcome.NOT_COMPARABLE, f"{result[1]} The tooth is burnt, and heat may have destroyed the evidence."
    return result


def _add_implied_marks(finding: Finding) -> Finding:
    if finding.marks & ROOT_TREATMENTS:
        return replace(finding, marks=finding.marks | {Mark.ROOT_FILLING})
    return finding


def _compare_statuses(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Compare two confirmed, known findings by everything except the marks that `iter_mark_results` covers."""
    statuses = {am.status, pm.status}
    if Status.EXTRACTED in statuses:
        return _compare_absence(am, pm)
    if Status.UNERUPTED in statuses:
        return _compare_eruption(am, pm)
    if statuses & {Status.LOST, Status.PRESENT}:
        return _compare_roots(am, pm)
    return _compare_treatment(am, pm)


def _compare_absence(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Compare two findings of which at least one is EXTRACTED."""
    if am.status is not Status.EXTRACTED:
        return Outcome.EXPLAINABLE, "Extracted or shed since the AM record."
    if pm.status is not Status.EXTRACTED:
        return Outcome.UNEXPLAINABLE, "Absent in the AM record, yet there at death."
    am_replacement = _describe_replacement(am)
    pm_replacement = _describe_replacement(pm)
    if am_replacement != pm_replacement:
        change = f"{am_replacement or 'no replacement'} in the AM record, {pm_replacement or 'none'} at death"
        return Outcome.EXPLAINABLE, f"The tooth’s replacement has changed: {change}."
    if _has_different_materials(am, pm):
        return Outcome.EXPLAINABLE, "The material differs: the prosthesis may have been replaced."
    if am.make and pm.make and not is_same_text(am.make, pm.make):
        return Outcome.EXPLAINABLE, "The make differs: look for a record that the implant was replaced."
    if am_replacement:
        return Outcome.CONCORDANT, f"{am_replacement.capitalize()} in both."
    return Outcome.CONCORDANT, "Absent in both."


def _describe_replacement(finding: Finding) -> str:
    return " and ".join(mark for mark in finding.listed_marks if mark in REPLACEMENTS)


def _is_vacant(finding: Finding) -> bool:
    """Return whether the tooth is confirmed as missing antemortem and has no fixed replacement."""
    has_fixed_replacement = bool(finding.marks & {Mark.IMPLANT, Mark.PONTIC})
    return finding.confirmed and finding.status is Status.EXTRACTED and not has_fixed_replacement


def _has_different_materials(am: Finding, pm: Finding) -> bool:
    """Return whether both findings record materials and the two sets are unequal."""
    am_materials = am.marks & MATERIALS
    pm_materials = pm.marks & MATERIALS
    return bool(am_materials and pm_materials) and am_materials != pm_materials


def _is_filling(finding: Finding) -> bool:
    """Return whether the restoration is recorded as a filling or veneer, and so not as a crown."""
    if Mark.CROWN in finding.marks:
        return False
    materials = finding.marks & MATERIALS
    if Mark.VENEER in finding.marks:
        return True
    return bool(finding.surfaces) or (bool(materials) and materials <= FILLING_MATERIALS)


def _compare_eruption(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Compare two findings of which at least one is UNERUPTED."""
    if am.status is pm.status:
        return Outcome.CONCORDANT, "Unerupted in both."
    if am.status is Status.UNERUPTED:
        return Outcome.EXPLAINABLE, "Erupted since the AM record."
    return Outcome.UNEXPLAINABLE, "Erupted in the AM record, yet unerupted at death."


def _compare_roots(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Compare two findings of which at least one is LOST or PRESENT, and so does not describe the crown."""
    am_root_filled = Mark.ROOT_FILLING in am.marks
    pm_root_filled = Mark.ROOT_FILLING in pm.marks
    if am_root_filled and not pm_root_filled and pm.status in CROWN_EXAMINED:
        return Outcome.UNEXPLAINABLE, "The AM root filling is not there."
    am_lacks_crown = am.status is Status.LOST or Mark.RETAINED_ROOT in am.marks
    if am_lacks_crown and pm.status is Status.SOUND:
        return Outcome.UNEXPLAINABLE, "Without its crown in the AM record, yet sound at death."
    if am_lacks_crown and pm.status is Status.RESTORED:
        return Outcome.EXPLAINABLE, "Rebuilt since the AM record."
    if Mark.RETAINED_ROOT in pm.marks and not am_lacks_crown:
        return Outcome.EXPLAINABLE, "The crown may have been lost since the AM record."
    if Mark.RETAINED_ROOT in pm.marks and am_root_filled == pm_root_filled:
        return Outcome.CONCORDANT, "A retained root in both."
    if am_root_filled and pm_root_filled:
        return Outcome.CONCORDANT, "Root filled in both; the crowns cannot be compared."
    if pm_root_filled and am.status is not Status.PRESENT:
        return Outcome.EXPLAINABLE, "The root filling may have been placed since the AM record."
    if pm.status is Status.LOST:
        return Outcome.NOT_COMPARABLE, "Lost after death."
    return Outcome.NOT_COMPARABLE, "Present in both; restorations are not recorded."


def _compare_treatment(am: Finding, pm: Finding) -> OutcomeWithReason:
    """Compare two findings that are each SOUND or RESTORED."""
    if removed_treatment := _find_missing_treatment(am, pm):
        return Outcome.UNEXPLAINABLE, f"The AM {removed_treatment} is not there."
    if added_treatment := _find_missing_treatment(pm, am):
        return Outcome.EXPLAINABLE, f"The {added_treatment} may have been placed since the AM record."
    if pm.status is Status.SOUND:
        return Outcome.CONCORDANT, "Root filled in both." if Mark.ROOT_FILLING in pm.marks else "Unrestored in both."
    if _has_different_materials(am, pm):
        return Outcome.EXPLAINABLE, "The material differs: the restoration may have been replaced."
    if am.fillings and pm.fillings and not _has_same_fillings(am, pm):
        return Outcome.EXPLAINABLE, "The separate restorations differ: some may have been replaced."
    am_treatment_marks = am.marks & (RESTORATIONS | ROOT_TREATMENTS)
    pm_treatment_marks = pm.marks & (RESTORATIONS | ROOT_TREATMENTS)
    has_same_detail = am_treatment_marks == pm_treatment_marks and set(am.fillings) == set(pm.fillings)
    if am.surfaces != pm.surfaces or not has_same_detail:
        return Outcome.CONCORDANT, "Restored in both; one record has less detail."
    if am.surfaces or am_treatment_marks:
        return Outcome.CONCORDANT, "Restored alike."
    return Outcome.CONCORDANT, "Restored in both; no detail recorded."


def _has_same_fillings(am: Finding, pm: Finding) -> bool:
    """Return whether the listed fillings have equal surfaces, and equal materials wherever both record them."""
    am_materials = {filling.surfaces: filling.materials for filling in am.fillings}
    pm_materials = {filling.surfaces: filling.materials for filling in pm.fillings}
    return am_materials.keys() == pm_materials.keys() and all(
        not materials or pm_materials[surfaces] in (frozenset(), materials)
        for surfaces, materials in am_materials.items()
    )


def _find_missing_treatment(reference: Finding, other: Finding) -> str | None:
    """Return the name of a treatment that `reference` records and `other` excludes, or None."""
    if reference.status is Status.RESTORED and other.status is Status.SOUND:
        return "restoration"
    if Mark.ROOT_FILLING in reference.marks - other.marks:
        return "root filling"
    if Mark.CROWN in reference.marks and _is_filling(other):
        return "crown"
    if Mark.CROWN in other.marks or not other.surfaces:
        return None  # a crown, or a restoration of unrecorded extent, may cover any surface
    if Mark.VENEER in reference.marks - other.marks and "F" not in other.surfaces:
        return "veneer"
    covered_surfaces = other.surfaces | set(_VENEER_SURFACES if Mark.VENEER in other.marks else "")
    missing_surfaces = "".join(surface for surface in reference.surface_letters if surface not in covered_surfaces)
    return f"restoration of {missing_surfaces}" if missing_surfaces else None


def _compare_succession(tooth: int, am: Findings, pm: Findings) -> OutcomeWithReason | None:
    """Return the outcome that a permanent successor implies for the primary `tooth`, or None if it implies none.

    A chart that records a permanent tooth rarely records the loss of its primary predecessor.
    """
    if not is_primary(tooth):
        return None
    successor = get_successor(tooth)
    if tooth not in pm and _is_erupted(am, tooth) and _is_erupted(pm, successor):
        return Outcome.EXPLAINABLE, "Replaced by its permanent successor."
    if tooth not in am and _is_erupted(pm, tooth) and _is_erupted(am, successor) and not _is_erupted(pm, successor):
        return Outcome.UNEXPLAINABLE, "Its permanent successor had already erupted in the AM record."
    return None


def _is_erupted(chart: Findings, tooth: int) -> bool:
    finding = chart.get(tooth, NO_INFORMATION)
    return finding.confirmed and finding.status in ERUPTED


def _is_possibly_misnumbered(tooth: int, am_finding: Finding, am: Findings, pm: Findings) -> bool:
    """Return whether `am_finding` is concordant with an adjacent PM tooth whose own AM finding is not."""
    return am_finding.status is not Status.SOUND and any(
        _is_concordant(am_finding, pm[adjacent]) and not _is_concordant(am.get(adjacent, NO_INFORMATION), pm[adjacent])
        for adjacent in get_adjacent_teeth(tooth)
        if adjacent in pm
    )


def _is_concordant(am: Finding, pm: Finding) -> bool:
    outcome, _ = compare_findings(am, pm)
    return outcome is Outcome.CONCORDANT
