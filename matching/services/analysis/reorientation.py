"""Rotates, mirrors and inverts radiographs, and records whether their left and right are confirmed."""

from django.contrib.auth.models import User
from django.db import transaction

from matching.engine.extraction import view_classifier
from matching.engine.types.orientation import Orientation
from matching.models import EventAction, Match, Radiograph
from matching.services.analysis import analyzer
from matching.services.core import optimistic_locking
from matching.services.core.errors import ServiceError
from matching.services.storage import pixel_data

ORIENTATION_CHANGES = {
    "left": Orientation(turns=3),
    "right": Orientation(turns=1),
    "flip": Orientation(mirrored=True),
    "invert": Orientation(negative=True),
}


def change_orientation(radiograph: Radiograph, change: Orientation, *, by: User, version: int) -> None:
    """Apply `change` on top of the current orientation of `radiograph`."""
    _set_orientation(radiograph, radiograph.orientation.compose_with(change), by, version)


def orient_upright(radiograph: Radiograph, *, by: User, version: int) -> None:
    """Apply the rotation and inversion that the view classifier estimates. Only arteries reveal mirroring."""
    if radiograph.analysis and radiograph.analysis.artery_estimate:
        change = radiograph.analysis.artery_estimate.upright
    else:
        frames = pixel_data.load_frames(radiograph)
        change = view_classifier.estimate_view(frames[len(frames) // 2]).upright
    if change == Orientation():
        raise ServiceError("It looks upright already. If it is not, turn it with the buttons beside this one.")
    change_orientation(radiograph, change, by=by, version=version)


def get_matched_orientation(match: Match) -> Orientation:
    """Return the orientation, relative to the file as received, in which the PM radiograph matched the AM one."""
    return match.pm.orientation.compose_with(match.orientation)


def apply_matched_orientation(match: Match, *, by: User, version: int) -> None:
    _set_orientation(match.pm.radiograph, get_matched_orientation(match), by, version)


def confirm_side(radiograph: Radiograph, confirmed: bool, *, by: User, version: int) -> None:
    """Set `radiograph.side_confirmed` to `confirmed`, and log the change."""
    action = EventAction.SIDE_CONFIRMED if confirmed else EventAction.SIDE_UNCONFIRMED
    optimistic_locking.save_changes(radiograph, by=by, version=version, action=action, side_confirmed=confirmed)


@transaction.atomic
def _set_orientation(radiograph: Radiograph, orientation: Orientation, by: User, version: int) -> None:
    is_flipped = orientation.mirrored != radiograph.mirrored
    analyzer.reorient_radiograph(radiograph, orientation, by=by, version=version)
    if is_flipped and radiograph.side_confirmed:  # mirroring swaps left and right, which invalidates the confirmation
        confirm_side(radiograph, False, by=by, version=radiograph.version)
