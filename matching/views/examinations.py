"""The postmortem examination report of a case: its form, its preview and its signed versions."""

import json
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from matching.forms.base import validate_form
from matching.forms.reports import ExaminationForm
from matching.models import Case, ExaminationReport, Role
from matching.services.audit import exports, reads
from matching.services.comparison import examination_reports
from matching.services.comparison.evidence_set import CaseEvidence
from matching.services.core import access, blinding
from matching.services.core.errors import ServiceError
from matching.views.http import Request, get_post_data, get_required_role
from matching.views.report_files import build_attachment, render_preview


def show_examination(request: Request, uuid: UUID) -> HttpResponse:
    """Show the signed versions, and the form for the next one. POST signs it."""
    case = reads.view_record(request.user, Case, uuid, get_required_role(request))
    blinding.require_unblinded(request.user, case)
    reports = list(case.examination_reports.select_related("examiner").reverse())
    previous_findings = json.loads(reports[0].text)["findings"] if reports else ""
    form = ExaminationForm(get_post_data(request), initial={"findings": previous_findings})
    if form.is_valid():
        try:
            report = examination_reports.sign_report(case, form.submission, by=request.user)
            messages.success(request, f"Version {report.number} is signed.")
            return redirect("examination", case.uuid)
        except ServiceError as error:
            form.add_error(None, str(error))
    context = {
        "case": case,
        "evidence": CaseEvidence.load_case(case),
        "form": form,
        "reports": reports,
        "next_number": examination_reports.get_next_number(case),
        "editable": access.has_role(request.user, case, Role.EXAMINER),
    }
    return render(request, "reports/examination.html", context)


@require_POST
def preview_examination(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    form = ExaminationForm(request.POST)
    validate_form(form)
    pdf = examination_reports.render_preview(case, form.submission, by=request.user)
    return render_preview(request, pdf, sign_label="Sign the report")


@require_safe
def download_examination(request: Request, uuid: UUID, extension: str) -> HttpResponse:
    """Serve the signed PDF if `extension` is "pdf", or its snapshot if it is "json"."""
    report = access.get_authorized_object(request.user, ExaminationReport, uuid)
    export = exports.export_report if extension == "pdf" else exports.export_snapshot
    name = f"Examination of case {report.case.reference} v{report.number}"
    return build_attachment(export(report, by=request.user), name, extension)
