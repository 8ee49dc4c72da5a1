from itertools import product

import numpy as np
import pytest

from matching.engine.extraction.dental.contours import _minimise_energy, refine_outlines

PIXELS_PER_MM = 10


def create_circle(x, y, radius):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def render_disc(x, y, radius):
    rows, columns = np.indices((200, 200))
    noise = np.random.default_rng(0).normal(0, 0.02, rows.shape)
    return (0.3 + 0.3 * np.clip(radius - np.hypot(columns - x, rows - y) + 0.5, 0, 1) + noise).astype(np.float32)


@pytest.mark.parametrize(
    "initial_outline", [create_circle(100, 100, 46), create_circle(100, 100, 54), create_circle(103, 98, 50)]
)
def test_coarse_outline_converges_to_edge(initial_outline):
    [outline] = refine_outlines(render_disc(100, 100, 50), [initial_outline], PIXELS_PER_MM)
    assert np.abs(np.hypot(*(outline - 100).T) - 50).mean() < 0.15 * PIXELS_PER_MM


def test_outline_is_unchanged_on_constant_image():
    [outline] = refine_outlines(np.full((200, 200), 0.5, np.float32), [create_circle(100, 100, 50)], PIXELS_PER_MM)
    assert np.hypot(*(outline - 100).T) == pytest.approx(50, abs=0.3)


def test_dark_image_border_is_not_treated_as_edge():
    image = render_disc(20, 100, 50)
    image[:, :3] = 0  # a scanner's dark border
    [outline] = refine_outlines(image, [create_circle(20, 100, 48).clip(0)], PIXELS_PER_MM)
    border_points = outline[(outline[:, 0] < 20) & (np.abs(outline[:, 1] - 100) < 35)]
    assert len(border_points) > 10
    assert (border_points[:, 0] == 0).all()


@pytest.mark.parametrize("seed", range(10))
def test_minimum_energy_equals_exhaustive_search(seed):
    energy = np.random.default_rng(seed).normal(size=(5, 4))

    def compute_total_energy(states):
        differences = states - np.roll(states, 1)
        return (
            energy[np.arange(5), states].sum() + 0.3 * (differences**2).sum() if abs(differences).max() <= 2 else np.inf
        )

    assert compute_total_energy(_minimise_energy(energy, 0.3)) == pytest.approx(
        min(map(compute_total_energy, np.array([*product(range(4), repeat=5)])))
    )
