"""Real panoramics with whatever is known of their restorations, root fillings and primary teeth."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from matching.engine.extraction.dental.patches import iter_tooth_patches
from matching.engine.extraction.dental.restorations import segment_coronal_restorations
from matching.engine.extraction.dental.root_fillings import segment_root_fillings
from matching.engine.extraction.view_classifier import estimate_view, resize_image
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import View
from matching.engine.types.geometry import Array, compute_resize_transform, get_size, transform_points
from matching.engine.types.orientation import Orientation
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab.training.common.class_labels import Label, LabelLayer, create_label_map, rasterise_outlines
from matching.lab.training.common.examples import Example, read_greyscale

MAX_WIDTH_PX = 1200  # about 5 pixels per mm, the resolution of a film window
LABEL_BY_KIND = {
    "restoration": Label.FILLING_OR_CROWN,
    "filling": Label.FILLING,
    "crown": Label.CROWN,
    "bridge": Label.BRIDGE,
    "implant": Label.IMPLANT,
}
MIN_RESTORED_FRACTION = 0.01  # of a tooth's area
MAX_DENTINE_QUANTILE = 0.6  # of the intensities in teeth; darker pixels are not restorations

# Model-labelled. The kinds of AKUDENTAL's "restoration" regions, as {file stem: {region index: kind}}.
RESTORATION_KINDS_PATH = Path(__file__).with_name("restoration_kinds.json")
# Model-labelled. Boxes around UFBA-425's primary teeth, as {file stem: [[left, top, right, bottom], ...]}.
PRIMARY_TEETH_PATH = Path(__file__).with_name("primary_teeth.json")

# A UFBA-425 file name starts with its category.
UNRESTORED_CATEGORIES = ("cate3", "cate4", "cate9", "cate10")  # 3 and 9 have brackets
AMBIGUOUS_CATEGORIES = ("cate1", "cate5", "cate7")  # brackets beside fillings, or implants without outlines
MAX_ADULTS_PER_CATEGORY = 14  # also of a set's unrestored mouths; more of these add time and little else


def load_head_examples(directory: Path, holdout_step: int) -> list[Example]:
    """Load NAME.jpg and NAME.json pairs, omitting every `holdout_step`-th in name order (0 omits none)."""
    paths = sorted(directory.glob("*.json"))
    if not paths:
        raise ValueError(f"{directory} holds no labelled panoramics.")
    if holdout_step:
        del paths[holdout_step - 1 :: holdout_step]
    kinds_by_stem = json.loads(RESTORATION_KINDS_PATH.read_bytes())
    boxes_by_stem = json.loads(PRIMARY_TEETH_PATH.read_bytes())
    examples = []
    adult_counts: Counter[str] = Counter()
    for path in paths:
        annotations = json.loads(path.read_bytes())
        primary_boxes = annotations.get("primary_teeth", boxes_by_stem.get(path.stem, []))
        category = path.stem.partition("-")[0]
        is_common = category.startswith("cate") or annotations.get("dental_work") == []
        if is_common and not primary_boxes:
            adult_counts[category] += 1
            if category in AMBIGUOUS_CATEGORIES or adult_counts[category] > MAX_ADULTS_PER_CATEGORY:
                continue
        if category in UNRESTORED_CATEGORIES:
            annotations["dental_work"] = []
        for index, kind in kinds_by_stem.get(path.stem, {}).items():
            annotations["dental_work"][int(index)]["kind"] = kind
        examples.append(_load_example(path, annotations, primary_boxes))
    return examples


def _load_example(path: Path, annotations: Mapping[str, Any], primary_boxes: Sequence[Sequence[float]]) -> Example:
    original = read_greyscale(path.with_suffix(".jpg"))
    zoom = min(1, MAX_WIDTH_PX / original.shape[1])
    size = (round(original.shape[1] * zoom), round(original.shape[0] * zoom))
    image = resize_image(original, size)
    to_resized = compute_resize_transform(get_size(original), size)
    original_teeth = Dentition.from_json({"teeth": annotations["teeth"]}).teeth
    teeth = tuple(replace(tooth, outline=transform_points(tooth.outline, to_resized)) for tooth in original_teeth)
    example = Example(image, View.PANORAMIC, estimate_view(image).pixels_per_mm, Dentition(teeth))

    labels = create_label_map(image.shape, Label.ABSENT)
    for index, region in enumerate(annotations.get("dental_work", ())):
        kind = region.get("kind")
        if kind not in LABEL_BY_KIND:
            raise ValueError(f"{path}: dental_work[{index}] has kind {kind!r}; expected one of {list(LABEL_BY_KIND)}.")
        outline = transform_points(np.array(region["outline"], float), to_resized)
        labels[LabelLayer.RESTORATION, rasterise_outlines([outline], image.shape)] = LABEL_BY_KIND[kind]
    if "dental_work" not in annotations:
        labels[LabelLayer.RESTORATION] = _estimate_restoration_labels(example)
    labels[LabelLayer.ROOT_FILLING] = _estimate_root_labels(example, labels[LabelLayer.RESTORATION] >= Label.PRESENT)
    if primary_boxes:
        labels[LabelLayer.PRIMARY] = Label.UNKNOWN  # boxes are approximate, and successors also indicate a child
    for box in primary_boxes:
        left, top, right, bottom = (round(side * zoom) for side in box)
        labels[LabelLayer.PRIMARY, top:bottom, left:right] = Label.PRESENT
    return replace(example, class_labels=labels)


def _estimate_restoration_labels(example: Example) -> Array:
    """Model-label restorations with the paper's segmentation. Other bright pixels of a tooth are unknown."""
    image, teeth = example.image, example.dentition.teeth
    labels = np.full(image.shape, Label.ABSENT, np.uint8)
    is_tooth = rasterise_outlines((tooth.outline for tooth in teeth), image.shape)
    if is_tooth.any():
        labels[image > np.quantile(image[is_tooth], MAX_DENTINE_QUANTILE)] = Label.UNKNOWN
    for patch in iter_tooth_patches(image, teeth, _get_view_estimate(example)):
        mask = segment_coronal_restorations(patch)
        if mask.any():
            labels[_warp_mask(mask, patch.to_image, image)] = Label.PRESENT
    return labels


