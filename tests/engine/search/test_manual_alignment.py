import numpy as np
import pytest

from matching.engine.search.manual_alignment import compute_alignment_residual, fit_point_pairs
from matching.engine.types.geometry import transform_points


def sample_similarity(rng, mirrored):
    angle, scale = rng.uniform(-np.pi, np.pi), rng.uniform(0.2, 5)
    c, s, sign = scale * np.cos(angle), scale * np.sin(angle), -1 if mirrored else 1
    return np.array([[sign * c, -s, rng.uniform(-99, 99)], [sign * s, c, rng.uniform(-99, 99)], [0, 0, 1]])


@pytest.mark.parametrize("mirrored", [False, True])
def test_two_pairs_give_similarity_with_requested_handedness(mirrored):
    rng = np.random.default_rng(1)
    for _ in range(50):
        expected, source = sample_similarity(rng, mirrored), np.array([[10, 20], [200, 90]]) + rng.normal(0, 9, (2, 2))
        np.testing.assert_allclose(
            fit_point_pairs(source, transform_points(source, expected), mirrored=mirrored), expected, atol=1e-6
        )


def test_three_pairs_recover_shear_and_mirroring():
    expected, source = (
        np.array([[-1.1, 0.2, 300], [0.05, 0.8, 7], [0, 0, 1]]),
        np.array([[0, 0], [200, 10], [90, 150.0]]),
    )
    np.testing.assert_allclose(fit_point_pairs(source, transform_points(source, expected)), expected, atol=1e-9)


def test_noisy_collinear_points_extrapolate_to_root_apex():
    rng = np.random.default_rng(2)
    cusps, apex = np.array([[0, 100], [100, 102], [200, 99.0]]), np.array([[100, 300.0]])
    for _ in range(50):
        expected = sample_similarity(rng, False)
        transform = fit_point_pairs(cusps + rng.normal(0, 1.5, (3, 2)), transform_points(cusps, expected))
        assert compute_alignment_residual(transform_points(apex, expected), apex, np.linalg.inv(transform)) < 10


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ([[0, 0]], [[0, 0]], "at least two"),
        ([[5, 5], [5, 6]], [[0, 0], [90, 0]], "too close"),
        ([[0, 0], [99, 0], [99, 99], [0, 99]], [[0, 0], [99, 99], [99, 0], [0, 99]], "crush"),
    ],
)
def test_degenerate_points_are_rejected_with_cause(source, target, cause):
    with pytest.raises(ValueError, match=cause):
        fit_point_pairs(np.array(source, float), np.array(target, float))
