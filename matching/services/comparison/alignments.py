"""Selection of the radiograph pair that the light box opens with, and of the transform that aligns it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import F

from matching.common.user_names import format_user_name
from matching.engine.types import ranking, warp
from matching.engine.types.geometry import Array, Transform
from matching.models import Case, HandAlignment, Match, Radiograph, Subject
from matching.services.comparison import image_annotations
from matching.services.comparison.image_annotations import RadiographPair
from matching.services.comparison.pair_matching import PairSelection as PairSelection
from matching.services.comparison.pair_matching import compute_best_match
from matching.services.core import blinding


@dataclass(frozen=True)
class Alignment:
    """How to overlay a PM radiograph on an AM radiograph."""

    transform: Transform  # (3, 3), from PM pixels to AM pixels
    explanation: str  # the source of the transform, worded for the examiner
    frames: tuple[int, int] | None = None  # PM and AM frame index; None if the images are only centred
    negative: bool = False
    regions: Array | None = None
    hand_alignment: HandAlignment | None = None
    is_copy: bool = False  # the matcher takes both images for one exposure


def get_aligned_pair(
    case: Case, subject: Subject, pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph], user: User
) -> PairSelection | None:
    """Return the pair of the preferred manual alignment, else the best searched pair, else None."""
    if preferred := _get_preferred_hand_alignment(case, subject, pm_radiographs, am_radiographs, user):
        return preferred.pm, preferred.am
    return get_best_searched_pair(case, subject, pm_radiographs, am_radiographs)


def get_best_searched_pair(
    case: Case, subject: Subject, pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph]
) -> PairSelection | None:
    """Return the pair that a search matched best, or None if no search matched any."""
    match = _get_stored_match(case, subject, pm_radiographs, am_radiographs)
    return (match.pm.radiograph, match.am.radiograph) if match else None


def compute_best_pair(pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph]) -> PairSelection:
    """Return the matcher's best pair, or else the first PM image with an AM one of its kind and region."""
    result = compute_best_match(pm_radiographs, am_radiographs)
    if result is None:
        pm = pm_radiographs[0]
        return pm, max(am_radiographs, key=lambda am: (am.is_photograph == pm.is_photograph, am.region == pm.region))
    selection, _ = result
    return selection


def get_alignment(pair: RadiographPair, user: User) -> Alignment:
    """Return the manual alignment by `user`, else the last visible one by a colleague, else the automatic one."""
    preferred = _get_preferred_hand_alignment(pair.case, pair.subject, [pair.pm], [pair.am], user)
    return build_alignment(pair, preferred, user)


def build_alignment(pair: RadiographPair, hand_alignment: HandAlignment | None, user: User) -> Alignment:
    """Return the alignment that `hand_alignment` defines or, if it is None, the automatic one as `user` may see it."""
    if hand_alignment:
        return _convert_hand_alignment(pair, hand_alignment)
    match = _find_match(pair)
    if match is None:
        transform = _compute_centring_transform(pair)
        return Alignment(transform, "Not aligned: the program could not lay one over the other.")
    if match.copy:
        explanation = "These look like one exposure filed on both sides, which proves nothing."
    else:
        explanation = "Aligned by the program. Different people can be aligned too, so the fit alone proves nothing."
    explanation = f"{explanation} {_describe_warp(pair, match.transform)}"
    regions = None if blinding.is_blinded(user, pair.case) else match.regions  # the regions would reveal the score
    return Alignment(
        match.transform, explanation, match.frames, match.orientation.negative, regions, is_copy=match.copy
    )


def _get_preferred_hand_alignment(
    case: Case, subject: Subject, pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph], user: User
) -> HandAlignment | None:
    """Return the last manual alignment of these radiographs by `user`, else the last visible one by a colleague."""
    visible_alignments = image_annotations.list_visible_markings(HandAlignment, case, subject, user)
    hand_alignments = visible_alignments.filter(pm__in=pm_radiographs, am__in=am_radiographs)
    return hand_alignments.filter(author=user).last() or hand_alignments.last()


def _find_match(pair: RadiographPair) -> ranking.Match | None:
    """Return the stored match of `pair`, else a computed one, else None."""
    if stored_match := _get_stored_match(pair.case, pair.subject, [pair.pm], [pair.am]):
        return stored_match.to_engine_match()
    if result := compute_best_match([pair.pm], [pair.am]):
        _, match = result
        return match
    return None


def _describe_warp(pair: RadiographPair, transform: Transform) -> str:
    """Return the sentences that state how `transform` changes the shape and, if measurable, the size of PM."""
    stretch = warp.compute_stretch(transform)
    if round(stretch, 2):
        description = f"The PM image is warped: stretched {stretch:.0%} more in one direction than across it."
    else:
        description = "The PM image is not warped."
    if pair.pm.spacing_mm and pair.am.spacing_mm:
        magnification = warp.compute_mean_scale(transform) * pair.am.spacing_mm / pair.pm.spacing_mm
        description += f" By the pixel spacings, it is shown at {magnification:.0%} of its size."
    return description


def _is_negative(pair: RadiographPair, hand_alignment: HandAlignment) -> bool:
    """Return whether the images of `pair`, in their current orientations, have opposite polarities."""
    if hand_alignment.negative is None:
        match = _find_match(pair)
        return match is not None and match.orientation.negative
    return hand_alignment.negative ^ pair.pm.negative ^ pair.am.negative


def _convert_hand_alignment(pair: RadiographPair, hand_alignment: HandAlignment) -> Alignment:
    author_name = format_user_name(hand_alignment.author)
    transform = image_annotations.get_alignment_transform(hand_alignment)
    explanation = (
        f"Aligned by hand by {author_name}, from {hand_alignment.pairs} pairs of points, "
        f"which it leaves {hand_alignment.alignment_residual:.1f} pixels apart. {_describe_warp(pair, transform)}"
    )
    negative = _is_negative(pair, hand_alignment)
    frames = (hand_alignment.pm_frame, hand_alignment.am_frame)
    return Alignment(transform, explanation, frames, negative, hand_alignment=hand_alignment)


def _get_stored_match(
    case: Case, subject: Subject, pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph]
) -> Match | None:
    """Return the best match between the radiographs' current analyses, from the latest search that has one."""
    return (
        Match.objects.filter(candidate__search__case=case, candidate__subject=subject)
        .filter(pm__current_of__in=pm_radiographs, am__current_of__in=am_radiographs)
        .select_related("pm__radiograph", "am__radiograph")
        .order_by("-candidate__search", "-modality", "copy", F("score").desc())  # dental before angiography
        .first()
    )


def _compute_centring_transform(pair: RadiographPair) -> Transform:
    """Centre PM on AM, scaled by the ratio of pixel spacings if both are known and otherwise to fit."""
    pm_size = np.array(pair.pm.size)
    am_size = np.array(pair.am.size)
    if pair.pm.spacing_mm and pair.am.spacing_mm:
        scale = pair.pm.spacing_mm / pair.am.spacing_mm
    else:
        scale = (am_size / pm_size).min()
    shift_x, shift_y = (am_size - 1) / 2 - scale * (pm_size - 1) / 2
    return np.array([[scale, 0, shift_x], [0, scale, shift_y], [0, 0, 1]])
