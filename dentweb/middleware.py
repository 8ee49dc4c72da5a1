"""Middleware for authentication, the idle timeout, cache headers and redirects."""

import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

Handler = Callable[[HttpRequest], HttpResponseBase]

MAX_SESSION_WRITES_PER_TIMEOUT = 30  # limits how often activity is saved within SESSION_COOKIE_AGE


def disable_caching(get_response: Handler) -> Handler:
    """Add `Cache-Control: no-store` to every response."""

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        add_never_cache_headers(response)
        return response

    return handle_request


def expose_redirect(get_response: Handler) -> Handler:
    """On request, return a redirect's URL in HX-Redirect: fetch() would follow it and consume the page's messages."""

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if "Dentweb-Expose-Redirect" in request.headers and "Location" in response:
            response.status_code = HTTPStatus.OK
            response["HX-Redirect"] = response["Location"]
            del response["Location"]
        return response

    return handle_request


class HtmxLoginRequiredMiddleware(LoginRequiredMiddleware):
    """Requires authentication, and redirects the whole page if the request came from htmx."""

    def handle_no_permission(self, request: Any, view_func: Any) -> Any:
        if not request.htmx:
            return super().handle_no_permission(request, view_func)
        # htmx would follow an HTTP redirect and swap the sign-in page into a fragment.
        query = urlencode({"next": request.htmx.current_url_abs_path or "/"})
        return HttpResponse(status=HTTPStatus.NO_CONTENT, headers={"HX-Redirect": f"{reverse('sign-in')}?{query}"})


def extend_active_session(get_response: Handler) -> Handler:
    """Save the session, which resets its expiry, on user requests but not on polling requests."""

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        if request.user.is_authenticated and "Dentweb-Poll" not in request.headers:
            now = time.time()
            min_interval_seconds = settings.SESSION_COOKIE_AGE / MAX_SESSION_WRITES_PER_TIMEOUT
            if now - request.session.get("active", 0) > min_interval_seconds:
                request.session["active"] = now
        return get_response(request)

    return handle_request
