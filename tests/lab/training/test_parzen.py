import numpy as np
import pytest

from matching.engine.matchers.chen_jain.parzen import DISTANCE_GRID, ParzenFusion, load_default_fusion
from matching.engine.types.geometry import fit_affine, transform_points
from matching.lab import synthetic
from matching.lab.fixtures.repeat_pairs import simulate_repeat
from matching.lab.training.calibration.parzen import fit_densities
from tests.engine.drawn_teeth import build_template, render_panoramic


@pytest.mark.slow
def test_fitted_densities_favour_overlapping_restorations():
    visits = [(render_panoramic(person, 1), render_panoramic(person)) for person in range(6)]
    fusion = fit_densities(
        [
            (build_template(pm), build_template(am), fit_affine(*synthetic.corresponding_points(pm, am)))
            for pm, am in visits
        ]
    )
    similar, dissimilar = ParzenFusion.from_json(fusion.to_json()).fuse_distances(np.ones(2), np.array([0.1, 0.9]))
    assert similar < 0.7 and dissimilar > 1.5


def test_shipped_densities_are_monotonic_in_overlap():
    factors = load_default_fusion().fuse_distances(np.ones_like(DISTANCE_GRID), DISTANCE_GRID)
    assert 0 < factors[0] < 1 < factors[-1] < 2
    assert np.diff(factors).min() > -0.01


def test_simulated_repeat_reports_its_transform():
    image = np.zeros((500, 900), np.float32)
    image[240:260, 590:610] = 1
    repeat = simulate_repeat(image, seed=3)
    centroid = np.argwhere(repeat.pm > 0.6).mean(axis=0)[::-1]
    assert (
        np.abs(transform_points(centroid, repeat.transform) - (600, 250)).max()
        < 12
        < np.abs(centroid - (600, 250)).max()
    )
