"""The light box for a PM and an AM radiograph, with manual alignment and points of concordance."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from matching.engine.types import warp
from matching.engine.types.enums import Modality
from matching.forms.base import validate_form
from matching.forms.lightbox import PointNoteForm, PointPairsForm
from matching.models import Case, Comparison, ConcordancePoint, HandAlignment, Radiograph, Role, Subject
from matching.reports.overlay import OverlayImage, Side, render_layers_svg
from matching.services.audit import reads
from matching.services.comparison import alignments, auxiliary_views, image_annotations
from matching.services.comparison.image_annotations import RadiographPair
from matching.services.core import access
from matching.services.core.errors import ConflictError
from matching.services.intake import crops
from matching.services.records.image_order import sort_images
from matching.views.http import Request, redirect_page


@require_safe
def show_light_box(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Show the radiographs in the `pm` and `am` parameters. The best-matching one replaces a missing parameter."""
    case, subject = _load_owners(request, case_uuid, subject_uuid)
    if subject.merged_into:
        url = reverse("light-box", args=[case.uuid, subject.merged_into.uuid], query=request.GET)
        return redirect_page(request, url)
    pm_radiographs, am_radiographs = _list_radiographs(request, case, subject)
    context: dict[str, Any] = {
        "case": case,
        "subject": subject,
        "pm_radiographs": pm_radiographs,
        "am_radiographs": am_radiographs,
    }
    if not (pm_radiographs and am_radiographs):
        return render(request, "lightbox/waiting.html", context)

    pm_options = _resolve_link(request, "pm", case, pm_radiographs)
    am_options = _resolve_link(request, "am", subject, am_radiographs)
    selection: alignments.PairSelection | None
    if len(pm_options) == len(am_options) == 1:
        selection = (pm_options[0], am_options[0])
    else:
        selection = alignments.get_aligned_pair(case, subject, pm_options, am_options, request.user)
    if request.htmx:  # the waiting page requests the slow selection, so that the first response is not delayed
        selection = selection or alignments.compute_best_pair(pm_options, am_options)
        return redirect_page(request, _build_pair_url("light-box", RadiographPair(case, subject, *selection)))
    if selection is None:
        return render(request, "lightbox/waiting.html", context)

    # Use the listed instances, whose `exhibit` and `analysis` are already loaded.
    pm_index = pm_radiographs.index(selection[0])
    am_index = am_radiographs.index(selection[1])
    pair = RadiographPair(case, subject, pm_radiographs[pm_index], am_radiographs[am_index])
    context |= {
        **_build_points_context(request, pair),
        "alignment_url": _build_pair_url("light-box-alignment", pair),
        "is_angiogram": pair.am.analysis is not None and pair.am.analysis.modality == Modality.ANGIOGRAPHY,
        "next_pm": pm_radiographs[(pm_index + 1) % len(pm_radiographs)],
        "previous_pm": pm_radiographs[pm_index - 1],
    }
    return render(request, "lightbox/light_box.html", context)


