"""A parallel map over threads. The engine releases the GIL in its hot loops, so processes are not needed."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CPU_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MAX_PENDING_PER_CPU = 8


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Yield `function(item)` for each of `items` in order, computed on CPU_COUNT threads.

    The number of pending results is bounded, so memory use is constant and Ctrl-C takes effect promptly.
    """
    executor = ThreadPoolExecutor(CPU_COUNT)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > _MAX_PENDING_PER_CPU * CPU_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)
