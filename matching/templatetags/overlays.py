"""Stored radiographs and matches as inline SVG.

These tags make no queries if a radiograph's `exhibit` and `analysis`, or a match's `pm__radiograph` and
`am__radiograph`, are already loaded.
"""

from django import template
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from matching.engine.types.enums import Modality
from matching.models import Analysis, Case, Match, Radiograph
from matching.presenters.image_urls import build_image_url
from matching.presenters.notation import get_active_notation
from matching.reports.overlay import OverlayImage, Side, render_layers_svg, render_match_svg, render_radiograph_svg

register = template.Library()


@register.simple_tag
def render_radiograph_overlay(radiograph: Radiograph) -> SafeString:
    """Render `radiograph` with its numbered teeth and restorations, or with its vessels."""
    image = _build_overlay_image(radiograph, radiograph.analysis, radiograph.representative_frame)
    label = _format_alt_text(radiograph, tooth_count=len(image.dentition.teeth))
    return mark_safe(render_radiograph_svg(image, get_side(radiograph), label=label))


@register.simple_tag
def render_radiograph_thumbnail(radiograph: Radiograph, outlines: bool = True) -> SafeString:
    """Render a lazily loaded `<img>`, so that a long list reads no outlines and fetches only the visible images."""
    url = reverse("radiograph-outlined" if outlines else "radiograph-thumbnail", args=[radiograph.uuid])
    # The version makes a refreshed panel fetch the image again after it is turned.
    markup = '<img class="thumbnail" src="{}?version={}" width="{}" height="{}" loading="lazy" alt="{}">'
    return format_html(markup, url, radiograph.version, *radiograph.size, _format_alt_text(radiograph))


@register.simple_tag
def render_match_overlay(match: Match, case: Case | None = None) -> SafeString:
    """Render the PM contours over the AM image; for angiograms, the aligned vessels and a player of both runs."""
    pm_image = _build_overlay_image(match.pm.radiograph, match.pm, match.pm_frame)
    am_image = _build_overlay_image(match.am.radiograph, match.am, match.am_frame, case)
    if match.modality == Modality.DENTAL:
        label = f"PM contours over the AM radiograph, with {len(match.teeth)} teeth paired"
        return mark_safe(render_match_svg(pm_image, am_image, match.to_engine_match(), label=label))
    label = "PM vessels over the AM frame and its vessels"
    context = {
        "runs": [
            _build_player_context(Side.PM, match.pm, match.pm_frame),
            _build_player_context(Side.AM, match.am, match.am_frame, case),
        ],
        "vessel_overlay": mark_safe(render_match_svg(pm_image, am_image, match.to_engine_match(), label=label)),
    }
    return mark_safe(render_to_string("lightbox/cine_player.html", context))


@register.inclusion_tag("lightbox/pane.html")
def render_light_box_pane(radiograph: Radiograph, case: Case | None = None) -> dict[str, object]:
    """Render one pane of the light box, with the SVG layers that its script positions over the samples."""
    side = get_side(radiograph)
    context = _build_player_context(side, radiograph, radiograph.representative_frame, case)
    context["export_url"] = build_image_url("radiograph-export", radiograph, radiograph.orientation, case=case)
    analysis = radiograph.analysis
    if analysis is None:
        return {**context, "dentition_layer": "", "vessel_layers": {}}
    dentition_image = OverlayImage("", radiograph.size, analysis.dentition, notation=get_active_notation())
    dentition_layer = render_layers_svg(dentition_image, side)
    vessel_layers = {
        frame: mark_safe(render_layers_svg(OverlayImage("", radiograph.size, vessels=polylines), side))
        for frame, polylines in analysis.vessels.items()
    }
    return {**context, "dentition_layer": mark_safe(dentition_layer), "vessel_layers": vessel_layers}


@register.filter
def get_side(radiograph: Radiograph) -> Side:
    return Side.PM if radiograph.exhibit.case_id else Side.AM


def _build_overlay_image(
    radiograph: Radiograph, analysis: Analysis | None, frame: int, case: Case | None = None
) -> OverlayImage:
    orientation = (analysis or radiograph).orientation
    url = build_image_url("radiograph-display", radiograph, orientation, frame=frame, case=case)
    if analysis is None:
        return OverlayImage(url, radiograph.size)
    return OverlayImage(url, analysis.size, analysis.dentition, analysis.vessels.get(frame, ()), get_active_notation())


def _build_player_context(
    side: Side, source: Radiograph | Analysis, frame: int, case: Case | None = None
) -> dict[str, object]:
    """Return the size and image URLs of a radiograph in the orientation of `source`."""
    radiograph = source.radiograph if isinstance(source, Analysis) else source
    return {
        "side": side,
        "radiograph": radiograph,
        "size": source.size,
        "frame": frame,
        "image_url": build_image_url("radiograph-display", radiograph, source.orientation, frame=frame, case=case),
        "samples_url": build_image_url("radiograph-samples", radiograph, source.orientation, case=case),
    }


def _format_alt_text(radiograph: Radiograph, tooth_count: int = 0) -> str:
    suffix = f", with {tooth_count} teeth outlined" if tooth_count else ""
    kind = "photograph" if radiograph.is_photograph else "radiograph"
    return f"{get_side(radiograph).upper()} {kind} {radiograph}{suffix}"
