"""Generation of the synthetic reference impostors that ship with the weights."""

import numpy as np

from matching.engine.extraction.dental.features import extract_dental_feature_maps
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.matchers.fused.reference_impostors import REFERENCE_IMPOSTORS_PATH
from matching.lab import synthetic

FIRST_PERSON = 8_000_000
# Enough of each region of the mouth to fill the ranks of a cohort.
PANORAMIC_COUNT = 6
BITEWING_TEETH = (36, 35, 36, 37) * 3
PERIAPICAL_TEETH = (11, 14, 16, 31, 34, 36) * 6


def write_reference_impostors() -> None:
    people = map(synthetic.make_person, range(FIRST_PERSON, FIRST_PERSON + 1000))
    exposures = [
        *(synthetic.panoramic(next(people)) for _ in range(PANORAMIC_COUNT)),
        *(synthetic.bitewing(next(people), tooth) for tooth in BITEWING_TEETH),
        *(synthetic.periapical(next(people), tooth) for tooth in PERIAPICAL_TEETH),
    ]
    images = {
        f"{exposure.layout.view}-{index}": extract_dental_feature_maps(exposure.image, estimate_view(exposure.image))[
            0
        ].image
        for index, exposure in enumerate(exposures)
    }
    np.savez_compressed(REFERENCE_IMPOSTORS_PATH, allow_pickle=False, **images)
