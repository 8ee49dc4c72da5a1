"""The office's settings, and the user's qualifications."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from matching.forms.base import validate_form
from matching.forms.office import OfficeForm, QualificationsForm
from matching.services.core import preferences
from matching.services.records import office
from matching.views.editing import process_form
from matching.views.http import Request, get_post_data


def edit_office(request: Request) -> HttpResponse:
    office.require_office_administrator(request.user)
    form = OfficeForm(get_post_data(request), instance=office.get_office())

    def save_settings() -> None:
        office.edit_office(by=request.user, **form.get_changes())
        messages.success(request, "The office's settings are saved. They apply to reports signed from now on.")

    return process_form(request, form, save_settings, title="Office settings", return_url=reverse("worklist"))


@require_POST
def set_qualifications(request: Request) -> HttpResponse:
    data = validate_form(QualificationsForm(request.POST))
    preferences.set_qualifications(request.user, data["qualifications"])
    messages.success(request, "Your qualifications are saved.")
    return redirect("account")
