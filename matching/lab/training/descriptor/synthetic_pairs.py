"""Two visits of one synthetic person, whose exposures differ by true parallax."""

import cv2
import numpy as np

from matching.engine.types.dentition import Jaw
from matching.engine.types.geometry import Array, compute_resize_transform, get_size, transform_points
from matching.lab.synthetic import (
    Exposure,
    Person,
    after_death,
    bitewing,
    carried,
    make_person,
    panoramic,
    periapical,
    treated,
)
from matching.lab.training.augmentation.source_layers import SourceLayer
from matching.lab.training.descriptor.sources import CANVAS_SIDE_PX, build_layers


def render_two_visits(seed: int, *, am_film: bool, pixels_per_mm: float = 8) -> tuple[Exposure, Exposure]:
    """Return a film, and an earlier film or panoramic of the same region, with realistically varied beam angles."""
    rng = np.random.default_rng(seed)
    before = make_person(seed)
    after = treated(before, years=int(rng.integers(0, 9)), seed=seed)
    after = after_death(after, seed=seed) if rng.random() < 0.2 else after
    tooth = int(10 * rng.integers(1, 5) + rng.choice([1, 2, 3, 4, 5, 5, 6, 6, 6, 7, 7]))

    def render_film(person: Person, visit: int) -> Exposure:
        if tooth % 10 > 3 and rng.random() < 0.15:
            return bitewing(person, tooth, seed=visit, pixels_per_mm=pixels_per_mm)
        angles = rng.normal((0, 18 if tooth < 30 else -6), (9, 10)).clip(-40, 40).tolist()
        return periapical(
            person, tooth, seed=visit, pixels_per_mm=pixels_per_mm, horizontal=angles[0], vertical=angles[1]
        )

    return render_film(after, 1), render_film(before, 2) if am_film else panoramic(before, seed=2)


def generate_synthetic_source(seed: int) -> Array:
    """Return SourceLayer channels, with the second exposure resampled into the coordinates of the first."""
    cv2.setNumThreads(1)
    first, second = render_two_visits(seed, am_film=seed % 10 >= 3)
    grid = np.indices((CANVAS_SIDE_PX, CANVAS_SIDE_PX))[::-1].reshape(2, -1).T - (CANVAS_SIDE_PX - 1) / 2
    zoom, centre = first.pixels_per_mm / 4, (np.array(get_size(first.image)) - 1) / 2

    def resample_exposure(exposure: Exposure, points: Array) -> list[Array]:
        size = get_size(exposure.image)
        width, height = (round(side * 4 / exposure.pixels_per_mm) for side in size)
        image = cv2.resize(exposure.image, (width, height), interpolation=cv2.INTER_AREA)
        positions = (
            transform_points(points, compute_resize_transform(size, (width, height)))
            .reshape(CANVAS_SIDE_PX, CANVAS_SIDE_PX, 2)
            .astype(np.float32)
        )
        layers = (
            cv2.remap(layer, positions[..., 0], positions[..., 1], cv2.INTER_LINEAR)
            for layer in (image, np.ones_like(image))
        )
        return [(layer * 255).round().astype(np.uint8) for layer in layers]

    points = grid * zoom + centre
    image, valid = resample_exposure(first, points)
    teeth = [
        ((tooth.outline - centre) / zoom + (CANVAS_SIDE_PX - 1) / 2, tooth.jaw == Jaw.UPPER)
        for tooth in first.dentition.teeth
    ]
    layers = build_layers(image, teeth, np.random.default_rng(seed))
    layers[SourceLayer.FIRST_VALID] = valid
    layers[SourceLayer.SECOND], layers[SourceLayer.SECOND_VALID] = resample_exposure(
        second, carried(points, first, second)
    )
    return layers
