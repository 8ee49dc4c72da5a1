"""Execution of a search job, and storage of its inputs, versions and results."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from django.db.models import Q, QuerySet
from django.utils import timezone

from matching.common.progress import ProgressCallback, ignore_progress
from matching.engine.search import gallery
from matching.engine.search.gallery import Gallery, SearchResult
from matching.engine.types import ranking
from matching.engine.types.enums import Modality
from matching.engine.types.projection import ScanSource
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.versions import FEATURE_VERSION
from matching.models import Analysis, Candidate, Case, Job, Match, Radiograph, Search, Subject
from matching.services.analysis import scan_processing
from matching.services.core import access, jobs
from matching.services.search import demographic_filter, readiness, reprojections, search_results
from matching.services.search.gallery_loader import (
    Enrolment,
    analyse_synchronously,
    load_cached_templates,
    run_with_feature_repair,
)
from matching.services.search.search_requests import request_repeat
from matching.services.storage import blob_store

INCOMPLETE_REASON = "Some radiographs were still being analysed and may match better, so this order is provisional."

# Fractions of a job's progress: PM analysis, then the index update, then matching.
PM_ANALYSIS_FRACTION = 0.2
INDEXING_FRACTION = 0.2
MATCHING_START_FRACTION = PM_ANALYSIS_FRACTION + INDEXING_FRACTION


@dataclass
class PmAnalyses:
    """A case's current analyses, and counts of its searchable radiographs that have none."""

    by_modality: dict[Modality, list[Analysis]] = field(default_factory=dict)
    unanalysed_count: int = 0
    failed_count: int = 0  # unanalysed radiographs whose job has failed
    scan_sources: reprojections.ScanSources = field(default_factory=dict)

    @property
    def probe_sources(self) -> dict[int, ScanSource]:
        dental_ids = [analysis.pk for analysis in self.by_modality.get(Modality.DENTAL, [])]
        return reprojections.index_probe_sources(dental_ids, self.scan_sources)


def run_search(run: jobs.JobRun, *, search_id: int) -> None:
    """Handle a SEARCH_CASE job. The repeat of an incomplete search is deferred until its analyses have ended."""
    search = Search.objects.select_related("case__incident").filter(pk=search_id).first()
    if search is None:
        return
    readiness.wait_for_scans(Case.objects.filter(pk=search.case_id))
    if search.repeat_of_id:
        readiness.wait_for_analyses(_select_subjects(search), Case.objects.filter(pk=search.case_id))
    execute_search(search, run)


def execute_search(search: Search, run: jobs.JobRun) -> None:
    """Rank the subjects of `search` and commit the result. Enqueue a repeat if the verdict is INCOMPLETE."""

    def report_analysis(fraction: float) -> None:
        run.report_progress(PM_ANALYSIS_FRACTION * fraction, "Analysing the PM radiographs")

    def report_repair(fraction: float) -> None:
        run.report_progress(PM_ANALYSIS_FRACTION, "Rebuilding lost features")

    pm_analyses = load_pm_analyses(search.case, report_analysis)
    rank_enrolment = partial(_rank_enrolment, search, pm_analyses, run)
    galleries, result = run_with_feature_repair(rank_enrolment, _select_subjects(search), report_progress=report_repair)
    with run.commit_result():
        save_search(search, pm_analyses, galleries, result)
        if search.verdict == Verdict.INCOMPLETE:
            request_repeat(search)


def set_unanalysed_counts(search: Search, pm_analyses: PmAnalyses, enrolment: Enrolment) -> None:
    search.pm_unanalysed = pm_analyses.unanalysed_count
    search.am_unanalysed = enrolment.unanalysed_count
    search.failed_analyses = pm_analyses.failed_count + enrolment.failed_count


def load_pm_analyses(case: Case, report_progress: ProgressCallback = ignore_progress) -> PmAnalyses:
    """Return the analyses of `case`, first computing any that are missing unless their job has failed."""
    radiographs = Radiograph.objects.active().filter_by_owner(case).filter(problem="").select_related("analysis", "job")
    pending = [
        radiograph
        for radiograph in radiographs
        if not _is_usable(radiograph.analysis) and not _has_failed_job(radiograph)
    ]
    for analysed_count, radiograph in enumerate(pending):
        report_progress(analysed_count / len(pending))
        analyse_synchronously(radiograph)
    if pending:
        radiographs = radiographs.all()  # discard the queryset's cached rows

    unprocessed_scans = scan_processing.filter_unprocessed(Case.objects.filter(pk=case.pk))
    scan_job_states = list(unprocessed_scans.values_list("job__state", flat=True))
    pm_analyses = PmAnalyses({}, len(scan_job_states), scan_job_states.count(Job.State.FAILED))
    for radiograph in radiographs:
        analysis = radiograph.analysis
        if analysis and _is_usable(analysis):
            pm_analyses.by_modality.setdefault(Modality(analysis.modality), []).append(analysis)
        else:
            pm_analyses.unanalysed_count += 1
            if _has_failed_job(radiograph):
                pm_analyses.failed_count += 1
    pm_analyses.scan_sources = reprojections.load_scan_sources(radiographs)
    reprojections.repair_scans(pm_analyses.scan_sources)
    return pm_analyses