def _estimate_root_labels(example: Example, is_restoration: Array) -> Array:
    """Model-label the root fillings of restored teeth with the ridge detector. Their other bright pixels are unknown.

    A root filling needs a restoration to seal its access cavity, so other teeth are taken to have none.
    """
    image = example.image
    labels = np.full(image.shape, Label.ABSENT, np.uint8)
    # AKUDENTAL outlines only the root of a crowned tooth, which then merely touches its crown.
    is_near_restoration = cv2.dilate(is_restoration.view(np.uint8), np.ones((5, 5), np.uint8))
    restored_teeth = []
    for tooth in example.dentition.teeth if is_restoration.any() else ():
        is_tooth = rasterise_outlines([tooth.outline], image.shape)
        if is_near_restoration[is_tooth].sum() > MIN_RESTORED_FRACTION * is_tooth.sum():
            restored_teeth.append(tooth)
            labels[is_tooth & (image > np.quantile(image[is_tooth], MAX_DENTINE_QUANTILE))] = Label.UNKNOWN
    for patch in iter_tooth_patches(image, restored_teeth, _get_view_estimate(example)):
        mask = segment_root_fillings(patch, is_restored=True)
        if mask.any():
            labels[_warp_mask(mask, patch.to_image, image)] = Label.PRESENT
    return labels


def _get_view_estimate(example: Example) -> ViewEstimate:
    return ViewEstimate(example.view, example.pixels_per_mm, Orientation())


def _warp_mask(mask: Array, to_image: Array, image: Array) -> Array:
    return cv2.warpAffine(255 * mask, to_image[:2], get_size(image)) > 127
