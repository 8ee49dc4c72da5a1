"""Synthetic bitewings as PNG files, for tests that run the real engine."""

import io
from functools import cache

import numpy as np
from PIL import Image

from matching.lab import synthetic
from matching.services.intake import uploads

FIRST_SEED = 7_100_000_000  # outside the seed range of the training content
# Horizontal and vertical degrees by visit. Synthetic films at nearly equal angles are classified as copies.
BEAM_ANGLES = ((0, 8), (14, -2), (-14, 16), (0, -8))
CLOSE_BEAM_ANGLES = (9, 7)  # near enough to visit 0 for one film of person 0 to be credible


def encode_png(image):
    buffer = io.BytesIO()
    Image.fromarray(np.rint(image * 255).astype(np.uint8)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


@cache
def render_film(person_index, visit=0, *, mirrored=False, beam_angles=None):
    """Return a left bitewing as PNG bytes. Each `visit`, from 0 to 3, has a noise seed and default `beam_angles`."""
    person = synthetic.make_person(FIRST_SEED + person_index)
    horizontal, vertical = beam_angles or BEAM_ANGLES[visit]
    image = synthetic.bitewing(person, tooth=36, seed=visit, horizontal=horizontal, vertical=vertical).image
    return encode_png(image[:, ::-1] if mirrored else image)


def upload_film(owner, content, name="film.png"):
    """Upload `content` for `owner`, and return its first radiograph, whose analysis is still queued."""
    return uploads.add_file(owner, name, content, by=None)[0].radiographs[0]
