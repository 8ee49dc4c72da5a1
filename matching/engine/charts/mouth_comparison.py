"""Comparison of the dentures and whole-mouth features of an AM and a PM record."""

from dataclasses import dataclass

from matching.engine.charts.findings import is_same_text
from matching.engine.charts.mouth import Denture, DentureType, Mouth, MouthFeature
from matching.engine.charts.outcomes import Outcome, OutcomeWithReason
from matching.engine.types.dentition import Jaw

NOT_RECORDED = "not recorded"

_TORI = frozenset({MouthFeature.PALATAL_TORUS, MouthFeature.MANDIBULAR_TORI})
_FULL_ARCH_DENTURES = frozenset({DentureType.COMPLETE, DentureType.OVERDENTURE})


@dataclass(frozen=True)
class MouthComparison:
    """One row of the comparison table for the whole mouth."""

    name: str
    am: str
    pm: str
    outcome: Outcome
    reason: str


def compare_mouths(am: Mouth, pm: Mouth) -> list[MouthComparison]:
    """Return one row for each denture and feature that either side records, and one for their notes."""
    rows = []
    for jaw in Jaw:
        dentures = (am.dentures.get(jaw), pm.dentures.get(jaw))
        if any(dentures):
            am_text, pm_text = (str(denture or NOT_RECORDED) for denture in dentures)
            rows.append(MouthComparison(f"{jaw.capitalize()} denture", am_text, pm_text, *_compare_dentures(*dentures)))
    for feature in MouthFeature:
        recorded_sides = (feature in am.features, feature in pm.features)
        if any(recorded_sides):
            am_text, pm_text = ("present" if is_recorded else NOT_RECORDED for is_recorded in recorded_sides)
            rows.append(MouthComparison(feature.capitalize(), am_text, pm_text, *_compare_feature(feature, am, pm)))
    if am.note or pm.note:
        rows.append(MouthComparison("Notes", am.note, pm.note, Outcome.NOT_COMPARABLE, "Notes are not compared."))
    return rows


def _compare_dentures(am: Denture | None, pm: Denture | None) -> OutcomeWithReason:
    if pm is None:
        return Outcome.NOT_COMPARABLE, "No denture is recorded with the remains."
    if am is None:
        return Outcome.EXPLAINABLE, "The denture may have been made since the AM record."
    if am.type is DentureType.COMPLETE and pm.type not in _FULL_ARCH_DENTURES:
        return Outcome.UNEXPLAINABLE, "A partial denture needs teeth that the AM arch no longer had."
    has_both_labels = bool(am.label and pm.label)
    if has_both_labels and not is_same_text(am.label, pm.label):
        return Outcome.EXPLAINABLE, "The labels differ: dentures get remade and mixed up, so find out whose this is."
    if am.type is not pm.type:
        return Outcome.EXPLAINABLE, "The type differs: the denture may have been replaced."
    return Outcome.CONCORDANT, "The same type and label." if has_both_labels else "The same type."


def _compare_feature(feature: MouthFeature, am: Mouth, pm: Mouth) -> OutcomeWithReason:
    if feature is MouthFeature.BURNT:
        return Outcome.NOT_COMPARABLE, "Heat shrinks teeth, and destroys restorations and appliances."
    if feature in am.features & pm.features:
        return Outcome.CONCORDANT, "Present in both."
    if feature in _TORI and feature in am.features:
        return Outcome.EXPLAINABLE, "Tori do not regress: examine the jaw, and look for a record of their removal."
    if feature in _TORI:
        return Outcome.EXPLAINABLE, "Tori grow through life, and dentists rarely record them."
    return Outcome.EXPLAINABLE, f"It may have been {'removed' if feature in am.features else 'fitted'} since."
