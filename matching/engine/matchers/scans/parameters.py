"""The parameters of the search of scans. They are derived as in the fused method's parameters module."""

from dataclasses import dataclass, replace

from matching.engine.extraction.volumes.beam_fitting import SlopeGrid
from matching.engine.matchers.fused.dental_parameters import DENTAL_PARAMETERS
from matching.engine.matchers.fused.parameters import ModalityEvidence
from matching.engine.types.enums import View


@dataclass(frozen=True)
class ScanParameters:
    """Which matches are re-projected, how, and what that costs in significance."""

    # Rounds of beam fitting. Those of a film reach about 35 degrees from the nearest standard view; budget
    slope_grids: dict[View, tuple[SlopeGrid, ...]]
    # Nats. The beam is fitted by another measure than the score, so synthetic impostors gain less than this; tuned
    angle_penalty: float = 1.5
    leading_subject_count: int = 4  # whose best radiograph is re-projected; budget
    max_radiograph_count: int = 4  # re-projected for the leader and for each named subject; budget
    film_margin_mm: float = 4.0  # by which a re-projection exceeds the film that it reproduces
    film_side_range_mm: tuple[float, float] = (24.0, 56.0)
    # Of the differences between two scans to the noise of one, below which they are one acquisition; tuned
    max_copy_noise_ratio: float = 0.35


SCAN_PARAMETERS = ScanParameters(
    slope_grids={View.FILM: (SlopeGrid(0.2, 3, 3), SlopeGrid(0.08, 2, 2)), View.PANORAMIC: (SlopeGrid(0.15, 3, 1),)}
)

_MAX_POSE_PENALTY = 2.5  # a film that is tilted, mirrored or upside down
# A dozen views are searched, so each has a short shortlist. Metal blooms in a CT, so its outlines earn nothing.
VIEW_PARAMETERS = replace(
    DENTAL_PARAMETERS,
    shortlist=replace(DENTAL_PARAMETERS.shortlist, length=12, alignments_per_record=1),
    fine_score=replace(DENTAL_PARAMETERS.fine_score, min_match_count=4, max_cell_count=0),
    poses=replace(
        DENTAL_PARAMETERS.poses,
        film_poses=tuple(pose for pose in DENTAL_PARAMETERS.poses.film_poses if pose.penalty < _MAX_POSE_PENALTY),
        max_common_penalty=_MAX_POSE_PENALTY,
        max_penalty=_MAX_POSE_PENALTY,
    ),
    compute_evidence=lambda pm, am, transform: ModalityEvidence(),
)
