"""Reduces a response to what may be stored, and rebuilds a response from that.

No body is stored: it could outlive an erasure, or be replayed to a user who has since been blinded or lost access.
"""

import re
from http import HTTPStatus
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.http import HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase

from dentweb.idempotency.keys import get_credential_cookie_names
from dentweb.idempotency.models import IdempotencyRecord

REPLAY_HEADER = "Idempotent-Replayed"
REDIRECT_HEADERS = ("Location", "HX-Redirect")
UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def is_redirect(response: HttpResponseBase) -> bool:
    return any(name in response for name in REDIRECT_HEADERS)


def summarize_response(response: HttpResponseBase) -> dict[str, object]:
    """Return the IdempotencyRecord fields that replay `response`: its redirect, or else an instruction to reload."""
    # Sign-in and a password change replace these cookies, and a browser discards the response to a superseded submit.
    cookies = [
        response.cookies[name].OutputString() for name in get_credential_cookie_names() if name in response.cookies
    ]
    if not is_redirect(response):
        return {"status_code": HTTPStatus.NO_CONTENT, "headers": {"HX-Refresh": "true"}, "cookies": cookies}
    headers = {name: _remove_query_text(response[name]) for name in REDIRECT_HEADERS if name in response}
    return {"status_code": response.status_code, "headers": headers, "cookies": cookies}


def build_replay(record: IdempotencyRecord) -> HttpResponse:
    headers = {**record.headers, REPLAY_HEADER: "true"}
    response: HttpResponse
    if "Location" in headers:
        response = HttpResponseRedirect(headers["Location"], status=record.status_code, headers=headers)
    else:
        response = HttpResponse(status=record.status_code, headers=headers)
    for cookie in record.cookies:
        response.cookies.load(cookie)
    return response


def _remove_query_text(url: str) -> str:
    """Keep only the query parameters of `url` that are UUIDs. Any other may be a name that was searched for."""
    parts = urlsplit(url)
    parameters = [(name, value) for name, value in parse_qsl(parts.query) if UUID_PATTERN.fullmatch(value)]
    return parts._replace(query=urlencode(parameters)).geturl()
