"""A pool of decoder subprocesses, so that a crash or a hang in a library fails only one file."""

import atexit
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

from matching.readers.images import limits, protocol
from matching.readers.images.parsed_file import DecodedFile, UnreadableFileError
from matching.readers.images.protocol import Operation

_COMMAND = [sys.executable, "-P", "-c", "from matching.readers.images.decoder import serve_requests; serve_requests()"]
_INHERITED_VARIABLES = {"PATH", "SYSTEMROOT", "LD_LIBRARY_PATH"}  # the server's secrets must not be inherited
# A library that leaves part of its output uninitialised returns stale heap data, such as the previous file's pixels.
# These tunables make glibc zero every allocation. Other C libraries cannot, so there each file gets a new process.
_ZEROING_MALLOC = {"GLIBC_TUNABLES": "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0"}
REUSE_PROCESSES = platform.libc_ver()[0] == "glibc"
_idle_decoders: list[subprocess.Popen[bytes]] = []  # grows to the peak number of concurrently decoding threads


class DecoderSession:
    """A context in which files share one decoder, as the slices of a scan must: a process is slow to start."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        if self._process and REUSE_PROCESSES:
            _idle_decoders.append(self._process)
        elif self._process:
            _stop_decoder(self._process)

    def decode(self, data: bytes, operation: Operation, *arguments: int) -> DecodedFile:
        """Return the result of `operation` on `data`, or raise UnreadableFileError."""
        process = self._process or _acquire_decoder()
        self._process = None  # a request that raises has stopped the process
        result = _send_request(process, data, operation, *arguments)
        self._process = process
        if isinstance(result, UnreadableFileError):
            raise result
        return result


def decode_in_subprocess(data: bytes, operation: Operation = Operation.FILE, *arguments: int) -> DecodedFile:
    """Decode a raster image, DICOM or PDF file, or raise UnreadableFileError. This function is thread-safe."""
    with DecoderSession() as session:
        return session.decode(data, operation, *arguments)


def _send_request(
    process: subprocess.Popen[bytes], data: bytes, operation: Operation, *arguments: int
) -> DecodedFile | UnreadableFileError:
    """Return the response of `process`. If it crashes or times out, stop it and raise UnreadableFileError."""
    assert process.stdin and process.stdout
    timeout_seconds = limits.DECODE_TIMEOUT_SECONDS
    start_time = time.monotonic()
    watchdog = threading.Timer(timeout_seconds, process.kill)
    watchdog.start()
    try:
        protocol.send_messages(process.stdin, " ".join([operation, *map(str, arguments)]).encode(), data)
        return protocol.receive_result(process.stdout)
    except (EOFError, OSError):
        _stop_decoder(process)
        if time.monotonic() - start_time >= timeout_seconds:
            raise UnreadableFileError(f"Decoding it was stopped after {timeout_seconds:g} seconds.") from None
        raise UnreadableFileError("It crashed the decoder, so it is probably damaged.") from None
    except BaseException:
        _stop_decoder(process)
        raise
    finally:
        watchdog.cancel()


def _acquire_decoder() -> subprocess.Popen[bytes]:
    """Remove a running decoder from the pool and return it, or start one if there is none."""
    while True:
        try:
            process = _idle_decoders.pop()  # atomic, unlike a length check followed by a pop
        except IndexError:
            return _start_decoder()
        if process.poll() is None:
            return process
        _stop_decoder(process)


def _start_decoder() -> subprocess.Popen[bytes]:
    """Start a decoder that does not receive termination signals. It exits when its standard input closes.

    A terminal or a service manager signals all of a worker's processes, and a killed decoder marks its file as damaged.
    """
    if sys.platform == "win32":
        return _spawn_process(creation_flags=subprocess.CREATE_NEW_PROCESS_GROUP)
    # The child inherits this thread's signal mask, so it is protected from its first instruction.
    termination_signals = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, termination_signals)
    try:
        return _spawn_process()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _spawn_process(creation_flags: int = 0) -> subprocess.Popen[bytes]:
    environment = {name: value for name, value in os.environ.items() if name in _INHERITED_VARIABLES}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    environment["OPENBLAS_NUM_THREADS"] = "1"  # a thread pool would count against the memory limit
    return subprocess.Popen(
        _COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment | _ZEROING_MALLOC,
        creationflags=creation_flags,
    )


def _stop_decoder(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:  # closes the pipes and waits for the exit
        pass


@atexit.register
def stop_idle_decoders() -> None:
    while _idle_decoders:
        _stop_decoder(_idle_decoders.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle_decoders.clear)  # a forked child must not share its parent's pipes
