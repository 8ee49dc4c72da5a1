"""The list of AM subjects, the subject page, and the form for a subject's details."""

from uuid import UUID

from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from matching.forms.subjects import SubjectDetailsForm
from matching.models import Incident, Radiograph, Role, Subject
from matching.services.audit import reads
from matching.services.core import access, blinding
from matching.services.records import identified_subjects, subject_lookup
from matching.services.records.subjects import can_edit_subjects, edit_details, require_subject_editor
from matching.views.editing import process_form
from matching.views.http import Request, get_post_data, paginate
from matching.views.radiographs import build_radiographs_context


def list_subjects(request: Request) -> HttpResponse:
    """List the visible subjects, filtered by the parameters `q` (name or reference) and `incident` (UUID)."""
    subjects = subject_lookup.filter_by_name(access.get_subjects(request.user).active(), request.GET.get("q", ""))
    incident = None
    if "incident" in request.GET:
        incident = access.get_authorized_object(request.user, Incident, request.GET["incident"])
        subjects = subjects.filter(incident=incident)
    page = paginate(request, subjects.order_by("reference", "pk").select_related("incident").prefetch_related("merged"))
    radiographs = Radiograph.objects.active().filter(exhibit__subject__in=list(page)).order_by()
    radiograph_counts = dict(radiographs.values_list("exhibit__subject").annotate(Count("pk")))
    user_incidents = set(access.get_incidents(request.user))
    identifying_cases = identified_subjects.find_identifying_cases(request.user, [subject.pk for subject in page])
    rows = [
        (
            subject,
            radiograph_counts.get(subject.pk, 0),
            subject.incident in user_incidents,
            identifying_cases.get(subject.pk),
        )
        for subject in page
    ]
    template_name = "subjects/rows.html" if request.htmx.target == "subjects" else "subjects/index.html"
    return render(request, template_name, {"page": page, "rows": rows, "incident": incident})


def show_subject(request: Request, uuid: UUID) -> HttpResponse:
    subject = reads.view_record(request.user, Subject.objects.select_related("incident", "merged_into"), uuid)
    role = access.get_role(request.user, subject.incident)
    context = {
        "subject": subject,
        "identifying_cases": identified_subjects.find_identifying_cases(request.user, [subject.pk]).get(subject.pk),
        "is_member": role is not None,
        "is_administrator": role == Role.ADMINISTRATOR,
        "can_edit_details": can_edit_subjects(request.user, subject.incident),
        "are_notes_withheld": blinding.are_notes_withheld(request.user, subject),
        **build_radiographs_context(request, subject),
    }
    return render(request, "subjects/detail.html", context)


def edit_subject(request: Request, uuid: UUID) -> HttpResponse:
    subject = reads.view_record(request.user, Subject, uuid, Role.EXAMINER)
    require_subject_editor(request.user, subject.incident)
    title = f"Edit {subject}"
    form = SubjectDetailsForm(get_post_data(request), instance=subject)
    return process_form(
        request,
        form,
        lambda: edit_details(subject, by=request.user, **form.get_changes()),
        title=title,
        return_url=subject.get_absolute_url(),
    )
