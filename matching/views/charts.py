"""The chart editor, chart code export, and search by chart."""

import json
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from matching.engine.charts.findings import MAX_MAKE_LENGTH, Findings, serialize_findings
from matching.engine.charts.mouth import Mouth
from matching.engine.charts.notation import ChartError, Notation, format_tooth
from matching.forms.charts import ChartForm
from matching.forms.mouth import MAX_TOOTH_NOTE_LENGTH, MouthForm
from matching.models import Case, Chart, Role, Subject
from matching.presenters.notation import get_active_notation
from matching.presenters.odontogram import build_key_bindings, build_odontogram
from matching.reports.chart_entries import list_detail_facts
from matching.services.audit import documents, exports, reads
from matching.services.core import access, preferences
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import charts
from matching.views.history import process_history_editor
from matching.views.http import Request, get_next_url, get_post_data, get_posted_version, get_required_role

MAX_RADIOGRAPHS_IN_WARNING = 8
MAX_PRIMARY_DENTITION_AGE_YEARS = 13


def create_chart(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    """Open the editor on a new chart of a Case or Subject. GET redirects to a case's existing chart."""
    owner: Case | Subject = access.get_authorized_object(request.user, model, uuid, Role.EXAMINER)
    if request.method != "POST" and isinstance(owner, Case):
        existing_chart = owner.charts.active().first()
        if existing_chart:
            return redirect(reverse("chart", args=[existing_chart.uuid], query=request.GET))
    return _process_editor(request, charts.build_blank_chart(owner), editable=True)


def edit_chart(request: Request, uuid: UUID) -> HttpResponse:
    """Open the editor on a stored chart or treatment history. It is read-only for a viewer."""
    chart = reads.view_record(request.user, Chart.objects.active(), uuid, get_required_role(request))
    process_editor = process_history_editor if chart.history else _process_editor
    return process_editor(request, chart, editable=access.has_role(request.user, chart, Role.EXAMINER))


@require_POST
def retire_chart(request: Request, uuid: UUID) -> HttpResponse:
    chart = access.get_authorized_object(request.user, Chart.objects.active(), uuid, Role.EXAMINER)
    charts.retire_chart(chart, by=request.user, version=get_posted_version(request))
    messages.success(request, "The chart is withdrawn.")
    return redirect(chart.owner)


@require_safe
def show_chart_codes(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    """Show the latest findings of a Case or Subject as WinID and NCIC codes."""
    owner: Case | Subject = access.get_authorized_object(request.user, model, uuid)
    notation = get_active_notation()
    records = []
    for system, record in exports.export_chart_codes(owner, by=request.user).items():
        text = ", ".join(record.text.splitlines())
        lossy_teeth = [format_tooth(tooth, notation) for tooth in record.lossy_teeth]
        records.append((system, text, lossy_teeth))
    return render(request, "charts/codes.html", {"owner": owner, "records": records, "notation": notation})


@require_safe
def search_by_chart(request: Request, uuid: UUID) -> HttpResponse:
    case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
    narrowed = "narrowed" in request.GET
    result = reads.run_chart_search(request.user, case, narrowed=narrowed)
    return render(request, "charts/search.html", {"case": case, "result": result, "narrowed": narrowed})


def _process_editor(request: Request, chart: Chart, *, editable: bool) -> HttpResponse:
    """Apply the posted `action`, if any, and render the editor. A successful save redirects instead."""
    findings: Findings = chart.findings
    mouth = chart.record.mouth
    antemortem = isinstance(chart.owner, Subject)
    stored_values = {"version": chart.version, "charted_on": chart.charted_on, "source": chart.source}
    form = ChartForm(get_post_data(request), initial=stored_values)
    mouth_form = MouthForm(get_post_data(request), mouth, antemortem=antemortem)
    is_valid = all([form.is_valid(), mouth_form.is_valid()])
    if form.is_bound:
        findings = form.cleaned_data.get("teeth", findings)
        mouth = mouth_form.build_mouth()
    has_conflict = False
    if is_valid:
        action = request.POST.get("action", "save")
        try:
            if action == "save":
                return _save_chart(request, chart, form, mouth)
            findings = _apply_editor_action(request, action, chart, form)
        except (ChartError, ServiceError) as error:
            form.add_error(None, str(error))
            has_conflict = isinstance(error, ConflictError)
    context = {
        **_build_editor_context(chart, findings, mouth, editable=editable),
        "form": form,
        "mouth_form": mouth_form,
        "field_errors": [error for field in (*form, *mouth_form) for error in field.errors],
        "has_unsaved_changes": form.is_bound,
        "has_conflict": has_conflict,
        "next_url": get_next_url(request, chart.owner.get_absolute_url()),
    }
    status = HTTPStatus.CONFLICT if has_conflict else HTTPStatus.OK
    return render(request, "charts/editor.html", context, status=status)


def _build_editor_context(chart: Chart, findings: Findings, mouth: Mouth, *, editable: bool) -> dict[str, Any]:
    """Return the part of the context of charts/editor.html that does not depend on its forms."""
    antemortem = isinstance(chart.owner, Subject)
    notation = get_active_notation()
    return {
        "chart": chart,
        "owner": chart.owner,
        "teeth": json.dumps(serialize_findings(findings)),
        "tooth_notes": json.dumps(mouth.tooth_notes),
        "unconfirmed_count": sum(not finding.confirmed for finding in findings.values()),
        "odontogram": build_odontogram(findings, notation, mouth=mouth, antemortem=antemortem, editable=editable),
        "detail_facts": list_detail_facts(findings, mouth, notation, antemortem=antemortem),
        "is_child": _is_child(chart),
        "notations": list(Notation),
        "key_bindings": build_key_bindings(antemortem=antemortem),
        "max_note_length": MAX_TOOTH_NOTE_LENGTH,
        "max_make_length": MAX_MAKE_LENGTH,
        "radiographs": charts.list_dental_radiographs(chart.owner),
        "documents": documents.list_documents(chart.owner),
    }


def _is_child(chart: Chart) -> bool:
    """Return whether the person is known to have been young enough for primary teeth at the date of `chart`."""
    owner = chart.owner
    if isinstance(owner, Case):
        known_ages = [age for age in (owner.age_min, owner.age_max) if age is not None]
        return bool(known_ages) and min(known_ages) <= MAX_PRIMARY_DENTITION_AGE_YEARS
    chart_date = chart.charted_on or owner.last_seen or timezone.localdate()
    return owner.birth_date is not None and chart_date.year - owner.birth_date.year <= MAX_PRIMARY_DENTITION_AGE_YEARS


def _save_chart(request: Request, chart: Chart, form: ChartForm, mouth: Mouth) -> HttpResponse:
    metadata = {name: form.cleaned_data[name] for name in ("version", "charted_on", "source")}
    notation = get_active_notation()
    findings = form.merge_unparsed_codes(antemortem=isinstance(chart.owner, Subject), notation=notation)
    charts.save_chart(chart, findings, by=request.user, mouth=mouth, **metadata)
    messages.success(request, "The chart is saved.")
    return redirect(get_next_url(request, chart.owner.get_absolute_url()))


def _apply_editor_action(request: Request, action: str, chart: Chart, form: ChartForm) -> Findings:
    """Return the findings after `action`: "propose", "confirm", "read" or a Notation value. The chart is not saved."""
    findings: Findings = form.cleaned_data["teeth"]
    if action == "propose":
        findings, radiographs = charts.propose_chart(chart.owner, findings, form.cleaned_data["charted_on"])
        unconfirmed_names = [str(radiograph) for radiograph in radiographs if not radiograph.side_confirmed]
        if unconfirmed_names:
            name_list = ", ".join(unconfirmed_names[:MAX_RADIOGRAPHS_IN_WARNING])
            messages.warning(request, f"Left and right are not confirmed on {name_list}: check them.")
    elif action == "confirm":
        findings = {tooth: replace(finding, confirmed=True) for tooth, finding in findings.items()}
    elif action == "read":
        parsed_findings = form.parse_codes(antemortem=isinstance(chart.owner, Subject))
        messages.info(request, f"The codes give findings for {len(parsed_findings)} teeth. Check them, then save.")
        findings = {**findings, **parsed_findings}
        form.clear_codes()
    elif action in list(Notation):
        preferences.set_notation(request.user, Notation(action))
    return findings
