"""The editor that splits one page of a scanned sheet into films."""

from base64 import b64encode
from http import HTTPStatus
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from matching.forms.intake import SheetSplitForm
from matching.models import Exhibit, Role
from matching.services.audit import reads
from matching.services.core import access
from matching.services.core.errors import ConfirmationRequiredError, ServiceError
from matching.services.intake import sheet_splitting
from matching.views.http import Request, get_post_data, get_required_role


@require_http_methods(["GET", "POST"])
def split_sheet(request: Request, uuid: UUID, page: int) -> HttpResponse:
    """Show or save the film outlines on `page` (1-based) of an exhibit.

    If saving would discard an examiner's work, list the losses, which must be posted back as `accepted_losses`.
    """
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid, get_required_role(request))
    sheet = sheet_splitting.open_sheet(exhibit, page - 1)
    stored_values = {"version": exhibit.version, "films": list(sheet.get_films())}
    form = SheetSplitForm(get_post_data(request), initial=stored_values)
    losses = []
    if form.is_valid():
        try:
            sheet_splitting.split_sheet(
                sheet,
                form.cleaned_data["films"],
                by=request.user,
                version=form.cleaned_data["version"],
                accepted_losses=request.POST.getlist("accepted_losses"),
            )
        except ConfirmationRequiredError as confirmation:
            losses = confirmation.losses
        except ServiceError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"The films on {exhibit} were saved.")
            return redirect(request.path if sheet.page_count > 1 else exhibit.owner.get_absolute_url())
    context = {
        "sheet": sheet,
        "exhibit": exhibit,
        "page": page,
        "form": form,
        "losses": losses,
        # Inline, because a second request would decode the original again.
        "jpeg_base64": b64encode(reads.view_sheet(request.user, sheet)).decode(),
        "can_edit": access.has_role(request.user, exhibit, Role.EXAMINER),
    }
    status = HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK
    return render(request, "intake/sheet.html", context, status=status)
