"""Estimation of a run's artery, C-arm angle and orientation from its vessel maps."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import log_softmax, softmax

from matching.engine.extraction import networks
from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.geometry import Image
from matching.engine.types.orientation import Orientation

INPUT_SIDE_PX = 40
DEGREES_PER_UNIT = 30  # of the network's angle output
ORIENTATIONS = tuple(Orientation(turns, mirrored) for mirrored in (False, True) for turns in range(4))
REORIENTATION_PENALTY = 3.0  # nats: the prior log odds of the received orientation over each of the others


def reduce_vessel_map(vessel_map: Image) -> Image:
    """Return the network's input for a square `vessel_map`."""
    return cv2.resize(vessel_map, (INPUT_SIDE_PX, INPUT_SIDE_PX), interpolation=cv2.INTER_AREA)


def estimate_coronary_view(vessel_maps: Sequence[Image]) -> tuple[CoronaryView, dict[Orientation, float]]:
    """Return the view of well-opacified `vessel_maps`, and each orientation's log odds against being upright."""
    reduced_maps = np.array([reduce_vessel_map(vessel_map) for vessel_map in vessel_maps])
    batch = np.concatenate([orientation.apply(reduced_maps) for orientation in ORIENTATIONS])
    outputs = networks.run_network("vessel_view", batch[:, None])
    artery_logits, angles = (output.reshape(len(ORIENTATIONS), len(vessel_maps), -1).mean(axis=1) for output in outputs)
    artery_logits[1:] -= REORIENTATION_PENALTY
    orientation_logits = np.logaddexp(*log_softmax(artery_logits).T)
    best_index = int(orientation_logits.argmax())
    lao_degrees = DEGREES_PER_UNIT * float(angles[best_index, 0])
    left_probability = float(softmax(artery_logits)[:, 0].sum())
    penalties = (orientation_logits[best_index] - orientation_logits).tolist()
    view = CoronaryView(left_probability, lao_degrees, ORIENTATIONS[best_index])
    return view, dict(zip(ORIENTATIONS, penalties, strict=True))
