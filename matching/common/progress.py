"""The callbacks through which long-running work reports its progress."""

from collections.abc import Callable, Iterable
from typing import Any

ProgressTracker = Callable[..., Iterable[Any]]  # has the signature of tqdm


def skip_progress_tracking(items: Iterable[Any], **tqdm_options: Any) -> Iterable[Any]:
    """Return `items` unchanged. This is the default ProgressTracker."""
    return items


ProgressCallback = Callable[[float], None]  # receives the completed fraction, from 0 to 1


def ignore_progress(fraction: float) -> None:
    """Discard `fraction`. This is the default ProgressCallback."""
