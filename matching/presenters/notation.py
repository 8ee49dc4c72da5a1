"""The tooth notation of the current request. Like Django's active time zone, it is readable without the request."""

from collections.abc import Callable
from contextvars import ContextVar

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from matching.engine.charts.notation import Notation
from matching.services.core import preferences

Handler = Callable[[HttpRequest], HttpResponseBase]

_current_request: ContextVar[HttpRequest | None] = ContextVar("current_request", default=None)


def activate_notation(get_response: Handler) -> Handler:
    """Return middleware that makes `get_active_notation` return the notation of the request's user."""

    def handle_request(request: HttpRequest) -> HttpResponseBase:
        token = _current_request.set(request)
        try:
            return get_response(request)
        finally:
            _current_request.reset(token)

    return handle_request


def get_active_notation() -> Notation:
    """Return the notation of the current request's user, or the default notation outside a request."""
    request = _current_request.get()
    return preferences.get_notation(request.user if request else AnonymousUser())
