"""The report of a postmortem examination: previewed, then signed by one examiner as an immutable version."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from matching.common.user_names import format_user_name
from matching.models import Case, EventAction, ExaminationReport, Role
from matching.reports.contents import ExaminationContents
from matching.services.comparison import figure_selection, report_common
from matching.services.comparison.evidence_set import CaseEvidence, format_timestamp, serialize_and_hash
from matching.services.comparison.figure_selection import FigureKey
from matching.services.core import access, blinding, custody_log, preferences
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import identification_rules
from matching.services.storage import blob_store, staging


@dataclass(frozen=True)
class ExaminationSubmission:
    """The unvalidated form values of an examination report."""

    findings: str
    evidence_sha256: str  # CaseEvidence.sha256 of the records that the page displayed
    figures: list[FigureKey]
    number: int  # the version that the page offered to sign


def get_next_number(case: Case) -> int:
    return case.examination_reports.count() + 1


def render_preview(case: Case, submission: ExaminationSubmission, *, by: User) -> bytes:
    """Return the watermarked PDF that `submission` would give."""
    evidence = _load_validated_evidence(case, submission, by)
    custody_log.record_event(by, EventAction.REPORT_PREVIEWED, case)
    _, pdf = _render_report(evidence, submission, by, is_preview=True)
    return pdf


def sign_report(case: Case, submission: ExaminationSubmission, *, by: User) -> ExaminationReport:
    """Store the next version of the report on `case`, which supersedes the earlier ones."""
    evidence = _load_validated_evidence(case, submission, by)
    report_contents, pdf = _render_report(evidence, submission, by, is_preview=False)
    text, sha256 = serialize_and_hash(report_contents)
    with staging.stage_writes(case.uuid):
        pdf_digest = blob_store.EXAMINATIONS.put(pdf)
        with transaction.atomic():
            identification_rules.lock_records(case_ids=[case.pk])
            _load_validated_evidence(case, submission, by)  # the records may have changed during the rendering
            report = case.examination_reports.create(
                number=submission.number, examiner=by, text=text, sha256=sha256, report=pdf_digest
            )
            custody_log.record_event(by, EventAction.SIGNED, report, digest=sha256)
            custody_log.record_event(by, EventAction.FILED, report, digest=pdf_digest)
    return report


def _load_validated_evidence(case: Case, submission: ExaminationSubmission, by: User) -> CaseEvidence:
    access.require_role(by, case, Role.EXAMINER)
    blinding.require_unblinded(by, case)
    evidence = CaseEvidence.load_case(case)
    evidence.require_unchanged(submission.evidence_sha256)
    if submission.number != get_next_number(case):
        raise ConflictError("Another version has been signed since you opened this page. Read it, then sign again.")
    if evidence.case.retired_at:
        raise ServiceError("A withdrawn case cannot be reported on.")
    if not submission.findings.strip():
        raise ServiceError("Give your findings.")
    figure_selection.validate_keys(evidence, submission.figures)
    return evidence


def _render_report(
    evidence: CaseEvidence, submission: ExaminationSubmission, by: User, *, is_preview: bool
) -> tuple[ExaminationContents, bytes]:
    # The drawing and PDF libraries take about a second to import, and only reports need them.
    from matching.reports import layout
    from matching.services.comparison import report_figures

    case = evidence.case
    images = [image for image in evidence.images if [str(image.uuid)] in submission.figures]
    report_contents: ExaminationContents = {
        **evidence.case_records,
        **report_common.build_issue_details(evidence, by),
        "title": f"Examination of case {case.reference}",
        "version": submission.number,
        "amends": _describe_replacement(case),
        "synthetic": case.synthetic,
        "findings": submission.findings.strip(),
        "signers": [
            {
                "role": "Examiner",
                "name": format_user_name(by),
                "qualifications": preferences.get_qualifications(by),
                "at": "" if is_preview else format_timestamp(timezone.now()),
            }
        ],
        "images": list(map(report_figures.build_image_entry, images)),
    }
    _, sha256 = serialize_and_hash(report_contents)
    rendered_images = map(report_figures.render_single_image, images)
    pdf = layout.render_examination_pdf(
        report_contents, rendered_images, snapshot_sha256=None if is_preview else sha256
    )
    return report_contents, pdf


def _describe_replacement(case: Case) -> str:
    previous = case.examination_reports.defer("text").last()
    if previous is None:
        return ""
    return f"This replaces version {previous.number}, signed {format_timestamp(previous.created_at)}."
