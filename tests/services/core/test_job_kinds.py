"""Tests of the job handler registry."""

import inspect
import subprocess
import sys

from matching.job_handlers import HANDLERS
from matching.models import JobKind

# Queued jobs store these strings. Changing one needs a data migration.
STORED_ARGUMENT_KEYS = {
    "analyse_radiograph": ["radiograph_id"],
    "import_batch": ["import_id"],
    "search_case": ["search_id"],
    "reconcile_cases": ["ids"],
    "reconcile_charts": ["ids"],
    "find_overlaps": ["ids"],
    "find_duplicates": ["ids"],
    "process_arrivals": [],
    "refit_lbp_model": ["enrolment_sha256"],
    "purge_erasure": ["erasure_id"],
    "repair_planar_tiffs": [],
    "extract_photographs": [],
    "process_scan": ["scan_id"],
    "register_scans": [],
}


def test_handler_signatures_match_stored_argument_keys():
    parameters = {kind.value: list(inspect.signature(HANDLERS[kind]).parameters)[1:] for kind in JobKind}
    assert parameters == STORED_ARGUMENT_KEYS


def test_urls_and_worker_task_do_not_import_handlers():
    script = "import sys, django; django.setup(); import dentweb.urls, matching.tasks; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "matching.services.reconciliation.reconciliation_requests" in modules
    assert not {"matching.job_handlers", "matching.engine.types.template", "faiss", "numba"} & set(modules)
