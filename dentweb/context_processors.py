"""Variables available in every template."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.crypto import salted_hmac


def get_site_context(request: HttpRequest) -> dict[str, object]:
    return {"demo": settings.DEMO, "draft_scope": lambda: compute_draft_scope(request)}


def compute_draft_scope(request: HttpRequest) -> str:
    """Return a token for the current sign-in, or "" if there is none. The browser deletes drafts when it changes."""
    if not request.user.is_authenticated:
        return ""
    return salted_hmac("draft scope", str(request.session.session_key)).hexdigest()
