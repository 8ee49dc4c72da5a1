"""The request cycle shared by the create and edit forms."""

from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from matching.forms.base import VersionedForm
from matching.services.core.errors import ConflictError, ServiceError
from matching.views.http import Request


def process_form(
    request: Request,
    form: VersionedForm[Any],
    save: Callable[[], Any],
    *,
    title: str,
    return_url: str,
    submit_label: str = "Save",
) -> HttpResponse:
    """Call `save` if `form` is valid, and redirect to the record that it returns, or else to `return_url`.

    If validation or `save` fails, render the form with its errors and the submitted values.
    """
    if form.is_valid():
        try:
            return redirect(save() or return_url)
        except ConflictError:
            form.add_conflict_errors()
        except ServiceError as error:
            form.add_error(None, str(error))
    context = {"form": form, "title": title, "return_url": return_url, "submit_label": submit_label}
    return render(request, "form_page.html", context)
