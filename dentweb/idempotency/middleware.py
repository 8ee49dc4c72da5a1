"""Runs the view for the first of several identical submissions, and gives the others its outcome."""

import logging
import time
from datetime import timedelta
from http import HTTPStatus

from django.db import DatabaseError, transaction
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.utils import timezone

from dentweb.idempotency.keys import KEY_HEADER, compute_fingerprint, compute_key, get_nonce
from dentweb.idempotency.models import IdempotencyRecord
from dentweb.idempotency.responses import build_replay, is_redirect, summarize_response
from dentweb.middleware import Handler
from matching.views.http import build_anonymous_error

RETENTION = timedelta(hours=1)
WAIT_TIMEOUT_SECONDS = 60.0
POLL_INTERVAL_SECONDS = 0.05

logger = logging.getLogger(__name__)


class IdempotencyMiddleware:
    """Must precede SessionMiddleware, so that the session and its messages are saved before a replay is sent."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        nonce = get_nonce(request)
        if nonce is None:
            return self.get_response(request)
        fingerprint = compute_fingerprint(request, nonce)
        key = compute_key(fingerprint, request.COOKIES)
        IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - RETENTION).delete()

        deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            # The primary key admits one INSERT, whichever process or database it is.
            record, is_created = IdempotencyRecord.objects.get_or_create(key=key)
            if is_created:
                return self._execute_request(request, fingerprint, key)
            if record.status_code is not None:
                return build_replay(record)
            time.sleep(POLL_INTERVAL_SECONDS)
        message = "This was already sent, and the server has not finished it. Check whether it was saved, then retry."
        return build_anonymous_error(request, HTTPStatus.CONFLICT, "Already sent", message)

    def _execute_request(self, request: HttpRequest, fingerprint: str, key: str) -> HttpResponseBase:
        response = self.get_response(request)
        try:
            if _is_success(request, response):
                _store_response(request, fingerprint, response)
            else:
                IdempotencyRecord.objects.filter(key=key).delete()
        except DatabaseError:  # the view may have committed, so its response must still be sent
            logger.exception("Could not complete the idempotency record %s", key)
        return response


def _is_success(request: HttpRequest, response: HttpResponseBase) -> bool:
    """Return whether `response` reports a completed action. Any other request may be executed again.

    A plain form redirects on success, so its status 200 is the form with errors, a preview or a download.
    """
    if response.status_code >= HTTPStatus.BAD_REQUEST:
        return False
    return is_redirect(response) or KEY_HEADER in request.headers


@transaction.atomic
def _store_response(request: HttpRequest, fingerprint: str, response: HttpResponseBase) -> None:
    """Store it under two keys if `response` changes the credentials: a duplicate may carry the old or the new ones."""
    updated_cookies = request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}
    summary = summarize_response(response)
    for key in {compute_key(fingerprint, cookies) for cookies in (request.COOKIES, updated_cookies)}:
        IdempotencyRecord.objects.update_or_create(key=key, defaults=summary)
