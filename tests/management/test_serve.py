"""The `serve` command, run as a subprocess."""

import os
import signal
import socket
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest


@pytest.fixture
def server_factory(tmp_path):
    environment = {**os.environ, "DENTWEB_DATA": str(tmp_path / "store"), "DJANGO_SETTINGS_MODULE": "dentweb.settings"}
    environment.pop("DATABASE_URL", None)
    processes = []

    def start_server(*arguments):
        command = [sys.executable, "-m", "dentweb", "serve", *arguments]
        processes.append(
            subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        return processes[-1]

    yield start_server
    for server in processes:
        server.kill()
        server.communicate()


@pytest.mark.slow
def test_empty_store_serves_setup_page_and_exits_on_sigterm(server_factory):
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        port = free_socket.getsockname()[1]
    server = server_factory("--no-workers", f"--port={port}")
    assert server.stdout.readline() == f"Dentweb is at http://127.0.0.1:{port}/\n"
    opener = build_opener(ProxyHandler({}))
    assert b"Create the first administrator" in opener.open(f"http://127.0.0.1:{port}/").read()
    assert b"--am:" in opener.open(f"http://127.0.0.1:{port}/static/css/base.css").read()
    server.send_signal(signal.SIGTERM)
    assert server.wait(30) == 0


def test_port_in_use_is_reported(server_factory):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        assert (
            "Choose another with --port" in server_factory(f"--port={occupied_socket.getsockname()[1]}").stdout.read()
        )
