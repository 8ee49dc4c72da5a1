"""Augmentations that give windows of panoramics the features of intraoral films, which the labelled data lacks."""

from dataclasses import replace

import torch
from torch import Tensor

from matching.lab.training.common.batch_rng import BatchRng, build_coordinates
from matching.lab.training.common.class_labels import Label, LabelLayer
from matching.lab.training.common.filters import apply_box_blur
from matching.lab.training.common.label_maps import MARGIN_MM, SLOT_COUNT
from matching.lab.training.common.loop import DEVICE
from matching.lab.training.common.window_sampler import Windows


def _apply_ramp(value: Tensor, width: float | Tensor) -> Tensor:
    """Return a linear step from 0 to 1 that is centred on `value` = 0 and has `width`."""
    return (value / width + 0.5).clamp(0, 1)


def _sample_per_tooth(windows: Windows) -> Tensor:
    """Return one uniform value from 0 to 1 for each tooth, repeated over its pixels."""
    draws = torch.rand(len(windows.slot), SLOT_COUNT, device=DEVICE)
    return draws.gather(1, windows.slot.flatten(1)).view_as(windows.grey)


def _get_restoration_mask(windows: Windows) -> Tensor:
    return windows.class_labels[:, LabelLayer.RESTORATION, None] >= Label.PRESENT


def _get_restored_teeth_mask(windows: Windows) -> Tensor:
    """Return a mask of the teeth that have a labelled restoration."""
    slots = windows.slot.flatten(1)
    areas = torch.zeros(len(slots), SLOT_COUNT, device=DEVICE)
    areas.scatter_add_(1, slots, _get_restoration_mask(windows).flatten(1).float())
    return areas.gather(1, slots).view_as(windows.grey) > 0


