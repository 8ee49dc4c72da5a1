import numpy as np
import pytest

from matching.engine.matchers.chen_jain.ranker import build_rows
from matching.engine.matchers.chen_jain.registration import OUTLIER_DISTANCE, register_units
from matching.engine.matchers.chen_jain.restoration_distance import compute_restoration_distances
from matching.lab import synthetic
from matching.lab.benchmarks.reference_registration import compute_mean_distance, register_with_slsqp
from matching.lab.benchmarks.registration import pair_units_by_tooth_number
from tests.engine.drawn_teeth import (
    build_filling,
    build_row_template,
    build_similarity_transform,
    render_panoramic,
    transform_outlines,
)

FIRST_UNIT_PAIR = np.array([[0, 0]])
SAMPLING_ERROR = 0.001  # the d_t of identical outlines


def compute_distances(pm, am):
    """Return d_t and d_dw between the first units of the templates `pm` and `am`."""
    pm, am = build_rows(pm).units, build_rows(am).units
    contour_distances, fits = register_units(pm, am, FIRST_UNIT_PAIR)
    return contour_distances[0], compute_restoration_distances(pm, am, FIRST_UNIT_PAIR, fits)[0]


@pytest.mark.parametrize("seed", range(8))
def test_registration_is_invariant_to_scale_translation_and_rotation(seed):
    rng = np.random.default_rng(seed)
    am = build_row_template([seed, seed + 50])
    pose = build_similarity_transform(rng.uniform(0.2, 4), rng.uniform(-20, 20), *rng.uniform(900, 1500, 2))
    assert compute_distances(transform_outlines(am, pose, (6000, 6000)), am)[0] < 2 * SAMPLING_ERROR
    assert compute_distances(build_row_template([seed + 100, seed + 150]), am)[0] > 10 * SAMPLING_ERROR


def test_distance_is_independent_of_pixel_size():
    pm, am = build_row_template([1, 2]), build_row_template([3, 4])
    rescaled = [
        transform_outlines(template, build_similarity_transform(scale), (9000, 9000))
        for template, scale in ((pm, 3), (am, 0.4))
    ]
    assert compute_distances(*rescaled)[0] == pytest.approx(compute_distances(pm, am)[0], rel=0.01)


def test_cropped_crowns_match_complete_teeth_as_probe_or_gallery():
    intact = build_row_template([1, 2])
    crowns = transform_outlines(intact, lambda points: np.maximum(points - (0, 380), 0))
    assert compute_distances(crowns, intact)[0] < 2 * SAMPLING_ERROR
    assert compute_distances(intact, crowns)[0] < 3 * SAMPLING_ERROR


def test_fractured_section_adds_bounded_cost_without_biasing_fit():
    intact = build_row_template([1, 2])
    fractured = transform_outlines(intact, lambda points: points - (0, 45) * (points[:, 1:] < 315))
    pm, am = build_rows(fractured).units, build_rows(intact).units
    (distance,), ((a, b, x, y),) = register_units(pm, am, FIRST_UNIT_PAIR)
    recovered_transform = np.linalg.inv(pm.to_unit[0]) @ [[a, -b, x], [b, a, y], [0, 0, 1]] @ am.to_unit[0]
    assert np.abs(recovered_transform @ (345, 400, 1) - (345, 400, 1)).max() < 1
    assert SAMPLING_ERROR < distance < 0.45 * OUTLIER_DISTANCE


def test_out_of_order_points_are_outliers():
    am = build_rows(build_row_template([1, 2])).units
    pm = am._replace(points=am.points.copy())
    pm.points[0, 0, 6:12, :2] = pm.points[0, 0, 6:12, :2][::-1].copy()
    assert register_units(pm, am, FIRST_UNIT_PAIR)[0][0] == pytest.approx(5 / 48 * OUTLIER_DISTANCE, abs=SAMPLING_ERROR)


@pytest.mark.slow
def test_registration_reaches_slsqp_minimum():
    ratios = []
    for person in range(3):
        film = synthetic.bitewing(synthetic.make_person(person), seed=1, pixels_per_mm=6)
        for pm_exposure, am_seed in (
            (render_panoramic(person, 1), person),
            (film, person),
            (render_panoramic(person, 1), person + 1),
        ):
            pm, am, unit_pairs = pair_units_by_tooth_number(pm_exposure, render_panoramic(am_seed))
            unit_pairs = unit_pairs[:: 1 + len(unit_pairs) // 6].copy()
            for (pm_index, am_index), distance, fit in zip(unit_pairs, *register_units(pm.units, am.units, unit_pairs)):
                # Both implementations must compute the same objective for their minima to be comparable.
                assert distance == pytest.approx(
                    compute_mean_distance(pm.units, pm_index, am.units, am_index, fit), rel=1e-3
                )
                ratios.append(distance / register_with_slsqp(pm.units, pm_index, am.units, am_index))
    assert len(ratios) > 35
    assert np.median(ratios) < 1.01
    assert np.mean(ratios) < 1.02
    assert np.quantile(ratios, 0.9) < 1.05


def test_restoration_distance_is_non_overlapping_fraction():
    def build_restored_row(*fillings):
        return build_row_template([1, 2], fillings)

    left, right = build_filling(280, 440, 40, 30), build_filling(370, 440, 40, 30, tooth=1)
    assert compute_distances(build_restored_row(left), build_restored_row(left))[1] < 0.03
    assert compute_distances(build_restored_row(left), build_restored_row(right))[1] == 1
    assert compute_distances(build_restored_row(left, right), build_restored_row(left))[1] == pytest.approx(
        1 / 3, abs=0.06
    )
    assert np.isnan(compute_distances(build_restored_row(left), build_restored_row())[1])


def test_compass_search_aligns_offset_restorations():
    assert (
        compute_distances(
            build_row_template([1, 2], [build_filling(280, 440, 30, 20)]),
            build_row_template([1, 2], [build_filling(286, 445, 30, 20)]),
        )[1]
        < 0.1
    )


def test_restoration_outside_field_of_view_is_ignored():
    occlusal, root = build_filling(280, 440, 40, 30), build_filling(292, 310, 16, 60)
    crowns = transform_outlines(build_row_template([1, 2], [occlusal]), lambda points: np.maximum(points - (0, 380), 0))
    assert compute_distances(crowns, build_row_template([1, 2], [occlusal, root]))[1] < 0.08


@pytest.mark.parametrize("scale", [(0, 1), (1, 0), (0, 0)])
def test_zero_area_outlines_give_finite_distance(scale):
    intact = build_row_template([1, 2], [build_filling(280, 440, 40, 30)])
    degenerate = transform_outlines(intact, lambda points: points * scale + 50)
    for pm, am in ((degenerate, intact), (intact, degenerate), (degenerate, degenerate)):
        assert 0 <= compute_distances(pm, am)[0] <= OUTLIER_DISTANCE * 1.001
