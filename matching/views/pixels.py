"""The views that serve a radiograph's pixels. Every request is authorized and logged as a view."""

from http import HTTPStatus
from typing import NamedTuple
from uuid import UUID

from django.http import Http404, HttpResponse
from django.views.decorators.http import require_POST, require_safe

from matching.engine.types.orientation import Orientation
from matching.models import Case, Radiograph
from matching.presenters.image_urls import ORIENTATION_BY_CODE, ORIENTATION_PARAMETER
from matching.services.audit import exports, reads
from matching.services.core import access
from matching.services.storage import renditions
from matching.views.http import Request


class _ImageRequest(NamedTuple):
    radiograph: Radiograph
    orientation: Orientation
    frame: int


@require_safe
def serve_thumbnail(request: Request, uuid: UUID, outlined: bool = False) -> HttpResponse:
    image = _authorize_image_request(request, uuid)
    return HttpResponse(renditions.render_thumbnail(image.radiograph, outlined=outlined), "image/jpeg")


@require_safe
def serve_display_image(request: Request, uuid: UUID) -> HttpResponse:
    image = _authorize_image_request(request, uuid)
    return HttpResponse(renditions.render_display_image(image.radiograph, image.orientation, image.frame), "image/jpeg")


@require_safe
def serve_samples(request: Request, uuid: UUID) -> HttpResponse:
    """Serve the pixels that the light box windows: all frames as 16-bit samples, or a photograph as a JPEG."""
    image = _authorize_image_request(request, uuid, is_full_resolution=True)
    if image.radiograph.is_photograph:
        return HttpResponse(renditions.render_display_image(image.radiograph, image.orientation, 0), "image/jpeg")
    return HttpResponse(renditions.encode_samples(image.radiograph, image.orientation), "application/octet-stream")


@require_POST
def log_figure_export(request: Request, uuid: UUID) -> HttpResponse:
    """Log that the browser is saving a figure with this image in it. The parameters are those of its samples URL."""
    radiograph = load_radiograph(request, uuid)
    exports.log_figure_export(radiograph, _load_case(request), by=request.user)
    return HttpResponse(status=HTTPStatus.NO_CONTENT)


def load_radiograph(request: Request, uuid: UUID | str) -> Radiograph:
    """Return the authorized radiograph with its owner and incident, which are loaded in the same query."""
    radiographs = Radiograph.objects.select_related("exhibit__case__incident", "exhibit__subject__incident")
    return access.get_authorized_object(request.user, radiographs, uuid)


def _load_case(request: Request) -> Case | None:
    return access.get_authorized_object(request.user, Case, request.GET["case"]) if "case" in request.GET else None


def _authorize_image_request(request: Request, uuid: UUID, *, is_full_resolution: bool = False) -> _ImageRequest:
    """Parse the parameters that `build_image_url` writes, and log the view. Raise Http404 if one is invalid."""
    radiograph = load_radiograph(request, uuid)
    case = _load_case(request)
    orientation_code = request.GET.get(ORIENTATION_PARAMETER)
    try:
        orientation = radiograph.orientation if orientation_code is None else ORIENTATION_BY_CODE[orientation_code]
        frame = int(request.GET.get("frame", 0))
    except (KeyError, ValueError):
        raise Http404 from None
    if not 0 <= frame < radiograph.frame_count:
        raise Http404
    reads.log_image_view(request.user, radiograph, case, is_full_resolution=is_full_resolution)
    return _ImageRequest(radiograph, orientation, frame)
