import json
from itertools import product

import numpy as np
import pytest
import safetensors.numpy

from matching.engine.types.dentition import Dentition, Jaw, orient_clockwise
from matching.engine.types.orientation import Orientation

SQUARE = [[1, 1], [4, 1], [4, 3], [1, 3]]
VALID_JSON = {
    "teeth": [{"fdi": 36, "jaw": "lower", "outline": SQUARE}, {"fdi": None, "jaw": "upper", "outline": SQUARE}],
    "dental_work": [
        {"tooth": 1, "outline": SQUARE},
        {"tooth": 0, "outline": SQUARE, "kind": "root_filling"},
        {"tooth": None, "outline": SQUARE, "kind": "implant"},
    ],
}


def test_json_round_trip_preserves_dentition():
    assert json.loads(json.dumps(Dentition.from_json(VALID_JSON).to_json())) == VALID_JSON


@pytest.mark.parametrize("data", [VALID_JSON, {"teeth": [], "dental_work": []}])
def test_array_round_trip_preserves_dentition(data):
    stored = safetensors.numpy.save(Dentition.from_json(data).to_arrays())
    assert Dentition.from_arrays(safetensors.numpy.load(stored)).to_json() == data


def test_feature_file_without_kinds_is_read():
    arrays = Dentition.from_json(VALID_JSON).to_arrays()
    del arrays["work_kinds"]
    assert [restoration.kind for restoration in Dentition.from_arrays(arrays).restorations] == [None] * 3


def test_from_json_derives_jaw_from_fdi_and_orients_outline_clockwise():
    (tooth,) = Dentition.from_json({"teeth": [{"fdi": 54, "jaw": "lower", "outline": SQUARE[::-1]}]}).teeth
    assert tooth.jaw is Jaw.UPPER
    assert tooth.outline.tolist() == SQUARE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "needs an outline"),
        ({"teeth": ["36"]}, "needs an outline"),
        ({"teeth": [{"outline": SQUARE}]}, "and a jaw"),
        ({"teeth": [{"fdi": 19, "outline": SQUARE}]}, "not an FDI"),
        ({"teeth": [{"fdi": "36", "outline": SQUARE}]}, "not an FDI"),
        ({"teeth": [{"fdi": 36, "outline": SQUARE[:2]}]}, "three points"),
        ({"teeth": [{"fdi": 36, "outline": [*SQUARE, [1]]}]}, "three points"),
        ({"teeth": [{"fdi": 36, "outline": [*SQUARE, [1, float("nan")]]}]}, "finite"),
        ({**VALID_JSON, "dental_work": [{"tooth": -1, "outline": SQUARE}]}, "belong to"),
        ({**VALID_JSON, "dental_work": [{"tooth": None, "outline": SQUARE, "kind": "filling"}]}, "belong to"),
        ({**VALID_JSON, "dental_work": [{"tooth": 0, "outline": SQUARE, "kind": ["inlay"]}]}, "not a kind"),
    ],
)
def test_invalid_json_raises_specific_error(data, message):
    with pytest.raises(ValueError, match=message):
        Dentition.from_json(data)


@pytest.mark.parametrize("orientation", [Orientation(*fields) for fields in product(range(4), (False, True))])
def test_reorient_transforms_outlines_and_renumbers_only_when_mirrored(orientation):
    image = np.arange(35).reshape(5, 7)
    reoriented = Dentition.from_json(VALID_JSON).reorient(orientation, (7, 5))
    for outline in (reoriented.teeth[0].outline, reoriented.restorations[0].outline):
        assert {orientation.apply(image)[y, x] for x, y in outline.astype(int)} == {image[y, x] for x, y in SQUARE}
        assert orient_clockwise(outline) is outline
    assert [restoration.kind for restoration in reoriented.restorations] == [None, "root_filling", "implant"]
    assert [tooth.fdi for tooth in reoriented.teeth] == [46 if orientation.mirrored else 36, None]
