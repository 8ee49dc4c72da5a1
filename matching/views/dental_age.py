"""The page on which an examiner stages a child's teeth."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from matching.forms.dental_age import DentalAgeForm
from matching.models import Case, Role
from matching.services.audit import reads
from matching.services.core.errors import ServiceError
from matching.services.records import charts, dental_ages
from matching.views.http import Request, get_post_data


def edit_dental_age(request: Request, uuid: UUID) -> HttpResponse:
    case = reads.view_record(request.user, Case, uuid, Role.EXAMINER)
    form = DentalAgeForm(get_post_data(request), case)
    if form.is_valid():
        options = {name: form.cleaned_data[name] for name in ("sex", "version", "sets_age_range")}
        try:
            dental_ages.save_stages(case, form.get_stages(), by=request.user, **options)
        except ServiceError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The stages are saved.")
            return redirect("dental-age", case.uuid)
    context = {
        "case": case,
        "form": form,
        "description": dental_ages.describe_dental_age(case),
        "radiographs": charts.list_dental_radiographs(case),
    }
    return render(request, "charts/dental_age.html", context)
