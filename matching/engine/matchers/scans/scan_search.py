"""The candidates of all pairs of radiographs that involve a scan.

However many views a scan gives, they are one piece of evidence: a subject's score and probability are those of their
best match alone, less the cost of having tried many views and angles.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from matching.common.parallel import parallel_map
from matching.engine.extraction.volumes.features import extract_projection_features
from matching.engine.matchers.fused.cohort import CohortScores, NormalizationParameters
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.matchers.fused.ranker import TEMPLATE_CACHE_SIZE
from matching.engine.matchers.fused.significance import compute_false_positive_probability, sum_scores
from matching.engine.matchers.fused.verification import PairMatch
from matching.engine.matchers.scans.copy_detection import is_same_acquisition
from matching.engine.matchers.scans.parameters import SCAN_PARAMETERS, VIEW_PARAMETERS
from matching.engine.matchers.scans.reprojection import Reprojector, compare_templates
from matching.engine.types.enums import Term
from matching.engine.types.projection import Reprojection, ScanSource
from matching.engine.types.query import Query
from matching.engine.types.ranking import Candidate, Match


@dataclass(frozen=True)
class _ViewMatch:
    """The best alignment so far with one radiograph: of a standard view, or of the `reprojection` that replaces it."""

    probe_index: int
    key: int
    search: ProbeSearch
    pair: PairMatch
    reprojection: Reprojection | None = None

    @property
    def neg_log_fmr(self) -> float:
        return self.search.compute_neg_log_fmr(self.pair)


def find_scan_candidates(query: Query, index: DescriptorIndex | None) -> list[Candidate]:
    """Return, in no order, the leading and the named subjects among the pairs in which either side is derived."""
    scan_search = _ScanSearch(query)
    scan_search.search_views(index)
    scan_search.reproject_leaders()
    return scan_search.build_candidates()


class _ScanSearch:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._load_template = lru_cache(TEMPLATE_CACHE_SIZE)(query.load_template)
        self._record_counts = Counter(query.subjects.values())
        self._reprojectors: dict[tuple[bool, Hashable], Reprojector] = {}
        self._matches: dict[str, list[_ViewMatch]] = {}  # by subject, best first
        self._normalizations: list[NormalizationParameters] = []
        self._is_cohort_trusted = False
        self._probe_indices = [
            index
            for index, probe in enumerate(query.radiographs)
            if probe.is_searchable and (index in query.pm_scan_sources or query.am_scan_sources)
        ]

    def search_views(self, index: DescriptorIndex | None) -> None:
        """Find each subject's best standard view for each radiograph, and the cohort that normalises all scores."""
        query = self._query
        scan_subjects = {key: subject for key, subject in query.subjects.items() if key in query.am_scan_sources}

        def search_probe(probe_index: int) -> list[_ViewMatch]:
            subjects = query.subjects if probe_index in query.pm_scan_sources else scan_subjects
            search = ProbeSearch(query.radiographs[probe_index], self._load_template, VIEW_PARAMETERS)
            search.search_gallery(index, subjects)
            named_keys = [key for key, subject in subjects.items() if subject in query.named_subjects]
            search.compare_records(named_keys)
            search.add_fine_scores(named_keys)
            return [_ViewMatch(probe_index, key, search, pair) for key, pair in search.matches.items()]

        matches: list[_ViewMatch] = []
        for done_count, probe_matches in enumerate(parallel_map(search_probe, self._probe_indices), 1):
            matches += probe_matches
            query.report_progress(done_count / len(self._probe_indices) / 2)
        self._group_matches(matches)
        if not matches:
            return
        best_matches = [subject_matches[0] for subject_matches in self._matches.values()]
        leading_search = best_matches[0].search
        leading_search.score_reference_impostors()
        subject_count = len(self._record_counts if query.pm_scan_sources else set(scan_subjects.values()))
        cohort = CohortScores([match.neg_log_fmr for match in best_matches], subject_count)
        self._is_cohort_trusted = VIEW_PARAMETERS.cohort_normalizer.is_trusted(cohort)
        self._normalizations = VIEW_PARAMETERS.cohort_normalizer.fit_normalizations(
            cohort, leading_search.reference_cohort
        )

    def reproject_leaders(self) -> None:
        """Re-project the best match of each leading subject, and then the other matches of the leader and the named."""
        named_subjects = [subject for subject in self._matches if subject in self._query.named_subjects]
        leaders = dict.fromkeys([*list(self._matches)[: SCAN_PARAMETERS.leading_subject_count], *named_subjects])
        self._reproject_matches([self._matches[subject][0] for subject in leaders])
        self._query.report_progress(0.8)
        followed_subjects = dict.fromkeys([*list(self._matches)[:1], *named_subjects])
        self._reproject_matches(
            [
                match
                for subject in followed_subjects
                for match in self._matches[subject][1 : SCAN_PARAMETERS.max_radiograph_count]
                if match.neg_log_fmr > VIEW_PARAMETERS.fusion.background_score
            ]
        )

    def build_candidates(self) -> list[Candidate]:
        named_subjects = self._record_counts.keys() & self._query.named_subjects
        subjects = {*list(self._matches)[: self._query.max_candidates], *named_subjects}
        return [self._build_candidate(subject) for subject in subjects]

    def _group_matches(self, matches: Iterable[_ViewMatch]) -> None:
        """Keep the best match of each scan with each radiograph, and order the subjects by their best."""
        by_subject: defaultdict[str, dict[Hashable, _ViewMatch]] = defaultdict(dict)
        for match in sorted(matches, key=lambda match: -match.neg_log_fmr):
            is_pm, source = self._get_source(match)
            pairing = (is_pm, source.scan_id, match.key if is_pm else match.probe_index)
            by_subject[self._query.subjects[match.key]].setdefault(pairing, match)
        self._matches = {subject: list(pairings.values()) for subject, pairings in by_subject.items()}

    def _get_source(self, match: _ViewMatch) -> tuple[bool, ScanSource]:
        """Return whether the scan to re-project is the PM one, as it is if both sides are scans, and its view."""
        is_pm = match.probe_index in self._query.pm_scan_sources
        return is_pm, self._query.pm_scan_sources[match.probe_index] if is_pm else self._query.am_scan_sources[
            match.key
        ]

    def _load_reprojector(self, is_pm: bool, source: ScanSource) -> Reprojector:
        if (is_pm, source.scan_id) not in self._reprojectors:
            self._reprojectors[is_pm, source.scan_id] = Reprojector(source.load_scan())
        return self._reprojectors[is_pm, source.scan_id]

    def _reproject_matches(self, matches: list[_ViewMatch]) -> None:
        for match in matches:  # in this thread, since loading a scan may query a database
            self._load_reprojector(*self._get_source(match))
        reprojected = [match for match in parallel_map(self._reproject_match, matches) if match]
        self._group_matches([*reprojected, *(match for matches in self._matches.values() for match in matches)])

    def _reproject_match(self, match: _ViewMatch) -> _ViewMatch | None:
        is_pm, source = self._get_source(match)
        target = self._load_template(match.key) if is_pm else self._query.radiographs[match.probe_index]
        target_to_view = np.linalg.inv(match.pair.transform).astype(float) if is_pm else match.pair.transform
        pose_penalty = match.pair.pm.pose_penalty
        reprojector = self._load_reprojector(is_pm, source)
        beam, _, image, template = reprojector.reproduce_radiograph(target, source.beam, target_to_view, pose_penalty)
        probe, record = (template, target) if is_pm else (target, template)
        search = compare_templates(probe, record, pose_penalty)
        search.add_fine_scores([0])
        if not search.matches:
            return None
        return replace(
            match, search=search, pair=search.matches[0], reprojection=Reprojection(is_pm, beam, image, template)
        )

    def _build_candidate(self, subject: str) -> Candidate:
        fusion = VIEW_PARAMETERS.fusion
        view_matches = self._matches.get(subject, [])[: SCAN_PARAMETERS.max_radiograph_count]
        matches = sorted((self._build_match(match, subject) for match in view_matches), key=lambda match: -match.score)
        # As in the fused method, neither a copy nor the shape of metal is evidence.
        evidence = [match.score - match.terms.get(Term.METAL, 0) for match in matches if not match.copy]
        probability = compute_false_positive_probability(
            sorted(evidence)[-1:],
            fusion,
            probe_count=1,
            subject_count=len(self._record_counts),
            search_count=self._query.search_count,
        )
        return Candidate(
            subject, sum_scores([match.score for match in matches[:1]], fusion), tuple(matches), probability
        )

    def _build_match(self, view_match: _ViewMatch, subject: str) -> Match:
        deductions = self._compute_deductions(view_match, subject)
        match = view_match.search.build_match(view_match.pair, view_match.probe_index, deductions)
        match = replace(match, am=view_match.key, reprojection=view_match.reprojection)
        is_notable = match.score > VIEW_PARAMETERS.fusion.background_score
        return replace(self._add_teeth(match), copy=self._is_copy(match)) if is_notable else match

    def _compute_deductions(self, match: _ViewMatch, subject: str) -> dict[Term, float]:
        """Return the cost of the search. The cohort has met every view, so it measures what their number gains.

        A small cohort is unreliable, so there the views cost at least the logarithm of their number.
        """
        view_penalty = math.log(len(self._probe_indices))
        normalizer = VIEW_PARAMETERS.cohort_normalizer
        normalized = normalizer.normalize_score(match.neg_log_fmr, self._normalizations, match.pair.pm.pose_penalty)
        cohort_deduction = match.neg_log_fmr - normalized - view_penalty
        size_ratio = self._record_counts[subject] / VIEW_PARAMETERS.fusion.record_size_allowance
        return {
            Term.BEAM_SEARCH: view_penalty + SCAN_PARAMETERS.angle_penalty,
            Term.COHORT_NORMALIZATION: cohort_deduction if self._is_cohort_trusted else max(cohort_deduction, 0),
            Term.RECORD_SIZE: math.log(max(size_ratio, 1)),
        }

    def _add_teeth(self, match: Match) -> Match:
        """Outline and pair the teeth for the examiner. That costs more than a re-projection, and changes no score."""
        pm = self._query.radiographs[match.pm]
        am = self._load_template(match.am)
        if reprojection := match.reprojection:
            template = extract_projection_features(reprojection.image, reprojection.beam)
            pm, am = (template, am) if reprojection.is_pm else (pm, template)
            match = replace(match, reprojection=replace(reprojection, template=template))
        return replace(match, teeth=DENTAL_PARAMETERS.compute_evidence(pm, am, match.transform).teeth)

    def _is_copy(self, match: Match) -> bool:
        pm_source = self._query.pm_scan_sources.get(match.pm)
        am_source = self._query.am_scan_sources.get(match.am)
        if pm_source is None or am_source is None:
            return False
        return is_same_acquisition(
            self._load_reprojector(True, pm_source).scan, self._load_reprojector(False, am_source).scan
        )
