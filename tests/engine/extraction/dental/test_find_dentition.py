"""From the segmenter's maps, which these tests draw, to numbered teeth and classified restorations."""

import numpy as np
import pytest

from matching.engine.extraction.dental import segmentation
from matching.engine.extraction.dental.numbering import ARCHES
from matching.engine.extraction.dental.restoration_regions import CELL_TO_PIXEL
from matching.engine.extraction.dental.tooth_maps import (
    CORONAL_KINDS,
    OFFSET_UNIT_CELLS,
    RestorationChannel,
    ShapeChannel,
    ToothMaps,
)
from matching.engine.types.enums import View
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate

HEIGHT, WIDTH = 160, 256  # at 4 pixels per mm
TOOTH_ROWS, CROWN_ROWS = slice(32, 128), slice(32, 64)
COLUMNS = {35: slice(48, 88), 36: slice(96, 144), 37: slice(152, 200)}
LOGIT = 9.0


@pytest.fixture
def maps(monkeypatch):
    """The maps of three sound lower teeth, which `find_dentition` receives in place of the network's."""
    shapes = np.full((len(ShapeChannel), HEIGHT // 2, WIDTH // 2), -LOGIT, np.float32)
    position_logits = np.zeros((32, HEIGHT // 4, WIDTH // 4), np.float32)
    for fdi, columns in COLUMNS.items():
        y, x = np.mgrid[TOOTH_ROWS.start // 2 : TOOTH_ROWS.stop // 2, columns.start // 2 : columns.stop // 2]
        shapes[ShapeChannel.TOOTH, y, x] = LOGIT
        shapes[ShapeChannel.RIGHT, y, x] = (round(x.mean()) - x) / OFFSET_UNIT_CELLS
        shapes[ShapeChannel.DOWN, y, x] = (round(y.mean()) - y) / OFFSET_UNIT_CELLS
        position_logits[ARCHES.ravel().tolist().index(fdi), y // 2, x // 2] = LOGIT
    restoration_logits = np.full((6, HEIGHT, WIDTH), -LOGIT, np.float32)
    primary_logits = np.full((HEIGHT // 16, WIDTH // 16), -LOGIT, np.float32)
    drawn_maps = ToothMaps(shapes, position_logits, restoration_logits, primary_logits, 2, CELL_TO_PIXEL)
    monkeypatch.setattr(segmentation, "compute_tooth_maps", lambda image, view_estimate: drawn_maps)
    return drawn_maps


def draw_restoration(maps, kind, rows, columns):
    maps.restoration_logits[RestorationChannel.CORONAL, rows, columns] = LOGIT
    maps.restoration_logits[RestorationChannel.FIRST_KIND + CORONAL_KINDS.index(kind), rows, columns] = LOGIT


def find_numbers_and_restorations():
    image = np.zeros((HEIGHT, WIDTH), np.float32)
    dentition = segmentation.find_dentition(image, ViewEstimate(View.PANORAMIC, 4, Orientation()))
    fdi_by_index = {index: tooth.fdi for index, tooth in enumerate(dentition.teeth)}
    restorations = {(fdi_by_index.get(region.tooth), region.kind) for region in dentition.restorations}
    return list(fdi_by_index.values()), restorations


def test_restorations_are_classified_and_assigned_to_their_teeth(maps):
    draw_restoration(maps, "filling", slice(34, 50), slice(60, 94))  # reaches slightly into the margin of 36
    draw_restoration(maps, "crown", CROWN_ROWS, COLUMNS[37])
    maps.restoration_logits[RestorationChannel.ROOT_FILLING, 64:120, 172:178] = LOGIT
    draw_restoration(maps, "filling", slice(4, 16), slice(220, 240))  # a side marker, outside every tooth
    assert find_numbers_and_restorations() == ([35, 36, 37], {(35, "filling"), (37, "crown"), (37, "root_filling")})


def test_implant_is_not_a_tooth(maps):
    draw_restoration(maps, "crown", CROWN_ROWS, COLUMNS[36])
    draw_restoration(maps, "implant", slice(64, 128), slice(104, 136))
    assert find_numbers_and_restorations() == ([35, 37], {(None, "implant"), (None, "crown")})


def test_bridge_of_one_unit_is_classified_by_shape(maps):
    draw_restoration(maps, "bridge", CROWN_ROWS, slice(56, 72))
    draw_restoration(maps, "bridge", CROWN_ROWS, COLUMNS[36])
    draw_restoration(maps, "bridge", slice(64, 128), slice(220, 240))
    assert find_numbers_and_restorations() == ([35, 36, 37], {(35, "filling"), (36, "crown"), (None, "implant")})


def test_pontic_is_not_a_tooth(maps):
    draw_restoration(maps, "bridge", CROWN_ROWS, slice(48, 200))
    draw_restoration(maps, "bridge", TOOTH_ROWS, COLUMNS[36])
    assert find_numbers_and_restorations() == ([35, 37], {(35, "bridge"), (None, "bridge"), (37, "bridge")})


def test_retained_primary_tooth_is_unnumbered(maps):
    maps.primary_logits[2:6, 3:5] = LOGIT
    assert find_numbers_and_restorations()[0] == [None, 36, 37]


def test_no_tooth_of_a_child_is_numbered(maps):
    maps.primary_logits[1:9, 3:9] = LOGIT
    assert find_numbers_and_restorations()[0] == [None, None, None]
