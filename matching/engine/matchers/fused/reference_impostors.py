"""Synthetic radiographs that ship with the weights, so that every search has look-alike impostors as a cohort."""

from functools import cache

import numpy as np

from matching.engine.extraction.dental.features import NETWORK_NAME, PIXELS_PER_MM
from matching.engine.extraction.feature_maps import extract_feature_map
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import get_size
from matching.engine.types.orientation import Orientation
from matching.engine.types.paths import WEIGHTS_DIRECTORY
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate

# Arrays of `FeatureMap.image`, each named by its view and a number.
REFERENCE_IMPOSTORS_PATH = WEIGHTS_DIRECTORY / "dental-strangers.npz"


@cache
def load_reference_impostors(view: View) -> tuple[FeatureTemplate, ...]:
    """Return each stored image of `view` twice, since a mirrored jaw serves as another impostor."""
    with np.load(REFERENCE_IMPOSTORS_PATH) as stored:
        images = [stored[name] for name in stored if name.startswith(view)]
    view_estimate = ViewEstimate(view, PIXELS_PER_MM, Orientation())
    impostors = []
    for image in images:
        original = extract_feature_map(NETWORK_NAME, image / np.float32(255), image > 0, np.eye(3))
        for feature_map in (original, original.flip(1, 0)):
            impostors.append(
                FeatureTemplate(Modality.DENTAL, get_size(image), view_estimate, feature_maps=(feature_map,))
            )
    return tuple(impostors)
