"""Rotating, flipping and inverting a radiograph, and confirming its side."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from matching.models import Match, Radiograph, Role
from matching.services.analysis import reorientation
from matching.services.core import access, blinding
from matching.services.core.errors import ServiceError
from matching.views.http import Request, get_posted_version
from matching.views.radiographs import trigger_panel_refresh


@require_POST
def change_orientation(request: Request, uuid: UUID) -> HttpResponse:
    """Apply the posted `move`: a key of ORIENTATION_CHANGES, "upright", "confirm" or "unconfirm"."""
    user = request.user
    radiograph = access.get_authorized_object(user, Radiograph, uuid, Role.EXAMINER)
    version = get_posted_version(request)
    action = request.POST.get("move", "")
    if action in reorientation.ORIENTATION_CHANGES:
        change = reorientation.ORIENTATION_CHANGES[action]
        reorientation.change_orientation(radiograph, change, by=user, version=version)
    elif action == "upright":
        reorientation.orient_upright(radiograph, by=user, version=version)
    elif action in {"confirm", "unconfirm"}:
        reorientation.confirm_side(radiograph, action == "confirm", by=user, version=version)
    else:
        raise ServiceError("Say how the radiograph should be moved.")
    return trigger_panel_refresh(request, radiograph.owner)


@require_POST
def apply_matched_orientation(request: Request, uuid: UUID) -> HttpResponse:
    """Give the PM radiograph of a match the orientation in which it matched."""
    match = access.get_authorized_object(request.user, Match, uuid, Role.EXAMINER)
    blinding.require_unblinded(request.user, match.case)
    reorientation.apply_matched_orientation(match, by=request.user, version=get_posted_version(request))
    return render(request, "intake/orientation_fix.html", {"match": match, "is_applied": True})
