import numpy as np
import pytest

from matching.engine.extraction.angiography.lbp_features import (
    BIN_OF_CODE,
    FEATURE_COUNT,
    SPECKLE,
    extract_lbp_features,
)
from matching.lab.benchmarks.reference_lbp import compute_reference_lbp
from matching.lab.synthetic.angiograms import cine_run


@pytest.mark.parametrize("shape", [(512, 512), (300, 411), (1024, 1024)])
def test_features_equal_reference_implementation(shape):
    frame = np.random.default_rng(shape).random(shape, np.float32)
    assert extract_lbp_features(frame[None])[0] == pytest.approx(compute_reference_lbp(frame), abs=1e-6)


def test_frame_has_2478_deterministic_features():
    frame = cine_run(1, count=1)[0]
    first, second = extract_lbp_features(np.stack([frame, frame]))
    assert first.shape == (FEATURE_COUNT,) == (2478,)
    assert (first == second).all()
    assert first == pytest.approx(compute_reference_lbp(frame), abs=1e-6)


def test_constant_frame_has_one_code_except_in_speckled_variant():
    histograms = extract_lbp_features(np.full((1, 512, 512), 0.5, np.float32)).reshape(7, 6, 59)
    assert (histograms[:6, :, BIN_OF_CODE[255]] == 1).all()
    assert histograms[6, 0, BIN_OF_CODE[255]] < 0.5
    assert SPECKLE.var() == pytest.approx(0.05, rel=0.02)


def test_58_codes_are_uniform():
    assert np.bincount(BIN_OF_CODE).tolist() == [1] * 58 + [198]
    assert BIN_OF_CODE[0b10000011] != 58 == BIN_OF_CODE[0b00000101]
