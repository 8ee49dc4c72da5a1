import shutil
from dataclasses import replace

import pytest

from matching.engine.matchers import verdict
from matching.engine.matchers.fused import dental_parameters
from matching.engine.search import scoring_version
from matching.engine.search.scoring_version import SCORING_VERSION, compute_scoring_version
from matching.engine.types.enums import Term
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from tests.engine.search import scoring_baseline

PARAMETERS = dental_parameters.DENTAL_PARAMETERS


@pytest.mark.parametrize("name", ["dental-calibration.json", "angiography-calibration.json", "dental-strangers.npz"])
def test_version_changes_with_each_data_file(tmp_path, name):
    directory = shutil.copytree(
        WEIGHTS_DIRECTORY, tmp_path / "weights", ignore=shutil.ignore_patterns("*.onnx", "*.npy")
    )
    assert compute_scoring_version(directory) == SCORING_VERSION
    (directory / name).write_bytes((directory / name).read_bytes() + b"0")
    assert compute_scoring_version(directory) != SCORING_VERSION


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (scoring_version, "SCORING_REVISION", 1000),
        (verdict, "MIN_MARGIN", 2.5),
        (dental_parameters, "DENTAL_PARAMETERS", replace(PARAMETERS, credible_threshold=0.003)),
        (dental_parameters, "DENTAL_PARAMETERS", replace(PARAMETERS, weights={**PARAMETERS.weights, Term.METAL: 0.1})),
        (dental_parameters, "DENTAL_PARAMETERS", replace(PARAMETERS, metal=replace(PARAMETERS.metal, halo_px=5))),
    ],
    ids=["revision", "constant", "threshold", "weight", "nested parameter"],
)
def test_version_changes_with_each_kind_of_parameter(monkeypatch, module, name, value):
    monkeypatch.setattr(module, name, value)
    assert compute_scoring_version() != SCORING_VERSION


def test_every_file_among_the_weights_belongs_to_a_version():
    patterns = ("*.onnx", "*.npy", *scoring_version.DATA_PATTERNS)
    assert {path for pattern in patterns for path in WEIGHTS_DIRECTORY.glob(pattern)} == set(
        WEIGHTS_DIRECTORY.iterdir()
    )


def test_results_change_only_with_a_version():
    pinned = scoring_baseline.read_baseline()
    current = scoring_baseline.compute_baseline()
    scoring_baseline.require_versioned(pinned, current)
    assert scoring_baseline.get_versions(current) == scoring_baseline.get_versions(pinned), (
        "A version changed. Pin its results with `python -m tests.engine.search.scoring_baseline`."
    )


def test_changed_result_is_refused_unless_a_version_changed():
    pinned = {"feature_version": "1.a", "scoring_version": "1.b", "results": {"score": 20.0}}
    changed = pinned | {"results": {"score": 21.0}}
    with pytest.raises(AssertionError, match=r"score: expected 20\.0, got 21\.0"):
        scoring_baseline.require_versioned(pinned, changed)
    scoring_baseline.require_versioned(pinned, changed | {"scoring_version": "2.b"})
