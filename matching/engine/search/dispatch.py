"""Dispatch of a query to its matcher, and the combination of two modalities' rankings."""

from collections.abc import Sequence
from dataclasses import replace

from matching.engine.matchers.chen_jain import ranker as chen_jain
from matching.engine.matchers.fused import ranker as fused
from matching.engine.matchers.fused.angiography_parameters import ANGIOGRAPHY_PARAMETERS
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.lbp_nca import classifier as lbp_nca
from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.matchers.scans import ranker as scans
from matching.engine.types.enums import Modality
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Ranking, Verdict

PARAMETERS_BY_MODALITY = {Modality.DENTAL: DENTAL_PARAMETERS, Modality.ANGIOGRAPHY: ANGIOGRAPHY_PARAMETERS}
VERDICT_PRECEDENCE = {Verdict.CREDIBLE: 4, Verdict.COPY: 3, Verdict.AMBIGUOUS: 2, Verdict.WEAK: 1}


def run_search(
    query: Query, method: Method, *, index: DescriptorIndex | None = None, lbp_model: LbpModel | None = None
) -> Ranking:
    """Return the ranking of a query of one modality. Without `index`, the fused method compares every record."""
    if not query.radiographs:
        return Ranking(Verdict.UNSEARCHABLE, reason="There is no PM radiograph to search with.")
    modality = query.radiographs[0].modality
    if method == Method.FUSED and (query.pm_scan_sources or query.am_scan_sources):
        return scans.rank_subjects(query, index)
    if method == Method.FUSED:
        return fused.rank_subjects(query, PARAMETERS_BY_MODALITY[modality], index)
    if modality == Modality.DENTAL:
        return chen_jain.rank_subjects(query)
    return lbp_nca.rank_subjects(query, lbp_model)


def combine_rankings(dental: Ranking, angiography: Ranking) -> Ranking:
    """Return the ranking of the modality with the stronger verdict, followed by the other's further candidates.

    The dental ranking wins ties. Scores are never added, so no number of weak angiograms outvotes dental evidence.
    If the modalities support different subjects, the verdict is CONFLICT.
    """
    primary, secondary = sort_by_precedence([dental, angiography])
    listed = {candidate.subject for candidate in primary.candidates}
    appended = [candidate for candidate in secondary.candidates if candidate.subject not in listed]
    joined = replace(primary, candidates=(*primary.candidates, *appended))
    both_support_a_subject = {primary.verdict, secondary.verdict} <= {Verdict.CREDIBLE, Verdict.AMBIGUOUS}
    if both_support_a_subject and set(primary.verdict_subjects).isdisjoint(secondary.verdict_subjects):
        subjects = (*primary.verdict_subjects, *secondary.verdict_subjects)
        return replace(joined, verdict=Verdict.CONFLICT, verdict_subjects=subjects)
    return joined


def sort_by_precedence(rankings: Sequence[Ranking]) -> list[Ranking]:
    """Return `rankings` with the strongest verdict first. Ties keep their order."""
    return sorted(rankings, key=_get_precedence, reverse=True)


def _get_precedence(ranking: Ranking) -> tuple[int, bool]:
    return VERDICT_PRECEDENCE.get(ranking.verdict, 0), bool(ranking.candidates)
