"""Templates with exact outlines, for testing matchers independently of the segmenter."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from matching.engine.types.dentition import Dentition, Jaw, Restoration, Tooth
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab import synthetic


def build_template(exposure):
    """Return a template with the ground-truth dentition of `exposure` and no feature maps."""
    return FeatureTemplate(Modality.DENTAL, get_size(exposure.image), exposure.layout, exposure.dentition)


@cache
def render_panoramic(person_seed, visit=0):
    return synthetic.panoramic(synthetic.make_person(person_seed), seed=visit)


def reorient_template(template, orientation):
    """Return the template of the same radiograph after `orientation` is applied to its image."""
    inverse_rotation = orientation.get_inverse().compose_with(Orientation(mirrored=orientation.mirrored))
    return replace(
        template,
        size=orientation.get_output_size(template.size),
        view_estimate=replace(template.view_estimate, upright=Orientation(inverse_rotation.turns)),
        dentition=template.dentition.reorient(orientation, template.size),
    )


def build_tooth(x, seed):
    """Return an upper tooth of about 80 x 200 pixels, centred at (`x`, 400), with a shape determined by `seed`."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    radius = 1 + sum(rng.normal(0, 0.06) * np.cos(harmonic * angles + rng.uniform(0, 7)) for harmonic in range(2, 7))
    half_width = 34 + 8 * np.sin(angles)
    outline = np.column_stack([x + half_width * radius * np.cos(angles), 400 + 100 * radius * np.sin(angles)])
    return Tooth(outline, Jaw.UPPER)


def build_filling(x, y, width, height, tooth=0):
    return Restoration(np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], float), tooth)


def build_row_template(seeds, restorations=(), size=(2000, 1000)):
    """Return a film with one upper tooth for each of `seeds`, 90 pixels apart from x = 300."""
    teeth = tuple(build_tooth(300 + 90 * index, seed) for index, seed in enumerate(seeds))
    view_estimate = ViewEstimate(View.FILM, 10, Orientation())
    return FeatureTemplate(Modality.DENTAL, size, view_estimate, Dentition(teeth, tuple(restorations)))


def transform_outlines(template, transform, size=None):
    """Return `template` with `transform`, a function or an affine matrix, applied to every outline."""
    map_points = transform if callable(transform) else partial(transform_points, transform=transform)
    teeth = tuple(replace(tooth, outline=map_points(tooth.outline)) for tooth in template.dentition.teeth)
    restorations = tuple(
        replace(restoration, outline=map_points(restoration.outline)) for restoration in template.dentition.restorations
    )
    return replace(template, dentition=Dentition(teeth, restorations), size=size or template.size)


def build_similarity_transform(scale=1.0, degrees=0.0, x=0.0, y=0.0):
    a = scale * np.cos(np.radians(degrees))
    b = scale * np.sin(np.radians(degrees))
    return np.array([[a, -b, x], [b, a, y], [0, 0, 1]])
