"""Upload and orientation controls of the case, subject and result pages."""

from typing import Any

from django import template
from django.conf import settings

from matching.engine.types.orientation import Orientation
from matching.forms.intake import UploadForm
from matching.models import Case, Match, Radiograph, Subject
from matching.presenters.exhibit_list import build_exhibit_list_context
from matching.readers.images import limits
from matching.services.analysis import reorientation

register = template.Library()


@register.inclusion_tag("intake/panel.html", takes_context=True)
def render_exhibit_panel(context: template.Context, owner: Subject | Case) -> dict[str, Any]:
    """Render the upload form and the exhibit list of `owner`."""
    return {
        **build_exhibit_list_context(context["user"], owner),
        "form": UploadForm(initial={"supplier": getattr(owner, "source", "")}, auto_id="upload_%s"),
        "max_file_bytes": limits.MAX_SCAN_BYTES,
        "max_file_count": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }


@register.inclusion_tag("intake/orientation_controls.html")
def render_orientation_controls(radiograph: Radiograph) -> dict[str, Any]:
    return {"radiograph": radiograph}


@register.inclusion_tag("intake/orientation_fix.html")
def render_orientation_fix(match: Match) -> dict[str, Any]:
    """Render a button that applies the orientation of `match` to its PM radiograph, unless that is the identity."""
    if match.orientation == Orientation():
        return {}
    is_applied = match.pm.radiograph.orientation == reorientation.get_matched_orientation(match)
    return {"match": match, "is_applied": is_applied}