def save_search(
    search: Search,
    pm_analyses: PmAnalyses,
    galleries: Mapping[Modality, Gallery],
    result: SearchResult,
) -> None:
    """Mark `search` as finished, and save it with the candidates and matches of `result`. Requires a transaction."""
    subject_by_analysis_id: dict[int, str] = {}
    for modality in pm_analyses.by_modality:
        subject_by_analysis_id.update(galleries[modality].subjects)
    search.finished_at = timezone.now()
    search.engine_version = FEATURE_VERSION
    search.am_analyses = _encode_ranges(subject_by_analysis_id)
    search.subjects_searched = len(set(subject_by_analysis_id.values()))
    search.radiographs_searched = len(subject_by_analysis_id)
    search_results.set_verdict(search, result)
    candidates = search_results.build_candidates(search, result)
    if search.pending_analysis_count and (pm_analyses.by_modality or search.pm_unanalysed):
        _withhold_verdict(search, candidates)
    search.save()
    search.pm_analyses.set(list(chain.from_iterable(pm_analyses.by_modality.values())))
    Candidate.objects.bulk_create(candidates)
    rows_by_subject = {str(candidate.subject_id): candidate for candidate in candidates}
    match_rows = [
        _build_match_row(match, rows_by_subject[candidate.subject], modality, pm_analyses, galleries[modality])
        for modality, modality_ranking in result.by_modality.items()
        for candidate in modality_ranking.candidates
        if candidate.subject in rows_by_subject
        for match in candidate.matches
    ]
    Match.objects.bulk_create(match_rows)


def _rank_enrolment(
    search: Search, pm_analyses: PmAnalyses, run: jobs.JobRun, enrolment: Enrolment
) -> tuple[dict[Modality, Gallery], SearchResult]:
    """Return the galleries built from `enrolment`, and the result of searching them with `pm_analyses`."""

    def report_indexing(fraction: float) -> None:
        run.report_progress(PM_ANALYSIS_FRACTION + INDEXING_FRACTION * fraction)

    def report_matching(fraction: float) -> None:
        run.report_progress(MATCHING_START_FRACTION + (1 - MATCHING_START_FRACTION) * fraction)

    named_subjects = {str(subject_id) for subject_id in search.named.values_list("pk", flat=True)}
    set_unanalysed_counts(search, pm_analyses, enrolment)
    run.report_progress(PM_ANALYSIS_FRACTION, "Bringing the index up to date")
    galleries = {
        modality: enrolment.build_gallery(modality, Method(search.method), report_indexing)
        for modality in pm_analyses.by_modality
    }
    probes = load_cached_templates(pm_analyses.by_modality)
    run.report_progress(MATCHING_START_FRACTION, "Comparing with the AM records")
    result = gallery.search_galleries(
        probes,
        galleries,
        named_subjects=named_subjects,
        scan_sources=pm_analyses.probe_sources,
        report_progress=report_matching,
    )
    return galleries, result


def _is_usable(analysis: Analysis | None) -> bool:
    return (
        analysis is not None
        and analysis.engine_version == FEATURE_VERSION
        and blob_store.FEATURES.is_intact(analysis.features)
    )


def _has_failed_job(radiograph: Radiograph) -> bool:
    return radiograph.job is not None and radiograph.job.has_failed


def _select_subjects(search: Search) -> QuerySet[Subject]:
    """Return the subjects that `search` covers. Named subjects are exempt from the demographic filter."""
    subjects = access.get_subjects_in_scope(search.incident)
    if not search.narrowed:
        return subjects
    compatible_subjects = demographic_filter.filter_by_demographics(subjects, search.case)
    return subjects.filter(Q(pk__in=compatible_subjects) | Q(pk__in=search.named.all()))


def _withhold_verdict(search: Search, candidates: Iterable[Candidate]) -> None:
    """Replace each verdict on the unsaved `search` and `candidates`: an unanalysed radiograph could match better."""
    search.verdict = Verdict.INCOMPLETE
    search.reason = INCOMPLETE_REASON
    for outcome in search.modalities.values():
        outcome.update(verdict=Verdict.INCOMPLETE, reason="")
    for candidate in candidates:
        candidate.in_verdict = False
        for modality_score in candidate.modalities.values():
            modality_score["in_verdict"] = False


def _build_match_row(
    match: ranking.Match, candidate: Candidate, modality: Modality, pm_analyses: PmAnalyses, am_gallery: Gallery
) -> Match:
    """Return the unsaved row of `match`. A re-projection is stored, and takes the place of its standard view."""
    pm_id = pm_analyses.by_modality[modality][match.pm].pk
    am_id = match.am
    if match.reprojection and match.reprojection.is_pm:
        pm_id = reprojections.store_reprojection(match.reprojection, pm_analyses.scan_sources[pm_id]).pk
    elif match.reprojection:
        am_id = reprojections.store_reprojection(match.reprojection, am_gallery.scan_sources[am_id]).pk
    row = Match(
        candidate=candidate,
        pm_id=pm_id,
        am_id=am_id,
        modality=modality,
        score=match.score,
        terms=[[name, float(value)] for name, value in match.terms.items()],
        transform=match.transform.tolist(),
        teeth=[[int(index) for index in pair] for pair in match.teeth],
        regions=None if match.regions is None else match.regions.astype(float).round(2).tolist(),
        pm_frame=match.frames[0],
        am_frame=match.frames[1],
        copy=match.copy,
    )
    row.orientation = match.orientation
    return row


def _encode_ranges(ids: Iterable[int]) -> list[list[int]]:
    """Encode `ids` as inclusive ranges: [1, 2, 3, 7] gives [[1, 3], [7, 7]]. Analysis ids are mostly consecutive."""
    ranges: list[list[int]] = []
    for value in sorted(ids):
        if ranges and ranges[-1][1] == value - 1:
            ranges[-1][1] = value
        else:
            ranges.append([value, value])
    return ranges