def simulate_intraoral(windows: Windows, is_selected: Tensor) -> Windows:
    """Give the selected windows one jaw, a dark background, fainter roots, a ligament and sharp trabeculae."""
    rng, grey = BatchRng.from_batch(windows.grey), windows.grey
    side = torch.where(windows.bite.mean((2, 3), keepdim=True) > 0, 1, -1)
    is_filmed_jaw = (windows.slot > 0) & (((windows.slot - 1) // 16 % 2 == 1) == (side > 0))
    is_single_jaw = is_selected & rng.bernoulli(0.85)
    is_removed = is_single_jaw & ~is_filmed_jaw
    inside = windows.inside.masked_fill(is_removed, -MARGIN_MM)
    tooth = _apply_ramp(inside - 0.1, 0.5)
    root = _apply_ramp(windows.depth - 0.42, 0.2)

    # Roots differ from bone in texture more than in brightness.
    bone_level = apply_box_blur(grey * (1 - tooth) + 0.02 * grey, 6) / apply_box_blur(1.02 - tooth, 6)
    tooth_level = apply_box_blur(grey * tooth + 0.02 * grey, 6) / apply_box_blur(tooth + 0.02, 6)
    grey = grey - rng.sparse_uniform(0.6, 0, 0.9) * (tooth_level - bone_level) * tooth * root
    ligament = (-((inside + 0.1) / 0.2).square()).exp() - 0.6 * (-((inside + 0.55) / 0.25).square()).exp()
    grey = grey - rng.sparse_uniform(0.6, 0, 0.07) * ligament * root * _apply_ramp(rng.smooth_noise(20) + 0.4, 1.5)
    trabeculae = 0.7 - rng.smooth_noise(4).abs() + 0.6 * rng.smooth_noise(2)
    grey = grey + rng.sparse_uniform(0.8, 0, 0.035) * trabeculae * (1 - tooth * rng.uniform(0.4, 1))
    grey = grey + rng.sparse_uniform(0.5, -0.12, 0.03) * _apply_ramp(0.3 - windows.canal, 0.5) * tooth * root

    distance_from_bite = torch.where(is_single_jaw, side * windows.bite, windows.bite.abs())
    bone = _apply_ramp(distance_from_bite - rng.uniform(0.6, 1.4) + 0.12 * rng.smooth_noise(24), rng.uniform(0.25, 1))
    air = rng.uniform(0, 0.85) * (grey * bone).sum((2, 3), keepdim=True) / (bone.sum((2, 3), keepdim=True) + 1)
    opacity = torch.maximum(bone, _apply_ramp(inside - 0.1, rng.uniform(0.4, 1.2)))
    grey = (air + 0.01 * rng.smooth_noise(30)).lerp(grey, opacity)

    # Crowns, pontics and implants can lie outside every tooth's outline, and would be erased with the background.
    is_opposite_jaw = is_removed & ((windows.slot > 0) | (side * windows.bite < 0))
    is_preserved = _get_restoration_mask(windows) & ~is_opposite_jaw
    grey = grey.lerp(windows.grey, (2 * apply_box_blur(is_preserved.float(), 1)).clamp(max=1))
    is_erased = is_selected & (opacity < 0.5) & ~is_preserved
    class_labels = windows.class_labels.masked_fill(is_opposite_jaw & (windows.class_labels > 0), Label.UNKNOWN)
    return replace(
        windows,
        grey=torch.where(is_selected, grey, windows.grey),
        inside=inside,
        slot=windows.slot * ~is_removed,
        overlap=windows.overlap & ~is_removed,
        class_labels=class_labels.masked_fill(is_erased, Label.ABSENT),
    )


def add_restorations(windows: Windows, is_selected: Tensor) -> Windows:
    """Add crowns, fillings and root fillings to random unrestored teeth of the selected windows, and label them."""
    rng = BatchRng.from_batch(windows.grey)
    inside, depth = windows.inside, windows.depth
    is_treated = is_selected & (windows.slot > 0) & ~_get_restored_teeth_mask(windows)
    treatment_draw = _sample_per_tooth(windows) / rng.uniform(0.3, 1.1)
    extent, edge_noise = _sample_per_tooth(windows), rng.smooth_noise(12)

    crown = _apply_ramp(inside + 0.9 * extent.square(), 0.35) * _apply_ramp(
        0.26 + 0.16 * extent + 0.012 * edge_noise - depth, 0.02
    )
    filling = _apply_ramp(inside - 0.2, 0.35) * _apply_ramp(0.04 + 0.2 * extent + 0.09 * edge_noise - depth, 0.02)
    restoration = is_treated * torch.where(treatment_draw < 0.5, crown, filling * (treatment_draw < 0.85))
    restoration = _apply_ramp(
        apply_box_blur(apply_box_blur(restoration, 3), 2) - 0.5, rng.uniform(0.1, 0.3)
    )  # rounds the corners
    radius = (0.25 + 0.55 * _sample_per_tooth(windows)) * (1.65 - 1.3 * depth)
    canal = _apply_ramp(radius - windows.canal, 0.35) * _apply_ramp(inside - 0.2, 0.3) * _apply_ramp(depth - 0.22, 0.05)
    canal = canal * _apply_ramp(1 - 0.3 * extent.square() - depth, 0.05) * (is_treated & (treatment_draw < 0.85))
    canal = canal * (_sample_per_tooth(windows) < 0.6)

    metal = rng.uniform(0.85, 1.15)
    grey = windows.grey + canal * (0.07 + 0.33 * _sample_per_tooth(windows).square()) * (1 + 0.15 * edge_noise)
    grey = grey.lerp(metal.expand_as(grey), restoration * (0.45 + _sample_per_tooth(windows)).clamp(max=1)).minimum(
        metal
    )
    labels, root_labels, primary_labels = windows.class_labels.split(1, dim=1)
    # Painted shapes are too crude to teach the difference between a large filling and a crown.
    labels = labels.masked_fill(restoration > 0.5, Label.FILLING_OR_CROWN)
    root_labels = root_labels.masked_fill(canal > 0.35, Label.PRESENT)
    return replace(
        windows,
        class_labels=torch.cat([labels, root_labels, primary_labels], 1),
        grey=grey / torch.where(is_selected, metal.clamp(min=1), 1),
        inside=torch.where(restoration > 0.5, inside.clamp(min=0.3), inside),
    )


def add_cone_cut(windows: Windows, is_selected: Tensor) -> Windows:
    """Leave an arc of the selected windows unexposed, as a misaligned beam does."""
    rng = BatchRng(len(is_selected))
    x, y = build_coordinates(windows.size)
    angle, radius = rng.uniform(0, 6.3), rng.uniform(1.5, 3)
    centre_offset = radius - rng.uniform(0.6, 1.15)
    unexposed = is_selected * _apply_ramp(
        torch.hypot(x - centre_offset * angle.cos(), y - centre_offset * angle.sin()) - radius, 0.05
    )
    is_exposed = unexposed < 0.5
    return replace(
        windows,
        grey=windows.grey + unexposed * (rng.uniform(0.85, 1) - windows.grey),
        inside=windows.inside.masked_fill(~is_exposed, -MARGIN_MM),
        slot=windows.slot * is_exposed,
        class_labels=windows.class_labels * is_exposed,
    )
