"""Trials on repeat exposures unseen by the descriptor: simulated from held-out panoramics, and synthetic."""

from collections.abc import Iterator
from pathlib import Path

import torch

from matching.common.parallel import parallel_map
from matching.engine.extraction.pipeline import UnsearchableImageError, extract_features
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.types.enums import Modality
from matching.engine.types.geometry import Array, Image, get_size
from matching.engine.types.template import FeatureTemplate
from matching.lab import synthetic
from matching.lab.fixtures.repeat_pairs import crop_film
from matching.lab.training.augmentation.repeat_exposure import (
    build_pixel_grid,
    sample_images,
    sample_second_geometry,
    simulate_detector,
    simulate_exposure,
)
from matching.lab.training.augmentation.source_layers import SourceLayer
from matching.lab.training.calibration.trials import Trial
from matching.lab.training.common.examples import read_greyscale
from matching.lab.training.common.loop import DEVICE
from matching.lab.training.descriptor.sources import load_labelled_source, split_panoramics
from matching.lab.training.descriptor.synthetic_pairs import render_two_visits

FIRST_PERSON = 7_000_000
TEXTURE_DONOR_COUNT = 4
FILMS_PER_PANORAMIC = 7  # cut from each simulated panoramic


def _extract_templates(images: list[Image]) -> list[FeatureTemplate]:
    def extract_template(image: Image) -> FeatureTemplate:
        try:
            return extract_features(image[None], Modality.DENTAL)
        except UnsearchableImageError:  # a few simulated crops are saturated; without feature maps they are skipped
            return FeatureTemplate(Modality.DENTAL, get_size(image), estimate_view(image))

    return list(parallel_map(extract_template, images))


def _simulate_repeat(source: Array, donor_image: Image) -> Image:
    """Return a repeat of `source` with two visits' changes, since the enrolled image has had none."""
    layers = torch.tensor(source, device=DEVICE)[None] / 255
    image, ghost = layers[:, SourceLayer.FIRST, None], torch.tensor(donor_image, device=DEVICE)[None, None]
    for texture in (ghost, ghost.flip(-1)):
        image = simulate_exposure(image, layers, torch.zeros_like(image), texture)
    positions = sample_second_geometry(layers, build_pixel_grid(image.shape[-2], image.shape[-1], image.device), 0.8)
    repeat: Image = simulate_detector(sample_images(image, positions))[0, 0].cpu().numpy()
    return repeat


def iter_simulated_trials(directory: Path) -> Iterator[Trial]:
    """Yield a trial for each pair of views, from the labelled panoramics in `directory`."""
    torch.manual_seed(0)
    training, held_out = split_panoramics(directory)
    # Each repeat gets some of a donor's texture, so the donors are not enrolled.
    donors, images = (
        [read_greyscale(path) for path in paths]
        for paths in (training[:TEXTURE_DONOR_COUNT], held_out + training[TEXTURE_DONOR_COUNT:])
    )
    sources = [load_labelled_source(path, seed) for seed, path in enumerate(held_out)]
    repeats = [_simulate_repeat(source, donors[index % TEXTURE_DONOR_COUNT]) for index, source in enumerate(sources)]
    films = [
        crop_film(repeat, FILMS_PER_PANORAMIC * index + film_index)
        for index, repeat in enumerate(repeats)
        for film_index in range(FILMS_PER_PANORAMIC)
    ]
    queries = [(film, index // FILMS_PER_PANORAMIC) for index, film in enumerate(_extract_templates(films))]
    records = _extract_templates(images)
    yield Trial("Simulated: film to panoramic", records, queries)
    film_records = _extract_templates(
        [crop_film(image, FILMS_PER_PANORAMIC * index) for index, image in enumerate(images)]
    )
    yield Trial("Simulated: film to film", film_records, queries[::FILMS_PER_PANORAMIC])
    panoramic_probes = [(repeat, index) for index, repeat in enumerate(_extract_templates(repeats))]
    yield Trial("Simulated: panoramic to panoramic", records, panoramic_probes)


def iter_synthetic_trials(person_count: int) -> Iterator[Trial]:
    """Yield a trial for each pair of views, from synthetic people."""

    def extract_visits(count: int, seed_offset: int, *, am_film: bool) -> list[list[FeatureTemplate]]:
        seeds = range(FIRST_PERSON + seed_offset, FIRST_PERSON + seed_offset + count)
        pairs = [render_two_visits(seed, am_film=am_film) for seed in seeds]
        return [_extract_templates([pair[side].image for pair in pairs]) for side in (0, 1)]

    pm, am = extract_visits(person_count, 0, am_film=True)
    yield Trial("Synthetic: film to film", am, [(film, index) for index, film in enumerate(pm)])
    pm, am = extract_visits(person_count // 2, person_count, am_film=False)
    yield Trial("Synthetic: film to panoramic", am, [(film, index) for index, film in enumerate(pm)])
    treated_people = (
        synthetic.treated(synthetic.make_person(FIRST_PERSON + person_count + index), years=5, seed=index)
        for index in range(person_count // 6)
    )
    pm = _extract_templates([synthetic.panoramic(person, seed=3).image for person in treated_people])
    yield Trial("Synthetic: panoramic to panoramic", am, [(probe, index) for index, probe in enumerate(pm)])
