"""Time and memory measurement, and argument parsing, shared by the benchmarks."""

import math
import sys
import time
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")
MAX_RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024  # the unit of `ru_maxrss`


def time_call(operation: Callable[[], Result]) -> tuple[Result, float]:
    """Call `operation`, and return its result and its wall-clock duration in seconds."""
    start_time = time.perf_counter()
    result = operation()
    return result, time.perf_counter() - start_time


def measure_seconds(operation: Callable[[], object]) -> float:
    """Call `operation`, and return its wall-clock duration in seconds."""
    return time_call(operation)[1]


def get_peak_memory_mb() -> float:
    """Return the peak resident set size of this process in megabytes, or NaN on Windows."""
    if sys.platform == "win32":
        return math.nan
    import resource  # not available on Windows

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAX_RSS_UNIT_BYTES / 1e6


def parse_positive_int(text: str) -> int:
    """Parse an argparse value that must be an integer of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)
