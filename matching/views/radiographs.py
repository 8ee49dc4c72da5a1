"""The radiograph panel of a case or a subject, which polls for analysis results, and the edit form."""

from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from matching.forms.intake import RadiographForm
from matching.models import Case, Radiograph, Role, Subject
from matching.presenters.mount import build_mount
from matching.services.core import access
from matching.services.intake import photograph_conversion
from matching.services.records import radiograph_details
from matching.services.records.image_order import sort_images
from matching.views.editing import process_form
from matching.views.http import (
    Request,
    compute_state_token,
    get_post_data,
    get_posted_version,
    redirect_page,
    render_if_changed,
)


def build_radiographs_context(request: Request, owner: Case | Subject) -> dict[str, Any]:
    """Return the context of parts/radiographs.html, in a constant number of queries."""
    owner_field = "case" if isinstance(owner, Case) else "subject"
    active_images = Radiograph.objects.active_images().filter_by_owner(owner)
    images = sort_images(active_images.select_related("exhibit", "analysis", "job"))
    for radiograph in images:  # populate the relation caches, to avoid queries for each card
        setattr(radiograph.exhibit, owner_field, owner)
        if radiograph.analysis:
            radiograph.analysis.radiograph = radiograph
    state = [(image.pk, image.version, image.analysis_id, image.state) for image in images]
    radiographs = [image for image in images if not image.is_photograph]
    return {
        "owner": owner,
        "radiographs": radiographs,
        "has_dental": not all(radiograph.is_angiogram for radiograph in radiographs),
        "mount": build_mount(radiographs),
        "photographs": [image for image in images if image.is_photograph],
        "pending_count": sum(radiograph.state == Radiograph.State.PENDING for radiograph in radiographs),
        "radiographs_url": reverse(f"{owner_field}-radiographs", args=[owner.uuid]),
        "radiographs_token": compute_state_token(state),
        "can_edit": access.has_role(request.user, owner, Role.EXAMINER),
    }


def poll_radiographs(request: Request, uuid: UUID, model: type[Any]) -> HttpResponse:
    owner = access.get_authorized_object(request.user, model, uuid)
    context = build_radiographs_context(request, owner)
    return render_if_changed(request, "parts/radiographs.html", context, context["radiographs_token"])


def edit_radiograph(request: Request, uuid: UUID) -> HttpResponse:
    radiograph = access.get_authorized_object(request.user, Radiograph, uuid, Role.EXAMINER)
    title = f"Edit {radiograph.title}"  # before validation changes the caption
    form = RadiographForm(get_post_data(request), instance=radiograph)
    return process_form(
        request,
        form,
        lambda: radiograph_details.edit_details(radiograph, by=request.user, **form.get_changes()),
        title=title,
        return_url=radiograph.owner.get_absolute_url(),
    )


@require_POST
def convert_to_photograph(request: Request, uuid: UUID) -> HttpResponse:
    radiograph = access.get_authorized_object(request.user, Radiograph, uuid, Role.EXAMINER)
    photograph_conversion.convert_to_photograph(radiograph, by=request.user, version=get_posted_version(request))
    return redirect_page(request, radiograph.owner.get_absolute_url())


def trigger_panel_refresh(request: Request, owner: Subject | Case) -> HttpResponse:
    """Return a response that reloads the radiograph and exhibit panels of `owner`."""
    if not request.htmx:
        return redirect(owner)
    # The target is the body, because a concurrent refresh may have removed the requesting form from the page.
    return trigger_client_event(HttpResponse(status=HTTPStatus.NO_CONTENT), "radiographs-changed", {"target": "body"})
