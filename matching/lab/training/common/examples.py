"""Radiographs with known teeth: the training data of the segmenter and the view classifier."""

import json
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import PIL.Image

from matching.engine.extraction.dental.numbering import ARCHES
from matching.engine.extraction.dental.tooth_maps import PIXELS_PER_MM
from matching.engine.extraction.view_classifier import (
    ANGIOGRAM_WIDTH_MM,
    PANORAMIC_WIDTH_MM,
    estimate_view,
    resize_image,
)
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image, compute_resize_transform, get_size, transform_points
from matching.lab import synthetic
from matching.lab.synthetic.angiograms import cine_run

FIRST_PERSON = 1_000_000  # far from the synthetic people of the demo and the tests

Result = TypeVar("Result")


@dataclass(frozen=True)
class Example:
    image: Image  # upright, bone bright
    view: View
    pixels_per_mm: float
    dentition: Dentition = field(default_factory=Dentition)
    is_synthetic: bool = False  # synthetic, so that every tooth is outlined
    class_labels: Array | None = None  # a label map, as defined in `class_labels`; None if all is unknown


def load_labelled_panoramics(directory: Path) -> list[Example]:
    """Load each NAME.jpg beside a NAME.json that holds {"teeth": [{"fdi": 36, "outline": [[x, y], ...]}]}."""
    examples = []
    for labels in sorted(directory.glob("*.json")):
        image, dentition = (
            read_greyscale(labels.with_suffix(".jpg")),
            Dentition.from_json(json.loads(labels.read_bytes())),
        )
        examples.append(Example(image, View.PANORAMIC, image.shape[1] / PANORAMIC_WIDTH_MM, dentition))
    return examples


def build_corrected_example(image: Image, dentition: Dentition) -> Example:
    """Return a radiograph that an examiner outlined, set upright and resampled to the training scale."""
    view_estimate = estimate_view(image)
    view = View.PANORAMIC if view_estimate.view is View.PANORAMIC else View.FILM
    image, dentition = view_estimate.upright.apply(image), dentition.reorient(view_estimate.upright, get_size(image))
    width, height = (round(side * PIXELS_PER_MM[view] / view_estimate.pixels_per_mm) for side in get_size(image))
    transform = compute_resize_transform(get_size(image), (width, height))
    teeth = tuple(replace(tooth, outline=transform_points(tooth.outline, transform)) for tooth in dentition.teeth)
    return Example(resize_image(image, (width, height)), view, PIXELS_PER_MM[view], Dentition(teeth))


def generate_synthetic_examples(person_count: int) -> list[Example]:
    return [
        example
        for person_examples in generate_in_parallel(_generate_dental_examples, person_count)
        for example in person_examples
    ]


def load_angiogram_examples(directory: Path | None, person_count: int) -> list[Example]:
    """Return the JPEG frames under `directory`, and one frame of each of `person_count` synthetic people."""
    real = [read_greyscale(path) for path in sorted(directory.rglob("*.jpg"))] if directory else []
    return [
        Example(image, View.ANGIOGRAM, image.shape[1] / ANGIOGRAM_WIDTH_MM, is_synthetic=is_synthetic)
        for is_synthetic, images in ((False, real), (True, generate_in_parallel(_generate_angiogram, person_count)))
        for image in images
    ]


def generate_in_parallel(generate: Callable[[int], Result], count: int) -> list[Result]:
    """Call the module-level function `generate` in worker processes, with `count` seeds from FIRST_PERSON on."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(generate, range(FIRST_PERSON, FIRST_PERSON + count), chunksize=1 + count // 200))


def read_greyscale(path: Path) -> Image:
    """Return the image at `path` as float32 from 0 to 1."""
    with PIL.Image.open(path) as image:
        return (np.asarray(image.convert("L")) / 255).astype(np.float32)


def _generate_dental_examples(seed: int) -> list[Example]:
    """Return a panoramic, a bitewing and five periapicals of one synthetic person."""
    rng = np.random.default_rng(seed)
    person = synthetic.treated(synthetic.make_person(seed), years=int(rng.integers(1, 25)), seed=seed)
    if rng.random() < 0.15:
        person = synthetic.after_death(person, seed=seed)
    exposures = [
        (View.PANORAMIC, synthetic.panoramic(person, seed=seed, pixels_per_mm=4)),
        (View.FILM, synthetic.bitewing(person, tooth=int(rng.choice([35, 36, 45, 46])), seed=seed, pixels_per_mm=6)),
    ]
    # Upper molars are the hardest to outline, and panoramics show their roots worst.
    for index, tooth in enumerate([*rng.choice(ARCHES[:, 1:-1].ravel(), 4), rng.choice([16, 17, 26, 27])]):
        film = synthetic.periapical(person, tooth=int(tooth), seed=5 * seed + index, pixels_per_mm=6)
        exposures.append((View.FILM, film))
    return [
        Example(exposure.image, view, exposure.pixels_per_mm, exposure.dentition, is_synthetic=True)
        for view, exposure in exposures
    ]


def _generate_angiogram(seed: int) -> Image:
    frame: Image = cine_run(seed, view=seed % 8, count=6, side=256)[seed % 6]
    return frame
