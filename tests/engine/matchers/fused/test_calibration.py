import pytest

from matching.engine.matchers.fused import calibration
from matching.engine.types.enums import Modality
from matching.engine.types.paths import WeightsMismatchError


@pytest.mark.parametrize("modality", Modality)
def test_shipped_weights_belong_together(modality):
    calibration.require_calibrated_weights(modality)


@pytest.mark.parametrize("name", calibration.CALIBRATED_FILES[Modality.DENTAL])
def test_file_changed_after_calibration_is_refused(tmp_path, name):
    for file_name in calibration.CALIBRATED_FILES[Modality.DENTAL]:
        (tmp_path / file_name).write_bytes(b"calibrated")
    fitted = calibration.Calibration({}, search_count=1)
    fitted.write_json(Modality.DENTAL, tmp_path)
    (tmp_path / name).write_bytes(b"retrained")
    with pytest.raises(WeightsMismatchError, match=f"not fitted to this {name},"):
        calibration.require_calibrated_weights(Modality.DENTAL, tmp_path)
    fitted.write_json(Modality.DENTAL, tmp_path)
    calibration.require_calibrated_weights(Modality.DENTAL, tmp_path)
