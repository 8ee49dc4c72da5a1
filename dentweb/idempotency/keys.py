"""Derives the key under which two requests count as the same submission."""

import json
from collections.abc import Mapping

from django.conf import settings
from django.http import HttpRequest
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.utils.crypto import salted_hmac

KEY_HEADER = "Idempotency-Key"
SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE"}


def get_nonce(request: HttpRequest) -> str | None:
    """Return the random value that identifies the user's action, or None for a request that has none.

    Scripts send one in KEY_HEADER. A plain form needs no extra field, because Django masks its CSRF token with new
    random characters on every render. An unmasked token is shorter and constant, so it is not a nonce.
    """
    if request.method in SAFE_METHODS:
        return None
    if header_value := request.headers.get(KEY_HEADER):
        return header_value
    form_token = request.POST.get("csrfmiddlewaretoken", "")
    return form_token if len(form_token) == CSRF_TOKEN_LENGTH else None


def get_credential_cookie_names() -> list[str]:
    return [settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME]


def compute_fingerprint(request: HttpRequest, nonce: str) -> str:
    """Serialize `nonce` with the target and content of `request`. Call it before the view, which may replace POST.

    The parsed fields are used because the multipart boundary differs between two submissions. Files contribute their
    name and size, which avoids hashing gigabytes.
    """
    fields = list(request.POST.lists())
    files = [(name, upload.name, upload.size) for name, uploads in request.FILES.lists() for upload in uploads]
    return json.dumps([nonce, request.method, request.get_full_path(), fields, files])


def compute_key(fingerprint: str, cookies: Mapping[str, str]) -> str:
    """Return an HMAC of `fingerprint` and the credentials in `cookies`, which confine a replay to one client."""
    credentials = [cookies.get(name, "") for name in get_credential_cookie_names()]
    return salted_hmac("idempotency key", json.dumps([fingerprint, credentials]), algorithm="sha256").hexdigest()
