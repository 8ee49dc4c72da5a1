"""The viewer of a CT scan, in which examiners also move its dental arch."""

import json
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from matching.forms.scans import ArchForm
from matching.models import CtScan, Radiograph, Role
from matching.services.analysis import scan_processing
from matching.services.audit import reads
from matching.services.core import access
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.storage import voxel_data
from matching.views.http import Request, compute_state_token, get_post_data, get_required_role, render_if_changed
from matching.views.radiographs import trigger_panel_refresh

GEOMETRY_HEADER = "Dentweb-Geometry"
CONFLICT_MESSAGE = (
    "Not saved: someone else moved this arch while you were working on it. Theirs is the dashed line. "
    "Save again to replace it with yours."
)


@require_http_methods(["GET", "HEAD", "POST"])
def show_scan(request: Request, uuid: UUID) -> HttpResponse:
    """Render the viewer, or save a moved arch. A refused arch is shown again, so that it is not lost."""
    scan = _load_scan(request, uuid, get_required_role(request))
    form = ArchForm(get_post_data(request))
    errors: list[str] = []
    if form.is_valid():
        values = form.cleaned_data
        try:
            scan_processing.move_arch(
                scan,
                values["arches"],
                by=request.user,
                version=values["version"],
                discard_corrections=values["discard_corrections"],
            )
        except ConflictError:
            scan.refresh_from_db()
            errors.append(CONFLICT_MESSAGE)
        except ServiceError as error:
            scan.version = values["version"]  # so that a conflict is still detected when the form is sent again
            errors.append(str(error))
        else:
            messages.success(request, "The arch is saved. The derived radiographs are being projected again.")
            return redirect(scan)
    errors += [str(message) for field_errors in form.errors.values() for message in field_errors]
    context = {
        **_build_views_context(request, scan),
        "errors": errors,
        "viewer_data": {"jawModel": scan.jaw_model, "draft": form.cleaned_data["arches"] if form.is_valid() else None},
        "corrected_view_count": scan_processing.count_corrected_views(scan),
    }
    return render(request, "scans/viewer.html", context)


@require_safe
def poll_progress(request: Request, uuid: UUID) -> HttpResponse:
    """Render the progress of a scan's job, or refresh its owner's panels if the job has ended."""
    scan = access.get_authorized_object(request.user, CtScan, uuid)
    if not scan.is_pending:
        return trigger_panel_refresh(request, scan.owner)
    return render(request, "parts/job.html", {"job": scan.job})


@require_safe
def poll_views(request: Request, uuid: UUID) -> HttpResponse:
    """Render the derived radiographs of a scan, if they have changed."""
    context = _build_views_context(request, access.get_authorized_object(request.user, CtScan, uuid))
    return render_if_changed(request, "scans/derived_radiographs.html", context, context["state_token"])


@require_safe
def serve_voxels(request: Request, uuid: UUID) -> HttpResponse:
    """Serve little-endian int16 voxels. GEOMETRY_HEADER has their column, row and slice counts and their transform."""
    scan = _load_scan(request, uuid)
    if not scan.voxels:
        raise Http404
    volume = voxel_data.load_display_volume(scan)
    geometry = json.dumps({"counts": volume.voxels.shape[::-1], "toPatient": volume.to_patient.tolist()})
    content = volume.voxels.astype("<i2", copy=False).tobytes()
    return HttpResponse(content, "application/octet-stream", headers={GEOMETRY_HEADER: geometry})


def _load_scan(request: Request, uuid: UUID, role: Role = Role.VIEWER) -> CtScan:
    return reads.view_record(request.user, CtScan.objects.select_related("exhibit", "job"), uuid, role)


def _build_views_context(request: Request, scan: CtScan) -> dict[str, Any]:
    radiographs = list(Radiograph.objects.active().filter(exhibit=scan.exhibit).select_related("exhibit", "analysis"))
    searched_scan = scan_processing.find_searched_series(scan)
    job_state = (scan.job.state, scan.job.stage) if scan.job else None
    return {
        "scan": scan,
        "radiographs": radiographs,
        "thinner_scan": searched_scan if searched_scan != scan else None,
        "state_token": compute_state_token([job_state, [radiograph.pk for radiograph in radiographs]]),
        "can_edit": access.has_role(request.user, scan, Role.EXAMINER),
    }
