"""Proposes, for a PM radiograph, the AM radiograph that shows the same region.

The proposal depends only on the images, and not on any search, so a blinded reviewer may see it.
"""

from collections.abc import Sequence
from datetime import date

from matching.models import Radiograph
from matching.services.comparison import pair_matching

MIN_DECISIVE_SCORE = 3.0  # nats; a match this good outweighs tooth numbers, which a mirrored film gets wrong
MIN_SHARED_FRACTION = 0.5  # of the smaller image's teeth, for two images to show one region


def propose_am_radiograph(pm: Radiograph, am_radiographs: Sequence[Radiograph]) -> Radiograph | None:
    """Return the one of `am_radiographs` to compare `pm` with, or None if none shows its region.

    A weak match is arbitrary for another person's radiographs, so it counts only among those of the same teeth.
    """
    same_region = [am for am in am_radiographs if _shows_same_region(pm, am)]
    if result := pair_matching.compute_best_match([pm], am_radiographs):
        (_, matched_am), match = result
        lacks_numbers = not (pm.fdi_numbers and matched_am.fdi_numbers)
        if match.score >= MIN_DECISIVE_SCORE or matched_am in same_region or (lacks_numbers and not same_region):
            return am_radiographs[am_radiographs.index(matched_am)]
    return max(same_region, key=lambda am: (_compute_jaccard_index(pm, am), am.taken_on or date.min), default=None)


def is_awaiting_analysis(radiographs: Sequence[Radiograph]) -> bool:
    """Return whether a proposal among `radiographs` would omit one whose first analysis is still pending."""
    return any(not image.analysis_id and image.state == Radiograph.State.PENDING for image in radiographs)


def _shows_same_region(pm: Radiograph, am: Radiograph) -> bool:
    pm_teeth = set(pm.fdi_numbers)
    am_teeth = set(am.fdi_numbers)
    shared_count = len(pm_teeth & am_teeth)
    return shared_count > 0 and shared_count >= MIN_SHARED_FRACTION * min(len(pm_teeth), len(am_teeth))


def _compute_jaccard_index(pm: Radiograph, am: Radiograph) -> float:
    pm_teeth = set(pm.fdi_numbers)
    am_teeth = set(am.fdi_numbers)
    return len(pm_teeth & am_teeth) / len(pm_teeth | am_teeth)
