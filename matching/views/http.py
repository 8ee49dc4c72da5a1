"""Request and response helpers shared by the views, and the error handlers."""

import sys
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import TooManyFilesSent
from django.core.paginator import Page, Paginator
from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from matching.forms.base import VersionForm, validate_form
from matching.models import Role
from matching.models.base import ModelT
from matching.services.core.errors import ConflictError, ServiceError, is_disk_full

DEFAULT_PAGE_SIZE = 50
STATE_TOKEN_LENGTH = 16


class Request(HttpRequest):
    """The type of a request after the middleware: `user` is authenticated and `htmx` is set."""

    user: User
    htmx: HtmxDetails


def get_post_data(request: HttpRequest) -> QueryDict | None:
    """Return the data to bind a form to. Unlike `request.POST or None`, this binds an empty submission."""
    return request.POST if request.method == "POST" else None


def get_next_url(request: HttpRequest, default_url: str) -> str:
    """Return the `next` query parameter if it is a path on this site, and otherwise `default_url`."""
    next_url = request.GET.get("next", "")
    is_local_path = (
        next_url.startswith("/") and next_url.isprintable() and url_has_allowed_host_and_scheme(next_url, None)
    )
    return next_url if is_local_path else default_url


def get_required_role(request: HttpRequest) -> Role:
    """Return the minimum role for a view that reads on GET and writes on POST."""
    return Role.EXAMINER if request.method == "POST" else Role.VIEWER


def get_posted_version(request: HttpRequest) -> int:
    """Return the posted `version` field, for optimistic locking."""
    return int(validate_form(VersionForm(request.POST))["version"])


def paginate(request: HttpRequest, rows: QuerySet[ModelT], page_size: int = DEFAULT_PAGE_SIZE) -> Page[ModelT]:
    return Paginator(rows, page_size).get_page(request.GET.get("page"))


def compute_state_token(state: object) -> str:
    """Return an opaque hash of `state`, which a polling fragment sends back as the `seen` parameter."""
    return salted_hmac("live fragment", repr(state)).hexdigest()[:STATE_TOKEN_LENGTH]


def render_if_changed(request: HttpRequest, template_name: str, context: dict[str, Any], token: str) -> HttpResponse:
    """Render a polled fragment, or return 204, which htmx does not swap, if the `seen` parameter equals `token`."""
    if request.GET.get("seen") == token:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, template_name, context)


def redirect_page(request: Request, url: str) -> HttpResponse:
    """Navigate the browser to `url`, for both htmx and ordinary requests."""
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def render_error(request: HttpRequest, status: HTTPStatus, title: str, message: str) -> HttpResponse:
    """Render an error page. For an htmx request, return `message` as plain text, which is shown as a notice."""
    if "HX-Request" in request.headers:
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    return render(request, "error.html", {"title": title, "message": message}, status=status)


class ServiceErrorMiddleware(MiddlewareMixin):
    """Convert an uncaught ConflictError to a 409 response, and any other ServiceError to a 400 response."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, ConflictError):
            return render_error(request, HTTPStatus.CONFLICT, "Someone else got there first", str(exception))
        if isinstance(exception, ServiceError):
            return render_error(request, HTTPStatus.BAD_REQUEST, "That could not be done", str(exception))
        return None


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Respond to a request that Django rejected, possibly before the session was loaded."""
    message = "The request was malformed or too large, so nothing was saved."
    if isinstance(exception, TooManyFilesSent):
        max_file_count = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        message = f"Nothing was saved, because more than {max_file_count:,} files were sent at once. Add them as a zip."
    return build_anonymous_error(request, HTTPStatus.BAD_REQUEST, "That could not be done", message)


def handle_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = str(exception) or "Your role does not allow this."
    return render_error(request, HTTPStatus.FORBIDDEN, "Not allowed", message)


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "There is no such page, or it belongs to an incident of which you are not a member."
    return render_error(request, HTTPStatus.NOT_FOUND, "Not found", message)


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Respond to an unhandled exception without loading the user, because the database may be unavailable."""
    error = sys.exception()
    if is_disk_full(error):
        status = HTTPStatus.INSUFFICIENT_STORAGE
        cause = "The server's disk is full. Tell whoever keeps it."
    elif isinstance(error, OperationalError | InterfaceError):
        status = HTTPStatus.SERVICE_UNAVAILABLE
        cause = "The database could not be reached, or was too busy."
    else:
        status = HTTPStatus.INTERNAL_SERVER_ERROR
        cause = "The fault is the server's and is in its log."
    message = f"{cause} What you had already saved is safe. Try again."
    return build_anonymous_error(request, status, "That was not done", message)


def build_anonymous_error(request: HttpRequest, status: HTTPStatus, title: str, message: str) -> HttpResponse:
    """Return the response of `render_error` without reading the session or the user of `request`."""
    if "HX-Request" in request.headers:
        return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")
    return HttpResponse(render_to_string("error.html", {"title": title, "message": message}), status=status)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = "The form had expired, so nothing was saved. Reload the page and try again."
    return render_error(request, HTTPStatus.FORBIDDEN, "The form had expired", message)
