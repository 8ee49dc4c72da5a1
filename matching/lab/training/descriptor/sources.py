"""The inputs of simulated repeat exposures: layered radiographs, and stamps that are not anatomy."""

import json
import string
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from matching.engine.types.geometry import Array
from matching.lab.training.augmentation.source_layers import SourceLayer

SIDE = 160  # of a training view: 40 mm, a little more than a film
CANVAS_SIDE_PX = 224  # from which both views are cropped, with a margin for the second's rotation and shift


def _draw_restorations(layers: Array, tooth: Array, is_upper: bool, rng: np.random.Generator) -> None:
    rows, columns = np.nonzero(tooth)
    points = np.column_stack([columns, rows]).astype(float)
    centre = points.mean(0)
    long_axis = np.linalg.eigh(np.cov(points.T))[1][:, 1]
    long_axis *= 1 if (long_axis[1] < 0) == is_upper else -1
    depth, lateral = (points - centre) @ long_axis, (points - centre) @ [long_axis[1], -long_axis[0]]
    depth = (depth - depth.min()) / np.ptp(depth)
    edge_noise = ndimage.gaussian_filter(rng.normal(size=(128, 128)), 2.5, mode="wrap")[rows % 128, columns % 128] * 9
    filling_centre = rng.uniform([0.03, -14], [0.22, 14])
    filling_distance = np.hypot((depth - filling_centre[0]) * 85, (lateral - filling_centre[1]) * rng.uniform(0.5, 1.2))
    layers[SourceLayer.FILLING, rows, columns] = 255 * (filling_distance + 2.5 * edge_noise < rng.uniform(6, 15))
    layers[SourceLayer.CROWN, rows, columns] = 255 * (depth + 0.015 * edge_noise < rng.uniform(0.3, 0.42))
    # A canal follows the middle of each root, which is the ridge of the distance from the outline.
    inside = cv2.distanceTransform(tooth, cv2.DIST_L2, 3)
    ridge = inside >= cv2.dilate(inside, np.ones((1, 9), np.uint8)) - rng.uniform(0.6, 2)
    root = (depth > 0.25) & (depth < rng.uniform(0.7, 1)) & (inside[rows, columns] > 2)
    layers[SourceLayer.ROOT_FILLING, rows, columns] = 255 * (ridge[rows, columns] & root)


def build_layers(image: Array, teeth: list[tuple[Array, bool]], rng: np.random.Generator) -> Array:
    """Return the SourceLayer channels of a uint8 radiograph at working scale, from (outline, is_upper) pairs."""
    layers = np.zeros((len(SourceLayer), *image.shape), np.uint8)
    layers[[SourceLayer.FIRST, SourceLayer.SECOND]] = image
    layers[[SourceLayer.FIRST_VALID, SourceLayer.SECOND_VALID]] = 255
    jaws = np.ones((2, *image.shape), np.uint8)
    jaws[0, -1], jaws[1, 0] = 0, 0
    for index, (outline, is_upper) in enumerate(teeth, 1):
        tooth = cv2.fillPoly(np.zeros_like(image), [outline.round().astype(np.int32)], (1,))
        if tooth.sum() > 100:
            layers[SourceLayer.TOOTH][tooth > 0] = index
            jaws[int(is_upper)][tooth > 0] = 0
            _draw_restorations(layers, tooth, is_upper, rng)
    lower_distance, upper_distance = (cv2.distanceTransform(jaw, cv2.DIST_L2, 3) for jaw in jaws)
    layers[SourceLayer.UPPER] = cv2.GaussianBlur(255 * (upper_distance < lower_distance).astype(np.uint8), (0, 0), 2)
    return layers


def split_panoramics(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the training panoramics, and every eighth one, which is held out for tuning and calibration."""
    paths = sorted(directory.glob("*.jpg"))
    return [path for index, path in enumerate(paths) if index % 8], paths[::8]


def load_labelled_source(path: Path, seed: int) -> Array:
    """Return the layers of a panoramic of about 4 px/mm, whose outlines are in a JSON file beside it."""
    labels = json.loads(path.with_suffix(".json").read_text())["teeth"]
    teeth = [(np.array(tooth["outline"], float), tooth["fdi"] < 30) for tooth in labels]
    return build_layers(np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)), teeth, np.random.default_rng(seed))


def generate_stamps(count: int, rng: np.random.Generator) -> Array:
    """Return the grey level and opacity of lettering, logos, marks and borders: uint8 (count, 2, side, side)."""
    result = np.zeros((count, 2, SIDE, SIDE), np.uint8)
    for grey, opacity in result:
        ink = int(rng.choice([255, 255, 235, 0]))
        x, y = (int(value) for value in rng.integers(0, SIDE - 10, 2))
        kind, size = rng.integers(6), rng.uniform(0.3, 1.3)
        grey[:] = ink
        if kind < 3:
            letters = rng.choice(list(string.ascii_letters + string.digits + "RL /:."), rng.choice([1, 1, 3, 6, 12]))
            style = (int(rng.integers(5)), size)
            weight = int(1 + 2.5 * size * rng.random())
            if kind == 2:
                (width, height), _ = cv2.getTextSize("".join(letters), *style, weight)
                cv2.rectangle(opacity, (x - 5, y - height - 5), (x + width + 5, y + 7), (255,), -1)
                grey[:] = 255 - ink
            for canvas, colour in ((grey, ink), (opacity, 255)):
                cv2.putText(canvas, "".join(letters), (x, y), *style, (colour,), weight, cv2.LINE_AA)
        elif kind == 3:
            cv2.rectangle(opacity, (x, y), (x + int(2 + 3 * size), y + int(2 + 3 * size)), (255,), -1)
        elif kind == 4:
            cv2.circle(opacity, (x, y), int(8 + 14 * size), (255,), int(rng.integers(1, 4)), cv2.LINE_AA)
            cv2.putText(opacity, str(rng.choice(list(string.ascii_uppercase))), (x - 7, y + 7), 2, size, (255,), 2)
        else:
            border = np.full((SIDE, SIDE), 255, np.uint8)
            corners = cv2.boxPoints(((x / 4 + 60, y / 4 + 60), rng.uniform(120, 190, 2), rng.normal(0, 2)))
            opacity[:] = cv2.fillPoly(border, [corners.astype(np.int32)], (0,))
    return result
