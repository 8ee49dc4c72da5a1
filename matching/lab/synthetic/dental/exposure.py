"""Simulated radiographs of a synthetic person, with ground-truth labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import View
from matching.engine.types.geometry import Image, Points
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.synthetic.dental.arch import compute_arch_length, get_tooth_pose
from matching.lab.synthetic.dental.beam import Beam, create_film_beam, create_panoramic_beam
from matching.lab.synthetic.dental.bones import build_jaws
from matching.lab.synthetic.dental.detector import simulate_detector
from matching.lab.synthetic.dental.ghosts import generate_ghost_shapes
from matching.lab.synthetic.dental.person import Person, RandomStream, is_upper
from matching.lab.synthetic.dental.shapes import Shape, render_shapes
from matching.lab.synthetic.dental.tooth_shadows import project_teeth
from matching.lab.synthetic.dental.trabeculae import render_trabeculae

_FILM_SIZE_MM = (40, 30)  # a size 2 film
_JAW_ATTENUATION, _CHEEK_ATTENUATION = 0.42, 0.09  # attenuation
_TRABECULAR_CONTRAST = {View.FILM: 0.046, View.PANORAMIC: 0.03}  # a panoramic has a thinner focal trough
_CANCELLOUS_PER_MM, _LAMINA_DURA_PER_MM = 0.036, 0.06  # the lamina's is in excess of cancellous bone


@dataclass(frozen=True)
class Exposure:
    """A rendered radiograph with its ground-truth dentition and projection geometry."""

    image: Image  # upright, with the person's right on the left
    dentition: Dentition
    view: View
    person: Person
    beam: Beam

    @property
    def pixels_per_mm(self) -> float:
        return self.beam.pixels_per_mm

    @property
    def layout(self) -> ViewEstimate:
        return ViewEstimate(self.view, self.pixels_per_mm, Orientation())


def bitewing(
    person: Person,
    tooth: int = 36,
    *,
    seed: int = 0,
    pixels_per_mm: float = 12,
    horizontal: float | None = None,
    vertical: float | None = None,
) -> Exposure:
    """Render the crowns of both jaws around `tooth`. Angles are in degrees; None samples them from `seed`."""
    rng = RandomStream.EXPOSURE.create_rng(person.seed, seed, tooth, 1)
    s, y, default_horizontal, default_vertical = rng.normal(
        (get_tooth_pose(person, tooth).origin[0], 0.5, 0, 7), (2.5, 1, 5, 3)
    )
    beam = create_film_beam(
        person.seed,
        rng,
        centre=(s, y),
        film_mm=_FILM_SIZE_MM,
        horizontal=default_horizontal if horizontal is None else horizontal,
        vertical=default_vertical if vertical is None else vertical,
        gape=rng.uniform(-0.6, 1.2),
        pixels_per_mm=pixels_per_mm,
    )
    return _render_exposure(person, beam, View.FILM, rng)


def periapical(
    person: Person,
    tooth: int = 36,
    *,
    seed: int = 0,
    pixels_per_mm: float = 12,
    horizontal: float | None = None,
    vertical: float | None = None,
) -> Exposure:
    """Render `tooth` and its neighbours from crown to apex, in portrait if anterior. Angles are as in `bitewing`."""
    rng = RandomStream.EXPOSURE.create_rng(person.seed, seed, tooth, 2)
    is_anterior = tooth % 10 <= 3
    gape = 25.0  # the holder keeps the other jaw out of view
    s, y, _ = get_tooth_pose(person, tooth).to_jaw_space(0, 15 if is_anterior else 12.5)
    means = (s, y, 0, 16) if is_upper(tooth) else (s, y + gape, 0, -6)
    s, y, default_horizontal, default_vertical = means + rng.standard_normal(4).clip(-3, 3) * (2.5, 1.3, 6, 6)
    beam = create_film_beam(
        person.seed,
        rng,
        centre=(s, y),
        film_mm=_FILM_SIZE_MM[::-1] if is_anterior else _FILM_SIZE_MM,
        horizontal=default_horizontal if horizontal is None else horizontal,
        vertical=default_vertical if vertical is None else vertical,
        gape=gape,
        pixels_per_mm=pixels_per_mm,
    )
    return _render_exposure(person, beam, View.FILM, rng)


def panoramic(person: Person, *, seed: int = 0, pixels_per_mm: float = 4) -> Exposure:
    """Render both jaws from condyle to condyle. `seed` determines the head pose and the machine settings."""
    rng = RandomStream.EXPOSURE.create_rng(person.seed, seed, 0, 3)
    beam = create_panoramic_beam(person.seed, rng, pixels_per_mm=pixels_per_mm)
    return _render_exposure(person, beam, View.PANORAMIC, rng, generate_ghost_shapes(person.seed, rng))


def carried(points: Points, source: Exposure, target: Exposure) -> Points:
    """Map `points` in `source` pixels to `target` pixels, which may be out of bounds.

    The mapping is exact at depth d = 0. Buccal and lingual anatomy is displaced by its parallax.
    """
    if source.person.seed != target.person.seed:
        seeds = source.person.seed, target.person.seed
        raise ValueError(f"Expected exposures of one person, got person seeds {seeds}.")
    jaw_points, lower = source.beam.back_project(points)
    return target.beam.project(jaw_points, lower=lower)


def corresponding_points(first: Exposure, second: Exposure, *, spacing_mm: float = 2) -> tuple[Points, Points]:
    """Return a grid over the teeth and alveolar bone visible in both exposures, in the pixels of each."""
    length = compute_arch_length(first.person.seed) + 5
    s, y = np.meshgrid(np.arange(-length, length, spacing_mm), np.arange(0.5, 32, spacing_mm))
    grid = np.stack([s, y, np.zeros_like(s)], axis=-1).reshape(-1, 3)
    grid = np.vstack([grid, grid * (1, -1, 1)])
    points = first.beam.project(grid, lower=grid[:, 1] > 0)
    second_points = carried(points, first, second)
    visible_in_both = first.beam.is_in_bounds(points) & second.beam.is_in_bounds(second_points)
    return points[visible_in_both], second_points[visible_in_both]


def _render_exposure(
    person: Person, beam: Beam, view: View, rng: np.random.Generator, extra_shapes: Iterable[Shape] = ()
) -> Exposure:
    teeth = project_teeth(person, beam)
    jaws = build_jaws(person)
    alveolar = np.maximum(render_shapes(jaws.alveolar, beam), 0)
    # Roots displace cancellous bone, which reduces the texture's contrast.
    texture = (
        _TRABECULAR_CONTRAST[view] * render_trabeculae(person.seed, beam) * np.maximum(1 - teeth.sockets / 11, 0.25)
    )
    bone = alveolar * (
        _JAW_ATTENUATION + texture - _CANCELLOUS_PER_MM * teeth.sockets + _LAMINA_DURA_PER_MM * teeth.lamina_dura
    )
    attenuation = _CHEEK_ATTENUATION + teeth.attenuation + bone + render_shapes([*jaws.detail, *extra_shapes], beam)
    image = simulate_detector(attenuation, beam.pixels_per_mm, rng, panoramic=view is View.PANORAMIC)
    return Exposure(image, teeth.dentition, view, person, beam)
