import numpy as np
import pytest

from matching.lab.synthetic.angiograms import Gantry, Injection, cine_run
from matching.lab.synthetic.coronaries import Artery, build_coronary_tree


def test_run_is_deterministic_and_varies_by_visit():
    first, repeated, later = (cine_run(3, visit, count=2, side=128) for visit in (0, 0, 1))
    assert first.shape == (2, 128, 128)
    assert first.dtype == np.float32
    assert (first == repeated).all()
    assert np.abs(first - later).mean() > 0.01


@pytest.mark.parametrize("artery", Artery)
@pytest.mark.parametrize("person", range(4))
def test_branches_stay_connected_through_cardiac_cycle(person, artery):
    tree = build_coronary_tree(person, artery)
    for phase in (0, 0.35):
        points = tree.compute_points(phase)
        for start in np.flatnonzero(np.diff(tree.branch)) + 1:
            assert np.linalg.norm(points[:start] - points[start], axis=1).min() < 0.01


def test_tree_contracts_in_systole_and_is_periodic():
    tree = build_coronary_tree(0)
    assert tree.compute_points(0.35).std(axis=0).prod() < 0.9 * tree.compute_points(0).std(axis=0).prod()
    assert tree.compute_points(1) == pytest.approx(tree.compute_points(0))


@pytest.mark.parametrize(("left", "cranial", "direction"), [(40, 0, [-1, 0]), (-30, 0, [1, 0]), (0, 30, [0, 1])])
def test_anterior_point_shifts_with_gantry_angle(left, cranial, direction):
    (pixel,), _ = Gantry(left, cranial).project(np.array([[0.0, 0, 30]]), 101)
    assert np.sign((pixel - 50).round(6)).tolist() == direction


def test_contrast_fills_from_ostium():
    tree = build_coronary_tree(1)
    injection = Injection(tree, np.random.default_rng(0))
    early, late = (injection.render_projection(Gantry(-25, 30, field=200), 0, 256, front=front) for front in (50, 400))
    assert 0 < early.arteries.sum() < 0.7 * late.arteries.sum()
    assert not early.visible[tree.points.distance_from_ostium > 50].any()
    columns, rows = late.points.round().astype(int).T
    assert (late.arteries[rows, columns] > 0).all()
