"""The page that opens a one-to-one comparison from a name and two sets of files."""

from dataclasses import dataclass
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render

from matching.forms.presumed_identity import ANOTHER_PERSON, FilesForm, PersonForm, RemainsForm
from matching.models import Case, Role, Subject
from matching.services.comparison import presumed_identity
from matching.services.core import access, blinding
from matching.services.core.errors import ServiceError
from matching.services.records import subjects
from matching.views.http import Request, get_post_data

MAX_FILE_WARNINGS = 10


@dataclass(frozen=True)
class PageForms:
    files: FilesForm
    person: PersonForm
    remains: RemainsForm | None  # None for an existing case

    def is_valid(self) -> bool:
        return all(form.is_valid() for form in (self.files, self.person, self.remains) if form is not None)


def confirm_identity(request: Request, uuid: UUID | None = None) -> HttpResponse:
    """Create a subject and a case, or use the case with `uuid`; store their files; and open their comparison."""
    incidents = access.get_incidents(request.user, Role.EXAMINER)
    case = None
    if uuid:
        case = access.get_authorized_object(request.user, Case, uuid, Role.EXAMINER)
        blinding.require_unblinded(request.user, case)
        incidents = incidents.filter(pk=case.incident_id)
    if not incidents:
        raise PermissionDenied("This needs the role of examiner in an incident.")
    data = get_post_data(request)
    files_form = FilesForm(data, request.FILES or None, incidents=incidents)
    forms = PageForms(files_form, PersonForm(data), None if case else RemainsForm(data))
    namesakes = []
    if forms.is_valid():
        incident = forms.person.instance.incident = files_form.cleaned_data["incident"]
        namesakes = presumed_identity.list_namesakes(forms.person.instance)
        try:
            subject = _choose_subject(request, forms, namesakes)
            return _open_comparison(request, forms, case or Case(incident=incident), subject)
        except (ServiceError, PermissionDenied) as error:
            files_form.add_error(None, str(error))
    context = {
        "case": case,
        "forms": forms,
        "namesakes": namesakes,
        "another_person": ANOTHER_PERSON,
        "may_add_subjects": subjects.filter_editable_incidents(request.user, incidents).exists(),
    }
    return render(request, "comparisons/confirm.html", context)


def _choose_subject(request: Request, forms: PageForms, namesakes: list[Subject]) -> Subject:
    """Return the namesake that the user picked, or the unsaved subject. Raise ServiceError if they have yet to say."""
    values = forms.files.cleaned_data
    if not namesakes or values["namesake"] == ANOTHER_PERSON:
        return forms.person.instance
    for namesake in namesakes:
        if str(namesake.uuid) == values["namesake"]:
            if values["am_files"]:
                access.require_role(request.user, namesake, Role.EXAMINER)
            return namesake
    raise ServiceError("Someone of this name is already on file. Say whether it is the same person.")


def _open_comparison(request: Request, forms: PageForms, case: Case, subject: Subject) -> HttpResponse:
    person = forms.person.cleaned_data
    case_fields = forms.remains.cleaned_data if forms.remains else {}
    comparison = presumed_identity.open_comparison(
        case, subject, by=request.user, case_fields=case_fields, subject_fields=person
    )
    pm_files = forms.files.get_entries("pm_files")
    am_files = forms.files.get_entries("am_files")
    results = presumed_identity.add_files(comparison, pm_files, am_files, by=request.user, supplier=person["source"])
    problems = [result for result in results if result.outcome.needs_attention]
    for result in problems[:MAX_FILE_WARNINGS]:
        messages.warning(request, f"{result.name} is not in this comparison ({result.outcome}). {result.note}")
    if len(problems) > MAX_FILE_WARNINGS:
        messages.warning(request, f"{len(problems)} files in all need attention. See the case and the AM record.")
    return redirect(comparison)
