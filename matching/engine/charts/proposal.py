"""Draft chart findings derived from the teeth detected on radiographs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from matching.engine.charts.findings import Finding, Findings, Mark, Status, drop_unconfirmed_findings
from matching.engine.charts.notation import LOWER, TEETH, UPPER
from matching.engine.types.dentition import Dentition, Jaw, RestorationKind

# A bridge's retainer is charted as a crown, and a filling by its status alone.
TOOTH_MARKS: dict[RestorationKind | None, Mark] = {
    RestorationKind.CROWN: Mark.CROWN,
    RestorationKind.BRIDGE: Mark.CROWN,
    RestorationKind.ROOT_FILLING: Mark.ROOT_FILLING,
}


def propose_findings(dentitions: Iterable[Dentition], charted: Findings) -> dict[int, Finding]:
    """Return the confirmed findings in `charted`, plus an unconfirmed finding for each other detected tooth.

    An undetected tooth gets no finding, because it may be outside the field of view, unless an implant or a pontic
    replaces it. No surfaces are proposed, because a radiograph does not show them all.
    """
    kinds_by_tooth: dict[int | None, set[RestorationKind | None]] = {}
    replacements: dict[int, Mark] = {}
    for dentition in dentitions:
        for index, tooth in enumerate(dentition.teeth):
            kinds = kinds_by_tooth.setdefault(tooth.fdi, set())
            kinds.update(restoration.kind for restoration in dentition.restorations if restoration.tooth == index)
        replacements.update(_iter_replacements(dentition))
    proposed_findings = {}
    for fdi in TEETH:
        if fdi in replacements:  # also if an earlier radiograph shows the tooth
            proposed_findings[fdi] = Finding(Status.EXTRACTED, marks=frozenset({replacements[fdi]}), confirmed=False)
        elif fdi in kinds_by_tooth:
            kinds = kinds_by_tooth[fdi]
            marks = frozenset(TOOTH_MARKS[kind] for kind in kinds if kind in TOOTH_MARKS)
            proposed_findings[fdi] = Finding(Status.RESTORED if kinds else Status.SOUND, marks=marks, confirmed=False)
    return proposed_findings | drop_unconfirmed_findings(charted)


def _iter_replacements(dentition: Dentition) -> Iterator[tuple[int, Mark]]:
    """Yield the FDI number and mark of each implant and pontic that the numbered teeth on both sides identify."""
    centres = {tooth.fdi: tooth.outline.mean(axis=0) for tooth in dentition.teeth}
    kinds_by_gap = defaultdict(list)
    for restoration in dentition.restorations:
        if restoration.tooth is not None or not dentition.teeth:
            continue
        centre = restoration.outline.mean(axis=0)
        nearest_tooth = min(dentition.teeth, key=lambda tooth: np.linalg.norm(tooth.outline.mean(axis=0) - centre))
        arch = UPPER if nearest_tooth.jaw is Jaw.UPPER else LOWER
        positions = [position for position, fdi in enumerate(arch) if fdi in centres]
        for first, last in pairwise(positions):
            span = centres[arch[last]] - centres[arch[first]]
            if 0 < (centre - centres[arch[first]]) @ span < span @ span:
                kinds_by_gap[arch[first + 1 : last]].append(restoration.kind)
    for gap, kinds in kinds_by_gap.items():
        implant_count = kinds.count(RestorationKind.IMPLANT)
        if implant_count == len(gap):
            yield from ((fdi, Mark.IMPLANT) for fdi in gap)
        elif not implant_count and RestorationKind.BRIDGE in kinds:
            yield from ((fdi, Mark.PONTIC) for fdi in gap)