@require_http_methods(["GET", "POST", "DELETE"])
def handle_alignment(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Return the pair's alignment as JSON, after saving (POST) or deleting (DELETE) the user's manual alignment."""
    user = request.user
    pair = _load_pair(request, case_uuid, subject_uuid)
    if request.method == "POST":
        data = _validate_point_pairs(request, pair)
        pm_points = data["pairs"][:, :2]
        am_points = data["pairs"][:, 2:]
        frames = (data["pm_frame"], data["am_frame"])
        image_annotations.save_manual_alignment(
            pair, pm_points, am_points, frames, mirrored=data["mirrored"], negative=data["negative"], by=user
        )
    elif request.method == "DELETE":
        markings = image_annotations.list_visible_markings(HandAlignment, pair.case, pair.subject, user)
        for marking in markings.filter(pm=pair.pm, am=pair.am, author=user):
            image_annotations.delete_marking(marking, by=user)

    alignment = alignments.get_alignment(pair, user)
    return JsonResponse(
        {
            "transform": alignment.transform.tolist(),
            "unwarped_transform": warp.remove_stretch(alignment.transform, pair.pm.size).tolist(),
            "stretch": warp.compute_stretch(alignment.transform),
            "account": alignment.explanation,
            "frames": alignment.frames,
            "negative": alignment.negative,
            "regions": render_layers_svg(OverlayImage("", pair.am.size), Side.AM, alignment.regions),
            "own": alignment.hand_alignment is not None and alignment.hand_alignment.author_id == user.pk,
        }
    )


@require_POST
def add_point(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Add a point of concordance at the first posted pair of coordinates, and render its list item."""
    pair = _load_pair(request, case_uuid, subject_uuid)
    data = _validate_point_pairs(request, pair)
    coordinates = data["pairs"][0]
    frames = (data["pm_frame"], data["am_frame"])
    point = image_annotations.add_point(pair, coordinates[:2], coordinates[2:], frames, by=request.user)
    pm_position, am_position = image_annotations.get_point_coordinates(point)
    context = {"pair": pair, "point": point, "pm_position": pm_position, "am_position": am_position, "can_mark": True}
    return render(request, "lightbox/point.html", context)


@require_http_methods(["POST", "DELETE"])
def update_point(request: Request, uuid: UUID) -> HttpResponse:
    """Set the note of a point of concordance (POST), or delete the point (DELETE)."""
    point = access.get_authorized_object(request.user, ConcordancePoint, uuid, Role.EXAMINER)
    if request.method == "DELETE":
        image_annotations.delete_marking(point, by=request.user)
        return HttpResponse()
    data = validate_form(PointNoteForm(request.POST))
    image_annotations.set_point_note(point, data["note"], by=request.user, version=data["version"])
    return render(request, "lightbox/point_version.html", {"point": point, "is_saved": True})


def _load_owners(request: Request, case_uuid: UUID, subject_uuid: UUID) -> tuple[Case, Subject]:
    role = Role.VIEWER if request.method in ("GET", "HEAD") else Role.EXAMINER
    case = access.get_authorized_object(request.user, Case.objects.select_related("incident"), case_uuid, role)
    subject = access.get_authorized_object(request.user, Subject.objects.select_related("incident"), subject_uuid)
    return case, subject


def _list_radiographs(request: Request, case: Case, subject: Subject) -> tuple[list[Radiograph], list[Radiograph]]:
    """Return the PM and the AM images, each followed by the auxiliary views of a CT that this pair cites."""
    images = Radiograph.objects.active_images().select_related("exhibit", "analysis")
    pm_images = sort_images(images.filter_by_owner(case))
    am_images = sort_images(images.filter_by_owner(subject))
    for view in auxiliary_views.list_views(case, subject, request.user):
        (pm_images if view.exhibit.case_id else am_images).append(view)
    return pm_images, am_images


def _select_radiograph(request: Request, side: str, radiographs: Sequence[Radiograph]) -> Radiograph:
    """Return the radiograph whose UUID is in the `side` parameter, or the first one if that parameter is absent."""
    requested_uuid = request.GET.get(side)
    for radiograph in radiographs:
        if requested_uuid in (None, str(radiograph.uuid)):
            return radiograph
    raise Http404


def _resolve_link(request: Request, side: str, owner: Case | Subject, active: list[Radiograph]) -> list[Radiograph]:
    """Return the `active` radiographs that the `side` parameter refers to, following a later crop or merge."""
    if side not in request.GET:
        return active
    linked = access.get_authorized_object(request.user, Radiograph.objects.select_related("exhibit"), request.GET[side])
    if linked in active:
        return [linked]
    if owner not in (linked.owner, getattr(linked.owner, "merged_into", None)):
        raise Http404
    if replacements := crops.find_overlapping(linked, active):
        return replacements
    messages.warning(request, f"{linked} has been withdrawn, so another radiograph is shown.")
    return active


def _load_pair(request: Request, case_uuid: UUID, subject_uuid: UUID) -> RadiographPair:
    case, subject = _load_owners(request, case_uuid, subject_uuid)
    pm_radiographs, am_radiographs = _list_radiographs(request, case, subject)
    pm_radiograph = _select_radiograph(request, "pm", pm_radiographs)
    am_radiograph = _select_radiograph(request, "am", am_radiographs)
    return RadiographPair(case, subject, pm_radiograph, am_radiograph)


def _build_pair_url(route_name: str, pair: RadiographPair) -> str:
    query = {"pm": str(pair.pm.uuid), "am": str(pair.am.uuid)}
    return reverse(route_name, args=[pair.case.uuid, pair.subject.uuid], query=query)


def _validate_point_pairs(request: Request, pair: RadiographPair) -> dict[str, Any]:
    """Return the cleaned PointPairsForm data, in which `pairs` has shape (n, 4): PM x, PM y, AM x, AM y.

    Raise ConflictError if either radiograph has changed since the page was rendered.
    """
    data = validate_form(PointPairsForm(request.POST))
    if (data["pm_version"], data["am_version"]) != (pair.pm.version, pair.am.version):
        raise ConflictError("One of these radiographs has been turned or edited since you opened it. Reload the page.")
    return data


def _build_points_context(request: Request, pair: RadiographPair) -> dict[str, Any]:
    points = reads.view_concordance_points(request.user, pair)
    comparison = Comparison.objects.filter(case=pair.case, subject=pair.subject).first()
    is_editable = comparison is None or comparison.is_editable_by(request.user)
    return {
        "pair": pair,
        "points": [(point, *image_annotations.get_point_coordinates(point)) for point in points],
        "points_url": _build_pair_url("light-box-points", pair),
        "can_mark": is_editable and access.has_role(request.user, pair.case, Role.EXAMINER),
    }
