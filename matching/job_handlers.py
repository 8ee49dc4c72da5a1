"""The handler for each JobKind. This module imports the engine, so only processes that run jobs import it."""

from collections.abc import Callable

from matching.models import JobKind
from matching.services.analysis import analyzer, scan_processing
from matching.services.intake.bulk import import_batches
from matching.services.maintenance import erasure, photograph_backfill, planar_tiff_repair, scan_backfill
from matching.services.reconciliation import arrival_processing, chart_candidates, reconciliation_runner, similar_pairs
from matching.services.search import lbp_refit, search_runner

HANDLERS: dict[JobKind, Callable[..., None]] = {
    JobKind.ANALYSE_RADIOGRAPH: analyzer.run_analysis_job,
    JobKind.IMPORT_BATCH: import_batches.run_import_job,
    JobKind.SEARCH_CASE: search_runner.run_search,
    JobKind.RECONCILE_CASES: reconciliation_runner.reconcile_cases,
    JobKind.RECONCILE_CHARTS: chart_candidates.find_chart_leads,
    JobKind.FIND_OVERLAPS: similar_pairs.find_overlaps,
    JobKind.FIND_DUPLICATES: similar_pairs.find_duplicates,
    JobKind.PROCESS_ARRIVALS: arrival_processing.process_arrivals,
    JobKind.REFIT_LBP_MODEL: lbp_refit.refit_model,
    JobKind.PURGE_ERASURE: erasure.run_purge_job,
    JobKind.REPAIR_PLANAR_TIFFS: planar_tiff_repair.repair_incident,
    JobKind.EXTRACT_PHOTOGRAPHS: photograph_backfill.backfill_incident,
    JobKind.PROCESS_SCAN: scan_processing.run_scan_job,
    JobKind.REGISTER_SCANS: scan_backfill.backfill_incident,
}
