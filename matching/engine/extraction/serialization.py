"""The file format of a FeatureTemplate: safetensors arrays, with the other fields as JSON in one more array.

Every key in this module is stored in feature files and must not change, whatever the attribute is called.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.dentition import Dentition, Restoration
from matching.engine.types.enums import Modality, View
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.geometry import Array
from matching.engine.types.orientation import Orientation
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate

METADATA_KEY = "rest"
LBP_FEATURES_KEY = "prints"
MIXTURE_PREFIX = "mixture."  # before the keys of `Dentition.to_arrays`, for `mixture_restorations`
# By FeatureMap attribute. The array of feature map 2 with key "valid" is stored as "2.valid".
FEATURE_MAP_ARRAY_KEYS = {
    "image": "image",
    "transform": "transform",
    "descriptors": "descriptors",
    "similarity_bias": "commonness",
    "valid": "valid",
    "indexed_descriptors": "landmarks",
    "keypoint_cells": "spots",
}


def serialize_template(template: FeatureTemplate) -> bytes:
    """Return the contents of the feature file for `template`."""
    arrays = template.dentition.to_arrays()
    if template.mixture_restorations is not None:
        mixture_arrays = Dentition(restorations=template.mixture_restorations).to_arrays()
        arrays |= {MIXTURE_PREFIX + key: array for key, array in mixture_arrays.items()}
    if template.lbp_features is not None:
        arrays[LBP_FEATURES_KEY] = template.lbp_features
    for map_index, feature_map in enumerate(template.feature_maps):
        for attribute, key in FEATURE_MAP_ARRAY_KEYS.items():
            arrays[f"{map_index}.{key}"] = getattr(feature_map, attribute)
    metadata_json = json.dumps(_encode_metadata(template))
    arrays[METADATA_KEY] = np.frombuffer(metadata_json.encode(), np.uint8)
    return safetensors.numpy.save({key: np.ascontiguousarray(array) for key, array in arrays.items()})


def deserialize_template(data: bytes) -> FeatureTemplate:
    """Return the template that `serialize_template` encoded as `data`."""
    arrays = safetensors.numpy.load(data)
    metadata = json.loads(arrays[METADATA_KEY].tobytes())
    view_fields = metadata["layout"]
    coronary_fields = metadata.get("coronary_view")
    upright = _decode_orientation(view_fields["upright"])
    feature_maps = [_decode_feature_map(index, fields, arrays) for index, fields in enumerate(metadata["planes"])]
    return FeatureTemplate(
        modality=Modality(metadata["modality"]),
        size=tuple(metadata["size"]),
        view_estimate=ViewEstimate(View(view_fields["view"]), view_fields["pixels_per_mm"], upright),
        dentition=Dentition.from_arrays(arrays),
        vessels={int(frame): tuple(map(np.array, lines)) for frame, lines in metadata["vessels"].items()},
        lbp_features=arrays.get(LBP_FEATURES_KEY),
        feature_maps=tuple(feature_maps),
        mixture_restorations=_decode_mixture_restorations(arrays),
        coronary_view=CoronaryView.from_json(coronary_fields) if coronary_fields else None,
    )


def _decode_mixture_restorations(arrays: Mapping[str, Array]) -> tuple[Restoration, ...] | None:
    mixture_arrays = {key.removeprefix(MIXTURE_PREFIX): arrays[key] for key in arrays if key.startswith(MIXTURE_PREFIX)}
    return Dentition.from_arrays(mixture_arrays).restorations if mixture_arrays else None


def _encode_metadata(template: FeatureTemplate) -> dict[str, Any]:
    return {
        "modality": template.modality,
        "size": template.size,
        "layout": {
            "view": template.view_estimate.view,
            "pixels_per_mm": template.view_estimate.pixels_per_mm,
            "upright": _encode_orientation(template.view_estimate.upright),
        },
        "vessels": {int(frame): [line.tolist() for line in lines] for frame, lines in template.vessels.items()},
        "coronary_view": template.coronary_view and template.coronary_view.to_json(),
        "planes": [
            {
                "frame": int(feature_map.frame),
                "orientation": _encode_orientation(feature_map.orientation),
                "surprise": feature_map.pose_penalty,
            }
            for feature_map in template.feature_maps
        ],
    }


def _decode_feature_map(map_index: int, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> FeatureMap:
    map_arrays = {attribute: arrays[f"{map_index}.{key}"] for attribute, key in FEATURE_MAP_ARRAY_KEYS.items()}
    return FeatureMap(
        frame=fields["frame"],
        orientation=_decode_orientation(fields["orientation"]),
        pose_penalty=fields["surprise"],
        **map_arrays,
    )


def _encode_orientation(orientation: Orientation) -> dict[str, int]:
    return {"turns": orientation.turns, "mirrored": orientation.mirrored, "negative": orientation.negative}


def _decode_orientation(fields: Mapping[str, Any]) -> Orientation:
    return Orientation(fields["turns"], fields["mirrored"], fields["negative"])
