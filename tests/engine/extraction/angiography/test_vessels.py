from itertools import pairwise

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from matching.engine.extraction.angiography.vessels import (
    WORKING_SIDE_PX,
    compute_vessel_map,
    resize_to_working_size,
    segment_arteries,
    trace_centrelines,
)
from matching.engine.types.geometry import transform_points
from matching.lab.synthetic.angiograms import Gantry, Injection
from matching.lab.synthetic.chest import render_chest
from matching.lab.synthetic.coronaries import build_coronary_tree


@pytest.mark.parametrize("person", range(3))
def test_vessel_map_has_high_recall_and_precision(person):
    rng = np.random.default_rng(person)
    shadow = Injection(build_coronary_tree(person), rng).render_projection(Gantry(-25, 30), 0, WORKING_SIDE_PX)
    frame = 0.5 * np.exp(-render_chest(rng) - 0.2 * (shadow.arteries + shadow.catheter)) + rng.normal(
        0, 0.008, (WORKING_SIDE_PX, WORKING_SIDE_PX)
    )
    mask = segment_arteries(compute_vessel_map(frame.clip(0, 1).astype(np.float32)))
    assert mask[shadow.arteries > 0.8].mean() > 0.9
    assert (shadow.arteries[mask] > 0).mean() > 0.85


def test_centrelines_follow_and_join_at_bifurcation():
    strokes = np.array([[[20, 50], [100, 50]], [[100, 50], [180, 10]], [[100, 50], [170, 110]]])
    lines = trace_centrelines(cv2.polylines(np.zeros((120, 200), np.uint8), list(strokes), False, (1,), 5) > 0)

    def sample_polylines(polylines):
        return np.concatenate([np.linspace(start, end, 100) for line in polylines for start, end in pairwise(line)])

    expected_points = sample_polylines(strokes)
    traced_points = sample_polylines(lines)
    assert len(lines) == 2
    assert KDTree(expected_points).query(traced_points)[0].max() < 2.5
    assert KDTree(traced_points).query(expected_points)[0].max() < 3


@pytest.mark.parametrize("shape", [(512, 512), (200, 260), (1000, 700)])
def test_resize_transform_maps_back_to_original_pixels(shape):
    frame = cv2.circle(np.zeros(shape, np.float32), (150, 110), 12, (1,), -1)
    (image,), to_original = resize_to_working_size(frame[None])
    rows, columns = np.indices(image.shape)
    centre = np.array([[np.average(columns, weights=image), np.average(rows, weights=image)]])
    assert image.shape == (WORKING_SIDE_PX, WORKING_SIDE_PX)
    assert transform_points(centre, to_original)[0] == pytest.approx([150, 110], abs=0.1)
