"""One card of the comparison page. Matching its radiographs is slow, so each card loads after the page."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from matching.models import Comparison, Radiograph, Role
from matching.presenters.data_urls import embed_image
from matching.services.audit import reads
from matching.services.comparison import auxiliary_views, pair_cards, pairing
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import access
from matching.views.comparisons import load_comparison
from matching.views.http import Request

MAX_IMAGE_SIDE_PX = 720


@require_safe
def show_pair_card(request: Request, case_uuid: UUID, subject_uuid: UUID) -> HttpResponse:
    """Render the PM image in the `pm` parameter with the AM image in `am`, or else with the one proposed for it."""
    user = request.user
    comparison = load_comparison(request, case_uuid, subject_uuid)
    evidence = EvidenceSet.load(comparison.case, comparison.subject)
    images = evidence.images + auxiliary_views.list_views(comparison.case, comparison.subject, user)
    pm = _select_image(request.GET.get("pm"), [image for image in images if image.exhibit.case_id])
    am_images = [image for image in images if image.exhibit.subject_id]
    context = {
        "comparison": comparison,
        "pm": pm,
        "am_images": am_images,
        "editable": comparison.is_editable_by(user) and access.has_role(user, comparison, Role.EXAMINER),
    }
    # A remembered choice may have been withdrawn since, and then gives way to the proposal.
    am = next((image for image in am_images if str(image.uuid) == request.GET.get("am")), None)
    if am is None and pairing.is_awaiting_analysis([pm, *evidence.am_radiographs]):
        return render(request, "comparisons/pair_placeholder.html", {**context, "is_awaiting_analysis": True})
    am = am or pairing.propose_am_radiograph(pm, evidence.am_radiographs)
    if am:
        context |= _build_figure_context(request, comparison, evidence, pm, am)
    return render(request, "comparisons/pair_card.html", context)


def _select_image(uuid: str | None, images: Sequence[Radiograph]) -> Radiograph:
    """Return the one of `images` with `uuid`, or the first if `uuid` is None."""
    for image in images:
        if uuid in (None, str(image.uuid)):
            return image
    raise Http404


def _build_figure_context(
    request: Request, comparison: Comparison, evidence: EvidenceSet, pm: Radiograph, am: Radiograph
) -> dict[str, Any]:
    figure, is_marked = pair_cards.build_figure(comparison, evidence, pm, am, request.user)
    for radiograph in (pm, am):
        reads.log_image_view(request.user, radiograph, comparison.case)
    rendered = figure.render_images()
    images = {}
    for name, image in (("pm", rendered.pm), ("am", rendered.am), ("overlay", rendered.overlay)):
        if image:
            image.thumbnail((MAX_IMAGE_SIDE_PX, MAX_IMAGE_SIDE_PX))
            images[name] = embed_image(image)
    return {"am": am, "entry": figure.report_entry, "images": images, "is_marked": is_marked, "is_copy": figure.is_copy}
