"""Estimation of an image's view, scale and orientation from its pixels."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, softmax

from matching.engine.extraction import networks
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, Image, Size, get_size
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate

THUMBNAIL_SIDE_PX = 128
PANORAMIC_WIDTH_MM = 230.6  # of the training panoramics
FILM_LENGTH_MM = 38.0  # between the common film and sensor sizes
ANGIOGRAM_WIDTH_MM = 150.0  # a typical field of view at the heart
MAX_FILM_SIDE_MM = 72  # of a square of equal area; an occlusal film is 57 x 76 mm
MIN_INTENSITY_STD = 1e-4  # below that of even a low-contrast 16-bit image
MAX_OTHER_PROBABILITY = 0.3  # of not being a radiograph; real radiographs stay below 0.03
DECISION_PROBABILITY = 0.75  # for an angiogram, a quarter turn or a negative
HALF_TURN_PROBABILITY = 0.98  # higher, because one jaw upside down resembles the other jaw
SCALE_PRIOR_WEIGHT = 0.6
SCALE_PRIOR_WIDTH = 0.5  # as the natural logarithm of a ratio of scales


@dataclass(frozen=True)
class _ViewPrediction:
    non_dental_view: View | None
    turn_probabilities: Array  # (4,) that the image has been rotated by 0 to 3 clockwise quarter turns
    negative_probability: float
    side_mm: float  # of a square with the image's area


def estimate_view(image: Image) -> ViewEstimate:
    """Return the view, scale and upright orientation of `image`. A non-dental image is never reoriented."""
    thumbnail = create_thumbnail(image)
    width, height = get_size(image)
    prediction = _classify_view(thumbnail)
    upright = Orientation()
    if prediction.non_dental_view:
        return ViewEstimate(prediction.non_dental_view, min(width, height) / ANGIOGRAM_WIDTH_MM, upright)
    if prediction.turn_probabilities[0] < 0.5 or prediction.negative_probability > 0.5:
        upright = _estimate_upright_orientation(thumbnail)
        prediction = _classify_view(upright.apply(thumbnail))
    view = View.PANORAMIC if prediction.side_mm > MAX_FILM_SIDE_MM else View.FILM
    typical_length_mm = PANORAMIC_WIDTH_MM if view is View.PANORAMIC else FILM_LENGTH_MM
    prior_scale = max(width, height) / typical_length_mm
    predicted_scale = math.sqrt(width * height) / prediction.side_mm
    return ViewEstimate(view, _apply_scale_prior(predicted_scale, prior_scale), upright)


def create_thumbnail(image: Image) -> Image:
    """Return `image` resized to a square, so that the network cannot use the aspect ratio as a feature."""
    return resize_image(image, (THUMBNAIL_SIDE_PX, THUMBNAIL_SIDE_PX))


def resize_image(image: Image, size: Size) -> Image:
    """Return `image` at `size`, by area interpolation if that removes over 30% of the pixels, otherwise bilinear."""
    is_downsampling = size[0] * size[1] < 0.7 * image.size
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if is_downsampling else cv2.INTER_LINEAR)


def _classify_view(thumbnail: Image) -> _ViewPrediction:
    outputs = networks.run_network("layout", thumbnail[None, None])
    view_logits, turn_logits, negative_logit, log_side_mm = (output[0] for output in outputs)
    angiogram_probability, other_probability = softmax(view_logits)[2:]
    non_dental_view = None
    if other_probability > MAX_OTHER_PROBABILITY or thumbnail.std() < MIN_INTENSITY_STD:
        non_dental_view = View.OTHER
    elif angiogram_probability > DECISION_PROBABILITY:  # a crop without teeth can score about 0.5
        non_dental_view = View.ANGIOGRAM
    return _ViewPrediction(non_dental_view, softmax(turn_logits), float(expit(negative_logit)), math.exp(log_side_mm))


def _apply_scale_prior(predicted_scale: float, prior_scale: float) -> float:
    """Shrink `predicted_scale` towards `prior_scale` if the two are close.

    Radiographs have few standard sizes. A prediction far from the prior indicates a crop, and is barely changed.
    """
    log_ratio = math.log(predicted_scale / prior_scale)
    proximity = math.exp(-((log_ratio / SCALE_PRIOR_WIDTH) ** 2))
    return predicted_scale * math.exp(-SCALE_PRIOR_WEIGHT * log_ratio * proximity)


def _estimate_upright_orientation(thumbnail: Image) -> Orientation:
    """Average the predictions for four rotations, two of them inverted, and correct only what they agree on."""
    turn_probabilities = np.zeros(4)
    negative_probability = 0.0
    for turns in range(4):
        is_inverted = turns >= 2
        prediction = _classify_view(Orientation(turns, negative=is_inverted).apply(thumbnail))
        turn_probabilities += np.roll(prediction.turn_probabilities, -turns) / 4
        probability = 1 - prediction.negative_probability if is_inverted else prediction.negative_probability
        negative_probability += probability / 4
    is_negative = negative_probability > DECISION_PROBABILITY
    _, right_probability, half_turn_probability, left_probability = turn_probabilities
    if right_probability + left_probability > DECISION_PROBABILITY:
        return Orientation(3 if right_probability > left_probability else 1, negative=is_negative)
    return Orientation(2 if half_turn_probability > HALF_TURN_PROBABILITY else 0, negative=is_negative)
