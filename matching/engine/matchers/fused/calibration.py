"""The fitted mapping from a weighted sum of terms to neg_log_fmr, which is -ln(false match rate) in nats.

Impostor scores have an exponential or lighter tail, so neg_log_fmr is linear in the score.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from matching.engine.types.enums import Modality
from matching.engine.types.paths import WEIGHTS_DIRECTORY, WeightsMismatchError

# The files on which impostor scores depend. A calibration holds the digest of each, which also ties them to each other.
CALIBRATED_FILES = {
    Modality.DENTAL: ("dental-descriptor.onnx", "dental-quantiser.npy", "dental-strangers.npz"),
    Modality.ANGIOGRAPHY: ("vessels.onnx", "vessel_descriptor.onnx", "angiography-quantiser.npy"),
}
TRAINING_COMMANDS = {Modality.DENTAL: "calibration", Modality.ANGIOGRAPHY: "vessel-calibration"}


class ImpostorTail(NamedTuple):
    """neg_log_fmr = (score - start) / scale."""

    start: float
    scale: float


@dataclass(frozen=True)
class Calibration:
    """One tail for each pair of views, such as "film/panoramic", and the number of searches that were fitted."""

    tails: dict[str, ImpostorTail]
    search_count: int

    def write_json(self, modality: Modality, directory: Path = WEIGHTS_DIRECTORY) -> None:
        """Store this as the calibration of the files that are now in `directory`."""
        stored = {"tails": self.tails, "searches": self.search_count, "files": _compute_digests(modality, directory)}
        get_calibration_path(modality, directory).write_text(json.dumps(stored, indent=1) + "\n")

    @classmethod
    def read_json(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        tails = {view_pair: ImpostorTail(*tail) for view_pair, tail in stored["tails"].items()}
        return cls(tails, stored["searches"])


def get_calibration_path(modality: Modality, directory: Path = WEIGHTS_DIRECTORY) -> Path:
    return directory / f"{modality}-calibration.json"


@cache
def require_calibrated_weights(modality: Modality, directory: Path = WEIGHTS_DIRECTORY) -> None:
    """Raise WeightsMismatchError unless the calibration in `directory` was fitted to the files beside it."""
    path = get_calibration_path(modality, directory)
    expected = json.loads(path.read_text()).get("files", {})
    changed = [name for name, digest in _compute_digests(modality, directory).items() if expected.get(name) != digest]
    if changed:
        raise WeightsMismatchError(
            f"{path.name} was not fitted to this {' and '.join(changed)}, so no verdict can be given. "
            f"Install Dentweb again, or run `dentweb train {TRAINING_COMMANDS[modality]}`."
        )


def _compute_digests(modality: Modality, directory: Path) -> dict[str, str]:
    return {name: hashlib.sha256((directory / name).read_bytes()).hexdigest() for name in CALIBRATED_FILES[modality]}
