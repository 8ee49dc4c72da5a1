"""Execution of an incident's match list searches, which share one false positive budget."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from django.contrib.auth.models import User
from django.utils import timezone

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressCallback, ignore_progress
from matching.engine.matchers.verdict import MAX_SHARED_THRESHOLD
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery, SearchResult
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method, Verdict
from matching.models import Case, EventAction, Incident, MatchListEntry, Search
from matching.services.analysis import arrivals
from matching.services.analysis.arrivals import get_searchable_cases
from matching.services.core import access, custody_log, jobs
from matching.services.records import identification_rules
from matching.services.search import readiness, reprojections, search_runner
from matching.services.search.gallery_loader import Enrolment, load_cached_templates, run_with_feature_repair

MAX_CANDIDATES_PER_CASE = 5  # the match list shows only the top of each ranking

ProbeT = TypeVar("ProbeT")
Galleries = dict[Modality, Gallery]


@dataclass
class CaseSearch:
    """The inputs of one case's search. `rank_subjects` reads only feature files, so it can run in a thread."""

    search: Search  # unsaved
    pm_analyses: search_runner.PmAnalyses
    named_subject_ids: Collection[int]
    galleries: Galleries

    def rank_subjects(self) -> SearchResult:
        return gallery.search_galleries(
            load_cached_templates(self.pm_analyses.by_modality),
            self.galleries,
            named_subjects=set(map(str, self.named_subject_ids)),
            scan_sources=self.pm_analyses.probe_sources,
            search_count=self.search.search_count,
            max_candidates=MAX_CANDIDATES_PER_CASE,
        )


@dataclass
class SearchBatch:
    """Unsaved search results, computed from the records that existed at `as_of`."""

    as_of: datetime
    results: list[tuple[CaseSearch, SearchResult]]

    def save(self, *, by: User | None) -> None:
        """Save each result as a search of its case and update the match list entry. Requires a transaction."""
        for case_search, result in self.results:
            search = case_search.search
            search.requested_by = by
            search_runner.save_search(search, case_search.pm_analyses, case_search.galleries, result)
            search.named.set(case_search.named_subject_ids)
            custody_log.record_event(by, EventAction.REQUESTED, search)
            entry_fields = {"search": search, "as_of": self.as_of}
            MatchListEntry.objects.get_or_create(case=search.case, defaults=entry_fields)
            # The `as_of` condition stops a slow worker from overwriting a newer entry.
            MatchListEntry.objects.filter(case=search.case, as_of__lt=self.as_of).update(**entry_fields)
            if search.verdict == Verdict.INCOMPLETE:  # a radiograph was added after the job's readiness check
                arrivals.record_radiograph_change(search.case)


def reconcile_cases(run: jobs.JobRun, *, ids: list[int]) -> None:
    """Handle a RECONCILE_CASES job: search the cases with `ids` and update their match list entries."""
    readiness.wait_for_incident(run.job.incident)
    batch = search_cases(run.job.incident, dict.fromkeys(ids, ()), run.report_progress)
    with run.commit_result():
        batch.save(by=run.job.requested_by)


def search_cases(
    incident: Incident, named_ids_by_case: Mapping[int, Collection[int]], report_progress: ProgressCallback
) -> SearchBatch:
    """Search each open case in `named_ids_by_case` against the subjects in scope, except its signed exclusions.

    `named_ids_by_case` maps a case id to the ids of the subjects to compare with it in full.
    """
    started_at = timezone.now()
    cases = get_searchable_cases(incident).filter(pk__in=named_ids_by_case).order_by("pk")
    analyses_by_case = {case: search_runner.load_pm_analyses(case) for case in cases}
    if not analyses_by_case:
        return SearchBatch(started_at, [])
    search_count = Case.objects.active().filter(incident=incident).count()
    excluded_ids_by_case = identification_rules.get_excluded_subject_ids(list(named_ids_by_case))

    def search_enrolment(enrolment: Enrolment) -> SearchBatch:
        full_galleries = build_galleries(enrolment)
        case_searches = []
        for case, pm_analyses in analyses_by_case.items():
            search = Search(case=case, search_count=search_count)
            search_runner.set_unanalysed_counts(search, pm_analyses, enrolment)
            galleries = exclude_owners(full_galleries, set(map(str, excluded_ids_by_case[case.pk])))
            case_searches.append(CaseSearch(search, pm_analyses, named_ids_by_case[case.pk], galleries))
        results = rank_in_parallel(CaseSearch.rank_subjects, case_searches, report_progress)
        return SearchBatch(started_at, list(zip(case_searches, results, strict=True)))

    return run_with_feature_repair(search_enrolment, access.get_subjects_in_scope(incident))


