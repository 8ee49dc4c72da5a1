"""The viewer of written records beside the chart and history editors."""

from base64 import b64encode
from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from matching.models import Exhibit
from matching.services.audit import documents
from matching.services.core import access
from matching.services.core.errors import ServiceError
from matching.services.storage import renditions
from matching.views.http import Request

TURN_COUNT_BY_PARAMETER = {"1": 1, "2": 2, "3": 3}


@require_safe
def show_page(request: Request, uuid: UUID, page: int) -> HttpResponse:
    """Render the 1-based `page` of an exhibit, rotated by `turns`. Its image is inline, so it is decoded only once."""
    exhibit = access.get_authorized_object(request.user, Exhibit, uuid)
    turn_count = TURN_COUNT_BY_PARAMETER.get(request.GET.get("turns", ""), 0)
    context: dict[str, Any] = {
        "exhibit": exhibit,
        "page": page,
        "turns": turn_count,
        "next_turns": (turn_count + 1) % 4,
    }
    try:
        document_page = documents.view_document_page(request.user, exhibit, page - 1)
    except ServiceError as error:
        context["error"] = str(error)
    else:
        context |= {"page_count": document_page.page_count, "text": document_page.text}
        if document_page.pixels is not None:
            context["jpeg_base64"] = b64encode(renditions.render_page(document_page.pixels, turn_count)).decode()
    return render(request, "charts/document_page.html", context)
