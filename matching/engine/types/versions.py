"""The version of the feature extractor. Templates that were stored with another version are recomputed."""

import hashlib

from matching.engine.types.paths import WEIGHTS_DIRECTORY

# Increment when a code change alters the output of `extract_features`. Changed weights are detected without it.
FEATURE_REVISION = 3


def _compute_feature_version() -> str:
    """Return FEATURE_REVISION and a digest of the network weights and index quantisers."""
    digest = hashlib.sha256()
    for path in sorted([*WEIGHTS_DIRECTORY.glob("*.onnx"), *WEIGHTS_DIRECTORY.glob("*.npy")]):
        digest.update(path.read_bytes())
    return f"{FEATURE_REVISION}.{digest.hexdigest()[:8]}"


FEATURE_VERSION = _compute_feature_version()