def find_similar_cases(incident: Incident, subject_ids: Collection[int]) -> dict[int, list[int]]:
    """Map the id of each open case that resembles any of `subject_ids` to the ids of those that it resembles.

    The subjects are the probes and the cases the gallery, so a new record costs one search instead of one per case.
    This is only a lenient prefilter: examiners see the results of the usual PM-to-AM search of the returned cases.
    """

    def search_in_reverse(subject_enrolment: Enrolment, case_enrolment: Enrolment) -> dict[int, list[int]]:
        galleries = build_galleries(case_enrolment)
        analysis_ids_by_subject = group_analysis_ids_by_owner(subject_enrolment)
        results = rank_in_parallel(
            lambda analysis_ids: rank_analyses(subject_enrolment, analysis_ids, galleries),
            analysis_ids_by_subject.values(),
        )
        subject_ids_by_case = defaultdict(list)
        for subject_id, result in zip(analysis_ids_by_subject, results, strict=True):
            for ranking in result.by_modality.values():
                for candidate in ranking.candidates:
                    if candidate.meets_threshold(MAX_SHARED_THRESHOLD):
                        subject_ids_by_case[int(candidate.subject)].append(subject_id)
        return subject_ids_by_case

    subjects = access.get_subjects_in_scope(incident).filter(pk__in=subject_ids)
    return run_with_feature_repair(search_in_reverse, subjects, get_searchable_cases(incident))


def build_galleries(enrolment: Enrolment) -> Galleries:
    return {modality: enrolment.build_gallery(modality, Method.FUSED) for modality in Modality}


def exclude_owners(galleries: Galleries, owner_ids: Collection[str]) -> Galleries:
    """Return copies of `galleries` without the analyses of `owner_ids`. The indexes are shared, not copied."""
    filtered_galleries = {}
    for modality, full_gallery in galleries.items():
        subjects = {key: owner_id for key, owner_id in full_gallery.subjects.items() if owner_id not in owner_ids}
        filtered_galleries[modality] = replace(full_gallery, subjects=subjects)
    return filtered_galleries


def group_analysis_ids_by_owner(enrolment: Enrolment) -> dict[int, dict[Modality, list[int]]]:
    """Return the analysis ids of `enrolment`, by owner id and then by modality."""
    analysis_ids: dict[int, dict[Modality, list[int]]] = defaultdict(dict)
    for modality, owner_by_analysis_id in enrolment.subjects.items():
        for analysis_id, owner_id in owner_by_analysis_id.items():
            analysis_ids[int(owner_id)].setdefault(modality, []).append(analysis_id)
    return dict(analysis_ids)


def rank_analyses(
    enrolment: Enrolment, analysis_ids: Mapping[Modality, list[int]], galleries: Galleries, search_count: int = 1
) -> SearchResult:
    """Search `galleries` with `analysis_ids` of `enrolment` as the probes, which may be AM or PM."""
    probes = {modality: list(map(enrolment.load_template, ids)) for modality, ids in analysis_ids.items()}
    scan_sources = reprojections.index_probe_sources(analysis_ids.get(Modality.DENTAL, []), enrolment.scan_sources)
    return gallery.search_galleries(
        probes, galleries, scan_sources=scan_sources, search_count=search_count, max_candidates=MAX_CANDIDATES_PER_CASE
    )


def rank_in_parallel(
    rank_probe: Callable[[ProbeT], SearchResult],
    probes: Collection[ProbeT],
    report_progress: ProgressCallback = ignore_progress,
) -> list[SearchResult]:
    """Call `rank_probe` on each of `probes` in a thread pool, and return the results in the same order."""
    results = []
    for result in parallel_map(rank_probe, probes):
        results.append(result)
        report_progress(len(results) / len(probes))
    return results
