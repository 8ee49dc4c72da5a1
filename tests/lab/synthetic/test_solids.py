import numpy as np
import pytest

from matching.lab.synthetic.dental.solids import compute_path_lengths, create_tube, merge_solids

STEP = 0.05


def project_solid(solid, slope_x=0.0, slope_z=0.0):
    return compute_path_lengths(solid, slope_x, slope_z, -10.0, -10.0, STEP, 400, 400)


def make_cylinder(x=0.0, d=0.0, half_width=2.0, half_depth=3.0):
    return create_tube(*((z, x, d, half_width, half_depth) for z in (-2, 0, 2)))


@pytest.mark.parametrize("seed", range(8))
def test_projection_preserves_volume_and_shifts_by_parallax(seed):
    x, d, slope_x, slope_z = np.random.default_rng(seed).uniform((-2, -3, -0.6, -0.6), (2, 3, 0.6, 0.6))
    depth = project_solid(make_cylinder(x, d), slope_x, slope_z)
    rows, columns = np.indices(depth.shape) * STEP - 10

    assert depth.sum() * STEP**2 == pytest.approx(np.pi * 2 * 3 * 4, rel=0.02)
    assert np.average(columns, weights=depth) == pytest.approx(x + d * slope_x, abs=STEP)
    assert np.average(rows, weights=depth) == pytest.approx(d * slope_z, abs=STEP)


@pytest.mark.parametrize(("separation", "expected"), [(0, 6), (2, 8), (9, 12)])
def test_overlapping_tubes_are_counted_once(separation, expected):
    assert project_solid(merge_solids(make_cylinder(), make_cylinder(d=separation))).max() == pytest.approx(
        expected, abs=0.01
    )
