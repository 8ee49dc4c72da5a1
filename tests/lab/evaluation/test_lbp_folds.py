import numpy as np
import pytest

from matching.engine.extraction.angiography.lbp_features import FEATURE_COUNT
from matching.lab.evaluation import lbp_folds


def make_run_features(patient_count, run_count):
    """Return features that depend on the run and are independent of the patient."""
    rng = np.random.default_rng(0)
    shape = (run_count, 1, FEATURE_COUNT), (run_count, 5, FEATURE_COUNT)
    return {
        f"p{index}": list(rng.normal(size=shape[0]) + 0.1 * rng.normal(size=shape[1])) for index in range(patient_count)
    }


def test_run_specific_features_pass_frame_folds_and_fail_run_folds(monkeypatch):
    monkeypatch.setattr(lbp_folds, "FOLD_COUNT", 3)
    overall, subjects = lbp_folds.build_tables(make_run_features(6, 2) | {"alone": make_run_features(7, 2)["p6"][:1]})
    by_frame, by_run, *others = overall.rows
    assert by_frame[2:] == [65, 100, 100, 100, 100]
    assert by_run[2] == 60
    assert by_run[3] < 50
    assert len(others) == 8
    assert subjects.rows[-1] == ["alone", 1, 100, None]


def test_frame_folds_are_stratified_by_patient():
    labels = np.repeat(["a", "b"], [20, 30])
    assert np.bincount(lbp_folds.assign_frame_folds(labels)[labels == "b"]).tolist() == [3] * 10


def test_single_patient_raises_value_error():
    with pytest.raises(ValueError, match="at least two patients"):
        lbp_folds.build_tables(make_run_features(1, 2))
