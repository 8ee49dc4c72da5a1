import cv2
import numpy as np
import pytest

from matching.engine.extraction.dental.restorations import find_restorations
from matching.engine.extraction.pipeline import extract_features
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Method
from matching.lab import synthetic


def find_restored_fdi_numbers(image):
    """Return the FDI numbers of the teeth with detected restorations, before and after the filter."""
    template = extract_features(image[None], method=Method.PAPER)
    teeth = template.dentition.teeth
    unfiltered = find_restorations(image, teeth, template.view_estimate)
    return [
        {teeth[restoration.tooth].fdi for restoration in restorations}
        for restorations in (unfiltered, template.paper_dentition.restorations)
    ]


def sharpen_image(image):
    image = (3 * image - 2 * cv2.GaussianBlur(image, (0, 0), 3)).clip(0, 1)
    return cv2.createCLAHE(2, (4, 4)).apply((255 * image).astype(np.uint8)) / np.float32(255)


@pytest.mark.slow
def test_filter_rejects_sharpened_enamel():
    unfiltered_count = filtered_count = 0
    for seed in range(6):
        exposure = synthetic.panoramic(synthetic.make_person(seed, age=18), seed=seed)
        unfiltered, filtered = find_restored_fdi_numbers(sharpen_image(exposure.image))
        unfiltered_count += len(unfiltered)
        filtered_count += len(filtered)
    assert filtered_count <= 2 < unfiltered_count


@pytest.mark.slow
def test_filter_preserves_true_restorations_after_rotation_and_inversion():
    exposure = synthetic.panoramic(synthetic.make_person(3, age=65))
    expected = {exposure.dentition.teeth[restoration.tooth].fdi for restoration in exposure.dentition.restorations}
    for orientation in Orientation(), Orientation(1, negative=True):
        unfiltered, filtered = find_restored_fdi_numbers(orientation.apply(exposure.image))
        assert filtered & expected == unfiltered & expected != set()
