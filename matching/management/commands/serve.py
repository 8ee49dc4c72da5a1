"""The `serve` command: migrate the database, then run the web server and the workers."""

import signal
from argparse import ArgumentParser
from typing import Any

import waitress
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandError
from django.core.wsgi import get_wsgi_application

from matching.management import supervisor
from matching.management.base import PlainCommand, progress_bar
from matching.services.records import accounts

LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")
MAX_REQUEST_BYTES = 8 * 1024**3
MAX_CONNECTIONS = 500


class Command(PlainCommand):
    help = "Set up or upgrade the store, then serve the pages, with background workers, until interrupted."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="use a separate store, filled with synthetic people")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--threads", type=int, default=4, help="requests answered at once")
        parser.add_argument("--no-workers", action="store_true", help="leave the jobs to `dentweb worker` elsewhere")

    def handle(self, *, demo: bool, host: str, port: int, threads: int, no_workers: bool, **options: Any) -> None:
        if demo and not settings.DEMO:
            raise CommandError("Write --demo in full: it chooses the store before anything else is read.")
        if host not in LOOPBACK_HOSTS and not settings.PUBLIC_URL.hostname:
            raise CommandError("To serve other machines, set DENTWEB_URL to the address that they will use.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            server = waitress.create_server(
                get_wsgi_application(),
                host=host,
                port=port,
                threads=threads,
                ident="Dentweb",
                connection_limit=MAX_CONNECTIONS,
                asyncore_use_poll=True,
                max_request_body_size=MAX_REQUEST_BYTES,
                clear_untrusted_proxy_headers=settings.PUBLIC_URL.scheme != "https",
            )
        except (OSError, ValueError) as error:
            raise CommandError(f"Cannot listen on {host}, port {port} ({error}). Choose another with --port.") from None
        call_command("migrate", verbosity=0, interactive=False)
        instructions = self._prepare_demo() if settings.DEMO else self._format_setup_instructions()
        with supervisor.run_workers([] if no_workers else supervisor.WORKER_QUEUES):
            url_host = f"[{host}]" if ":" in host else host  # an IPv6 address needs brackets
            address = settings.PUBLIC_URL.geturl() or f"http://{url_host}:{port}/"
            self.stdout.write(f"Dentweb is at {address}")
            self.stdout.write(f"Its data is in {settings.DATA_DIR}")
            self.stdout.write(f"{instructions}Ctrl-C stops it.")
            self.stdout.flush()
            server.run()

    def _prepare_demo(self) -> str:
        """Load the demo data if necessary, and return the sign-in instructions."""
        from matching.lab.demo import loading  # matching.lab is slow to import, and only the demo needs it

        password = loading.ensure_loaded(track=progress_bar)
        return f"Sign in as {', '.join(loading.USERNAMES)}. The password is {password}\n"

    def _format_setup_instructions(self) -> str:
        if not accounts.is_setup_required():
            return ""
        code_text = f" The set-up code is {accounts.compute_setup_code()}" if settings.PUBLIC_URL.hostname else ""
        return f"Open it to create the first administrator.{code_text}\n"
