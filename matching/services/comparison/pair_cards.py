"""The cards of the comparison page: each PM image with its AM counterpart, drawn as the report would draw them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.contrib.auth.models import User

from matching.engine.types.enums import View
from matching.models import Comparison, ConcordancePoint, HandAlignment, Radiograph
from matching.services.comparison import auxiliary_views, image_annotations
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.comparison.image_annotations import Markings

if TYPE_CHECKING:
    from matching.services.comparison.report_figures import Figure


@dataclass(frozen=True)
class Card:
    pm: Radiograph
    am: Radiograph | None  # None until one is proposed, unless the pair is marked or re-projected


def list_cards(comparison: Comparison, evidence: EvidenceSet, user: User) -> list[Card]:
    """Return a card for each marked or re-projected pair, and for each other PM radiograph.

    The re-projections of a PM scan replace its standard films.
    """
    reprojected_pairs = auxiliary_views.list_reprojected_pairs(comparison.case, comparison.subject, user)
    fixed_pairs = dict.fromkeys([*_list_markings(comparison, user).list_pairs(), *reprojected_pairs])
    reprojected_exhibit_ids = {pm.exhibit_id for pm, _ in reprojected_pairs if pm.is_auxiliary}
    cards = [Card(pm, am) for pm, am in fixed_pairs if pm.is_auxiliary]
    for image in evidence.images:
        fixed_cards = [Card(image, am) for pm, am in fixed_pairs if pm == image]
        is_replaced = (
            image.exhibit_id in reprojected_exhibit_ids and image.analysis and image.analysis.view == View.FILM
        )
        if fixed_cards or is_replaced or image not in evidence.pm_radiographs:
            cards += fixed_cards
        else:
            cards.append(Card(image, None))
    return cards


def build_figure(
    comparison: Comparison, evidence: EvidenceSet, pm: Radiograph, am: Radiograph, user: User
) -> tuple["Figure", bool]:
    """Return the figure of `pm` and `am` as `user` may see it, and whether the pair is marked."""
    from matching.services.comparison import report_figures  # the drawing libraries are slow to import

    markings = _list_markings(comparison, user)
    pair_markings = Markings(
        [point for point in markings.points if (point.pm, point.am) == (pm, am)],
        [alignment for alignment in markings.hand_alignments if (alignment.pm, alignment.am) == (pm, am)],
    )
    figures = report_figures.build_figures(evidence, [(pm, am)], pair_markings, user)
    return figures[0], bool(pair_markings.list_pairs())


def _list_markings(comparison: Comparison, user: User) -> Markings:
    """Return the markings that `user` would sign for or, if they cannot edit `comparison`, all that they may see."""
    case, subject = comparison.case, comparison.subject
    points = image_annotations.list_visible_markings(ConcordancePoint, case, subject, user)
    hand_alignments = image_annotations.list_visible_markings(HandAlignment, case, subject, user)
    if comparison.is_editable_by(user):
        return Markings(list(points.filter(author=user)), list(hand_alignments.filter(author=user)))
    return Markings(list(points), list(hand_alignments))
