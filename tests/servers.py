"""Runs PostgreSQL, Redis and S3 servers on the loopback interface, each in a temporary directory.

`python -m tests.servers pytest ...` runs any tests with PostgreSQL in place of SQLite.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 120  # only a failing test waits this long
POLL_INTERVAL_SECONDS = 0.1


def wait_until(condition, description):
    """Poll `condition` and return its first truthy result. Fail after TIMEOUT_SECONDS."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out after {TIMEOUT_SECONDS} s waiting for {description}."
        time.sleep(POLL_INTERVAL_SECONDS)
    return result


def skip_or_fail(reason):
    """Skip the test for a missing dependency, or fail it in CI, where all dependencies are installed."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_executable(name, package, *extra_directories):
    """Return the path of the executable `name`, searching PATH and then `extra_directories`."""
    search_path = os.pathsep.join([os.environ["PATH"], *map(str, extra_directories)])
    executable_path = shutil.which(name, path=search_path)
    if not executable_path:
        skip_or_fail(f"Executable {name} was not found on PATH. Install {package}.")
    return executable_path


def find_free_ports(count):
    """Return `count` distinct unused TCP ports on the loopback interface."""
    listeners = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((LOOPBACK, port)) == 0


class Server:
    """A context manager for a server process. Subclasses implement `prepare_command`, which returns its arguments."""

    user = None
    crash_signal = signal.SIGKILL

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="dentweb-server-"))
        (self.port,) = find_free_ports(1)
        self.process = None
        try:
            self.command = self.prepare_command()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception_info):
        self.crash()
        shutil.rmtree(self.directory)

    def start(self):
        with (self.directory / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.directory, stdout=log, stderr=log, user=self.user)
        wait_until(lambda: self.process.poll() is not None or self.is_ready(), type(self).__name__)
        assert self.process.poll() is None, (self.directory / "log").read_text()

    def is_ready(self):
        return is_listening(self.port)

    def crash(self):
        """Terminate the process without a clean shutdown."""
        if self.process:
            self.process.send_signal(self.crash_signal)
            self.process.wait()


class Postgres(Server):
    crash_signal = signal.SIGQUIT  # no checkpoint, so the next start runs crash recovery

    def prepare_command(self):
        debian_directories = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb_path = find_executable("initdb", "Debian's postgresql", *debian_directories)
        self.binary_directory = Path(initdb_path).resolve().parent
        if os.getuid() == 0:  # PostgreSQL does not run as root
            self.user = "nobody"
            shutil.chown(self.directory, self.user)
        initdb_command = [
            self.binary_directory / "initdb",
            "data",
            "--username=dentweb",
            "--auth=trust",
            "--encoding=UTF8",
            "--no-sync",
            "--locale=C.UTF-8",
        ]
        subprocess.run(initdb_command, cwd=self.directory, user=self.user, check=True, capture_output=True)
        return [self.binary_directory / "postgres", "-D", "data", "-h", LOOPBACK, "-p", str(self.port), "-k", "", "-F"]

    def is_ready(self):
        return self._run_client("pg_isready").returncode == 0

    def create_database(self, name):
        """Create the database `name`, and return its URL."""
        self._run_client("createdb", name).check_returncode()
        return f"postgres://dentweb@{LOOPBACK}:{self.port}/{name}"

    def _run_client(self, name, *arguments):
        command = [self.binary_directory / name, "-h", LOOPBACK, "-p", str(self.port), "-U", "dentweb", *arguments]
        return subprocess.run(command, capture_output=True)


class Redis(Server):
    """A Redis server without persistence, so a restart loses every queued task."""

    def prepare_command(self):
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        executable_path = find_executable("redis-server", "Debian's redis-server")
        return [executable_path, "--bind", LOOPBACK, "--port", str(self.port), "--save", ""]


class Seaweed(Server):
    """A SeaweedFS server with an S3 endpoint. `environment` contains the boto3 settings for it."""

    def prepare_command(self):
        # With explicit credentials and the lookup disabled, boto3 never queries a cloud metadata service.
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.port}",
            "AWS_ACCESS_KEY_ID": "dentweb",
            "AWS_SECRET_ACCESS_KEY": "dentweb",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": LOOPBACK,
        }
        (self.directory / "s3.json").write_text(
            '{"identities": [{"name": "dentweb", "actions": ["Admin", "Read", "Write", "List"],'
            ' "credentials": [{"accessKey": "dentweb", "secretKey": "dentweb"}]}]}'
        )
        components = ("master", "volume", "filer", "s3")
        port_options = [f"{component}.port{suffix}" for component in components for suffix in ("", ".grpc")]
        self.ports = dict(zip(port_options, find_free_ports(len(port_options)))) | {"s3.port": self.port}
        options = {
            # By default, it binds to the machine's external address.
            "ip": LOOPBACK,
            "ip.bind": LOOPBACK,
            "master.peers": "none",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "dir": ".",
            "filer.localSocket": "filer.sock",
            "s3": "true",
            "s3.config": "s3.json",
            "s3.iam": "false",
            "s3.localSocket": "s3.sock",
            "s3.port.iceberg": 0,
            **self.ports,
        }
        weed = find_executable("weed", "conda-forge's seaweedfs")
        return [weed, "server", *(f"-{name}={value}" for name, value in options.items())]

    def crash(self):
        super().crash()
        for port in getattr(self, "ports", {}).values():  # SeaweedFS has no option for the directory of these sockets
            for socket_path in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                socket_path.unlink()


if __name__ == "__main__":
    with Postgres() as postgres:
        url = postgres.create_database("dentweb")
        sys.exit(subprocess.run(sys.argv[1:], env={**os.environ, "DENTWEB_TEST_DATABASE_URL": url}).returncode)
