"""HTTP clients with an authenticated session, for a Dentweb server on the loopback interface."""

import socket
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

LOOPBACK_HOST = "127.0.0.1"
CSRF_SECRET = "a" * 32  # arbitrary: Django only requires the cookie and the header to be equal
TIMEOUT_SECONDS = 120


def find_free_port() -> int:
    with socket.create_server((LOOPBACK_HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def create_test_client(user: User) -> Client:
    """Return an in-process Django test client that is logged in as `user` without a password check."""
    client = Client(SERVER_NAME=LOOPBACK_HOST)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


@dataclass(frozen=True)
class Response:
    """An HTTP response whose body has been read."""

    status: int
    headers: HTTPMessage
    content: bytes

    @property
    def text(self) -> str:
        return self.content.decode()


class HttpClient:
    """A client that follows no redirects. The server must share this process's database and secret key."""

    def __init__(self, port: int, user: User | None) -> None:
        self.port = port
        cookies = f"csrftoken={CSRF_SECRET}"
        if user:
            session_cookie = create_test_client(user).cookies[settings.SESSION_COOKIE_NAME]
            cookies += f"; {session_cookie.key}={session_cookie.value}"
        self.headers = {"Cookie": cookies, "X-CSRFToken": CSRF_SECRET}

    def get(self, path: str) -> Response:
        return self._send_request("GET", path, None, {})

    def post(self, path: str, fields: Mapping[str, Any]) -> Response:
        """Submit `fields` as a multipart htmx request."""
        headers = {"Content-Type": MULTIPART_CONTENT, "HX-Request": "true"}
        return self._send_request("POST", path, encode_multipart(BOUNDARY, dict(fields)), headers)

    def _send_request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Response:
        connection = HTTPConnection(LOOPBACK_HOST, self.port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(method, path, body, self.headers | headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()
