from itertools import product

import numpy as np
import pytest

from matching.engine.types.geometry import get_size, transform_points
from matching.engine.types.orientation import Orientation

ORIENTATIONS = [Orientation(*fields) for fields in product(range(4), (False, True), (False, True))]
IMAGE = np.random.default_rng(0).integers(0, 256, (5, 7)) / 256


@pytest.mark.parametrize("orientation", ORIENTATIONS, ids=str)
def test_compute_transform_agrees_with_apply(orientation):
    rows, columns = np.indices(IMAGE.shape).reshape(2, -1)
    transform = orientation.compute_transform(get_size(IMAGE))
    x, y = transform_points(np.column_stack([columns, rows]), transform).astype(int).T
    expected = 1 - IMAGE if orientation.negative else IMAGE
    assert (orientation.apply(IMAGE)[y, x] == expected.ravel()).all()


def test_composition_and_inverse_agree_with_apply():
    for first, second in product(ORIENTATIONS, ORIENTATIONS):
        assert np.array_equal(first.compose_with(second).apply(IMAGE), second.apply(first.apply(IMAGE)))
        assert first.compose_with(first.get_inverse()) == Orientation()
