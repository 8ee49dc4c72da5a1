"""The editor of a subject's treatment history."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from matching.engine.charts.history import DentalRecord, HistoryEntry, compute_latest_findings, iter_contradictions
from matching.engine.charts.history_text import format_history
from matching.forms.history import HistoryForm
from matching.models import Chart, Role, Subject
from matching.presenters.notation import get_active_notation
from matching.presenters.odontogram import build_odontogram
from matching.reports.chart_entries import list_history_facts
from matching.services.audit import documents
from matching.services.core import access
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import charts
from matching.views.http import Request, get_next_url, get_post_data


def create_history(request: Request, uuid: UUID) -> HttpResponse:
    subject = access.get_authorized_object(request.user, Subject, uuid, Role.EXAMINER)
    return process_history_editor(request, charts.build_blank_chart(subject), editable=True)


def process_history_editor(request: Request, chart: Chart, *, editable: bool) -> HttpResponse:
    """Render the editor, or save it and redirect. An htmx request gets only the preview, and saves nothing."""
    assert chart.subject is not None  # only a subject has a history
    notation = get_active_notation()
    history = chart.record.history
    initial = {
        "version": chart.version,
        "source": chart.source,
        "lines": format_history(history, notation),
        "notation": notation if history else "",  # a new history is in the dentist's notation, which may differ
    }
    form = HistoryForm(get_post_data(request), initial=initial, birth_date=chart.subject.birth_date)
    next_url = get_next_url(request, chart.subject.get_absolute_url())
    status = HTTPStatus.OK
    if form.is_valid() and not request.htmx:
        values = {name: form.cleaned_data[name] for name in ("history", "version", "source")}
        try:
            charts.save_history(chart, by=request.user, **values)
        except ServiceError as error:
            form.add_error(None, str(error))
            status = HTTPStatus.CONFLICT if isinstance(error, ConflictError) else HTTPStatus.OK
        else:
            messages.success(request, "The treatment history is saved.")
            return redirect(next_url)
    if form.is_bound:
        history = form.cleaned_data.get("history", [])
    context = {
        "chart": chart,
        "owner": chart.subject,
        "form": form,
        "editable": editable,
        "next_url": next_url,
        "documents": documents.list_documents(chart.subject),
    }
    template_name = "charts/history_preview.html" if request.htmx else "charts/history.html"
    return render(request, template_name, context | _build_preview_context(history), status=status)


def _build_preview_context(history: Sequence[HistoryEntry]) -> dict[str, Any]:
    notation = get_active_notation()
    records = [DentalRecord(history=history)]
    return {
        "odontogram": build_odontogram(compute_latest_findings(records), notation, antemortem=True),
        "history_facts": list_history_facts(records, notation),
        "contradictions": list(iter_contradictions(history)),
    }
