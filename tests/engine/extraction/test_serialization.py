import json
from dataclasses import fields, replace

import numpy as np
import pytest
import safetensors.numpy

from matching.engine.extraction.serialization import deserialize_template, serialize_template
from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.dentition import Dentition, Restoration, RestorationKind
from matching.engine.types.enums import Modality, View
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.orientation import Orientation
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate


@pytest.fixture
def template():
    feature_map = FeatureMap(
        image=np.full((16, 16), 1, np.uint8),
        transform=np.eye(3),
        descriptors=np.full((2, 2, 4), 2, np.int8),
        similarity_bias=np.full((2, 2), 3, np.float16),
        valid=np.ones((2, 2), bool),
        indexed_descriptors=np.full((1, 4), 4, np.int8),
        keypoint_cells=np.zeros((1, 2), np.uint8),
        frame=5,
        orientation=Orientation(1, mirrored=True),
        pose_penalty=0.7,
    )
    return FeatureTemplate(
        Modality.ANGIOGRAPHY,
        (20, 30),
        ViewEstimate(View.ANGIOGRAM, 3.0, Orientation(negative=True)),
        vessels={5: (np.array([[1.0, 2.0], [3.0, 4.0]]),)},
        lbp_features=np.ones((1, 3), np.float32),
        feature_maps=(feature_map,),
        coronary_view=CoronaryView(0.99, -30.0, Orientation(turns=3)),
    )


def test_feature_file_uses_stored_keys(template):
    arrays = safetensors.numpy.load(serialize_template(template))

    assert {key: array.shape for key, array in arrays.items() if key != "rest"} == {
        "outlines": (0, 2),
        "outline_ends": (1,),
        "teeth": (0, 2),
        "work_teeth": (0,),
        "work_kinds": (0,),
        "prints": (1, 3),
        "0.image": (16, 16),
        "0.transform": (3, 3),
        "0.descriptors": (2, 2, 4),
        "0.commonness": (2, 2),
        "0.valid": (2, 2),
        "0.landmarks": (1, 4),
        "0.spots": (1, 2),
    }
    assert json.loads(arrays["rest"].tobytes()) == {
        "modality": "angiography",
        "size": [20, 30],
        "layout": {
            "view": "angiogram",
            "pixels_per_mm": 3.0,
            "upright": {"turns": 0, "mirrored": False, "negative": True},
        },
        "vessels": {"5": [[[1.0, 2.0], [3.0, 4.0]]]},
        "coronary_view": {"left": 0.99, "lao": -30.0, "upright": {"turns": 3, "mirrored": False, "negative": False}},
        "planes": [{"frame": 5, "orientation": {"turns": 1, "mirrored": True, "negative": False}, "surprise": 0.7}],
    }


def test_round_trip_preserves_every_feature_map_field(template):
    data = serialize_template(template)
    restored = deserialize_template(data)

    for field in fields(FeatureMap):
        expected = getattr(template.feature_maps[0], field.name)
        np.testing.assert_equal(getattr(restored.feature_maps[0], field.name), expected)
    assert serialize_template(restored) == data


@pytest.mark.parametrize(("mixture_count", "expected_kinds"), [(None, ["implant"]), (0, []), (2, [None, None])])
def test_paper_dentition_keeps_mixture_restorations(template, mixture_count, expected_kinds):
    dentition = Dentition(restorations=(Restoration(np.eye(3, 2), None, RestorationKind.IMPLANT),))
    mixture = None if mixture_count is None else (Restoration(np.eye(3, 2), 0),) * mixture_count
    data = serialize_template(replace(template, dentition=dentition, mixture_restorations=mixture))
    restored = deserialize_template(data)

    assert restored.dentition.to_json() == dentition.to_json()
    assert [restoration.kind for restoration in restored.paper_dentition.restorations] == expected_kinds
