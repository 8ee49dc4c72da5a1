import cv2
import numpy as np
import pytest

from matching.engine.extraction.angiography.static_structures import compute_vessel_maps
from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX, segment_arteries
from matching.lab.synthetic.angiograms import Gantry, Injection
from matching.lab.synthetic.chest import render_chest
from matching.lab.synthetic.coronaries import build_coronary_tree

BEATING = [(0.0, 1000), (0.2, 1000), (0.4, 1000), (0.7, 1000)]  # (cardiac phase, mm filled) for each frame
FILLING_FROM_EMPTY = [(0, 0), (0, 60), (0, 120), (0, 1000)]
FILLING_FROM_HALF_FULL = [(0, 90), (0, 110), (0, 140), (0, 1000)]
STATIC = [(0, 1000)] * 4


def render_run(schedule, static_attenuation=0, jitter_px=0):
    """Return the frames, and the depth of contrast in the last one."""
    rng = np.random.default_rng(1)
    injection = Injection(build_coronary_tree(1), rng)
    background = render_chest(rng) + static_attenuation
    frames = []
    for index, (phase, front) in enumerate(schedule):
        contrast = injection.render_projection(Gantry(-25, 30), phase, WORKING_SIDE_PX, front=front).arteries
        contrast = np.roll(contrast, jitter_px * (index % 2), axis=1)
        frames.append(
            0.5 * np.exp(-background - 0.2 * contrast) + rng.normal(0, 0.008, (WORKING_SIDE_PX, WORKING_SIDE_PX))
        )
    return np.clip(frames, 0, 1).astype(np.float32), contrast


@pytest.mark.parametrize("schedule", [BEATING, FILLING_FROM_EMPTY], ids=["beating", "filling"])
def test_artery_shaped_static_structure_is_removed(schedule):
    other_tree = (
        Injection(build_coronary_tree(2), np.random.default_rng(2))
        .render_projection(Gantry(40, -25), 0, WORKING_SIDE_PX)
        .arteries
    )
    static_depth = other_tree * (np.arange(WORKING_SIDE_PX) > 190)
    frames, contrast = render_run(schedule, static_attenuation=0.2 * static_depth)
    is_only_static = (static_depth > 0.8) & (cv2.dilate(contrast, np.ones((5, 5), np.uint8)) == 0)

    single_frame_mask = segment_arteries(compute_vessel_maps(frames[-1:])[0])
    mask = segment_arteries(compute_vessel_maps(frames)[-1])

    assert single_frame_mask[is_only_static].mean() > 0.5
    assert mask[is_only_static].mean() < 0.05
    assert mask[contrast > 0.8].mean() > 0.85


@pytest.mark.parametrize(
    ("schedule", "jitter_px"),
    [(STATIC, 0), (STATIC, 2), (FILLING_FROM_HALF_FULL, 0), (STATIC[:1], 0)],
    ids=["static", "static with jitter", "no empty frame", "single frame"],
)
def test_motionless_filled_tree_is_preserved(schedule, jitter_px):
    frames, contrast = render_run(schedule, jitter_px=jitter_px)

    mask = segment_arteries(compute_vessel_maps(frames)[-1])

    assert mask[contrast > 0.8].mean() > 0.9
