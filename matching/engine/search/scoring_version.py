"""The version of everything between stored features and a verdict. FEATURE_VERSION covers the features."""

import hashlib
import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np

from matching.engine import matchers
from matching.engine.types.paths import WEIGHTS_DIRECTORY

# Increment when a code change alters scores or verdicts. Changed data files and parameters are detected without it.
SCORING_REVISION = 3
DATA_PATTERNS = ("*.json", "*.npz")  # calibrations and reference impostors
PARAMETER_MODULES = (
    *(module.name for module in pkgutil.walk_packages(matchers.__path__, f"{matchers.__name__}.")),
    "matching.engine.search.dispatch",
)


def compute_scoring_version(weights_directory: Path = WEIGHTS_DIRECTORY) -> str:
    """Return SCORING_REVISION and a digest of the data files and of the numbers in PARAMETER_MODULES' constants."""
    digest = hashlib.sha256()
    for pattern in DATA_PATTERNS:
        for path in sorted(weights_directory.glob(pattern)):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))  # a Windows checkout converts line endings
    for module_name in PARAMETER_MODULES:
        module = importlib.import_module(module_name)
        constants = [value for name, value in vars(module).items() if name.isupper()]
        # Nine digits, since the last bits of a computed constant differ between platforms.
        digest.update(",".join(f"{number + 0.0:.9g}" for number in _iter_numbers(constants)).encode())
    return f"{SCORING_REVISION}.{digest.hexdigest()[:8]}"


def _iter_numbers(value: object) -> Iterator[float]:
    """Yield every number in `value`, descending into dataclasses, mappings, sequences and arrays."""
    if isinstance(value, int | float | np.integer | np.floating):
        yield float(value)
    elif is_dataclass(value) and not isinstance(value, type):
        yield from _iter_numbers([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _iter_numbers(list(value.values()))
    elif isinstance(value, np.ndarray):
        yield from _iter_numbers(value.tolist())
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _iter_numbers(item)


SCORING_VERSION = compute_scoring_version()
