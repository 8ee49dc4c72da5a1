"""The typed parameters of the fused method. Each modality has one MatcherParameters.

Scores are in nats: a `neg_log_fmr` is -ln(false match rate). Pixels and cells are those of a FeatureMap.
Each comment ends with how the value was derived:

- fitted: by `dentweb train calibration` or `train vessel-calibration`;
- tuned: by comparing settings on simulated and synthetic repeat exposures;
- development: with the real repeat exposures in view, so figures on those are optimistic;
- budget: to bound running time;
- policy: a choice of risk, not a measurement.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from matching.engine.extraction.dental.features import FilmPose
from matching.engine.matchers.fused.calibration import Calibration, get_calibration_path
from matching.engine.matchers.fused.cohort import CohortNormalizer
from matching.engine.types.enums import Modality, Term, View
from matching.engine.types.geometry import Transform
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class ShortlistParameters:
    """How the index and the keypoint votes choose the pairs of feature maps to align."""

    length: int  # alignments per PM radiograph in its common poses; budget
    alignments_per_record: int  # when a record is compared without the index; budget
    inverted_list_count: int = 12  # read for each query descriptor; budget
    neighbour_count: int = 48  # fetched for each query descriptor; tuned
    max_records_per_subject: int = 4  # so that one large record cannot displace other subjects; policy
    correspondence_count: int = 3  # per query descriptor within one feature map; tuned
    consensus_seed_count: int = 24  # strongest correspondences tried as the centre of a consensus; budget
    impostor_similarity: float = 0.25  # cosine similarity of a descriptor's best impostor match; tuned
    min_vote_similarity: float = 0.02  # cosine similarity credited to the weakest correspondence; tuned
    vote_discount: float = 0.06  # fraction of votes lost per nat of pose penalty; tuned


@dataclass(frozen=True)
class PoseParameters:
    """Which turned, tilted and mirrored versions of a PM radiograph are searched."""

    flip_penalties: tuple[float, ...] = (0.0,)  # nats, for each searched entry of FLIPS; policy
    film_poses: tuple[FilmPose, ...] = ()  # besides the upright one; each is also flipped; policy
    max_common_penalty: float = 1.0  # nats; these poses are searched first; budget
    max_penalty: float = 5.5  # nats; poses beyond it are never searched; budget
    decisive_score: float = 8.0  # nats above ln(subject count) that make the rare poses unnecessary; budget
    rare_pose_effort: float = 0.5  # fraction of the shortlist and fine-score budgets for rare poses; budget


@dataclass(frozen=True)
class AlignmentParameters:
    """How far two images of one anatomy may differ in shape."""

    strain: float  # typical relative change of scale, angle or aspect; tuned
    search_radii: tuple[int, ...]  # cells around the current fit, for each round; tuned
    pooling_radius: int = 3  # cells that pool their evidence on each side; fewer deform more freely; tuned
    tolerance_px: float = 17.6  # error of a keypoint correspondence, both ends being rounded to grids; tuned
    min_overlap_cells: int = 24  # about one crown; tuned
    max_scale: float = 2.2  # ratio by which an alignment may stretch or shrink; policy


@dataclass(frozen=True)
class FineScoreParameters:
    """The pixel-level comparison of the leading matches."""

    min_match_count: int = 12  # leading matches that always get it; budget
    max_cell_count: int = 11_000  # cells up to which further matches get it, about thirty films; budget
    # Gaussian sigma and second-difference step in pixels, for trabeculae and for canals and root tips; tuned
    bands: tuple[tuple[float, int], ...] = ((0.8, 1), (1.5, 2))
    max_shift_px: int = 2  # residual misalignment of a cell; tuned
    full_strength_correlation: float = 0.45  # reached only by the same bone; for display
    min_region_strength: float = 0.4  # fraction of that, for a region to be drawn; for display


@dataclass(frozen=True)
class MetalParameters:
    """What counts as metal, and how far it counts as evidence. All are development values."""

    min_level: float = 0.8  # fraction of the image's grey range
    min_step: float = 0.25  # fraction of the grey range, within step_width_px
    step_width_px: int = 5
    min_thickness_px: int = 7  # sharpened enamel and lamina dura are as bright, but thinner
    max_distance_px: int = 7  # from the body of the metal; it covers an implant's threads
    halo_px: int = 2  # by which the ridge filters widen a margin
    min_bone_fraction: float = 0.5  # of the fine-detail term; below it, metal is discounted


@dataclass(frozen=True)
class CopyParameters:
    """The detection of two images of one exposure, and of two images of one anatomy."""

    min_correlation: float = 0.93  # between simulated copies and real repeat exposures; development
    band_sigmas_px: tuple[float, float] = (1.5, 3.0)  # the finest detail that survives a print; development
    window_sigma_px: float = 5.0  # of local energies and correlations; tuned
    border_px: int = 6  # excluded at each image's edge, where the filters read beyond it; two sigmas of the band
    min_overlap_px: int = 1000  # area below which no copy is reported; policy
    registration_steps: int = 8  # budget
    blur_sigmas_px: tuple[float, ...] = (0.8, 1.5, 2.5)  # their mixtures model the blur of a copy; tuned
    tone_quantiles: tuple[float, ...] = (0.1, 0.3, 0.5, 0.7, 0.9)  # at which the tone curve may bend; tuned
    min_overlap_score: float = 8.0  # nats, for two images to show the same anatomy; development
    max_overlap_pose_penalty: float = 3.0  # nats; every pair of a case's films is aligned, so in few poses; budget
    min_duplicate_coverage: float = 0.6  # fraction of an image's anatomy that its duplicate also shows; policy


@dataclass(frozen=True)
class FusionParameters:
    """How the matches of a case's radiographs combine."""

    background_score: float = 3.0  # nats that a radiograph with no counterpart reaches by chance; tuned
    # Every subject is charged for this many AM radiographs, a full-mouth series and more, however few they have.
    # One more radiograph therefore costs them nothing; policy
    record_size_allowance: int = 20
    # The tails were fitted to searches of hundreds. A lower threshold for a smaller search would rest on their
    # shallow end, which an unfamiliar machine or a look-alike shifts most; policy
    min_subject_count: int = 100
    follow_up_count: int = 2  # leading subjects who are compared in full with every PM radiograph; budget


@dataclass(frozen=True)
class ScreeningParameters:
    """The cheap first look at each radiograph of a series, which decides whether it is searched in full."""

    min_series_size: float = math.inf  # distinct PM radiographs from which a case is screened; budget
    shortlist_length: int = 4  # alignments per radiograph, of which the best gets the fine terms; budget
    max_pose_penalty: float = 2.0  # nats, of the flips in which a radiograph is compared with a leader; budget
    min_full_search_count: int = 2  # unless a subject is settled sooner; budget
    max_unconfirmed_count: int = 3  # full searches that may fail to confirm a screened match; budget
    challenge_score: float = 2.0  # nats above ln(subject count) at which another subject is worth a search; budget
    settled_fraction: float = 0.01  # of the threshold; below this probability more evidence changes nothing; policy


@dataclass(frozen=True)
class ModalityEvidence:
    """Terms that only one modality has, each higher for a better match, and the index pairs of aligned teeth."""

    terms: dict[Term, float] = field(default_factory=dict)
    teeth: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class MatcherParameters:
    """Everything in which the fused search of one modality may differ from another's."""

    modality: Modality
    weights: Mapping[Term, float]  # terms that are absent are neither counted nor shown
    min_similarity: float  # bias-corrected cosine similarity above which a cell counts
    credible_threshold: float  # the largest false positive probability of a credible candidate
    shortlist: ShortlistParameters
    alignment: AlignmentParameters
    compute_evidence: Callable[[FeatureTemplate, FeatureTemplate, Transform], ModalityEvidence]
    poses: PoseParameters = field(default_factory=PoseParameters)
    fine_score: FineScoreParameters = field(default_factory=FineScoreParameters)
    metal: MetalParameters = field(default_factory=MetalParameters)
    copies: CopyParameters = field(default_factory=CopyParameters)
    fusion: FusionParameters = field(default_factory=FusionParameters)
    screening: ScreeningParameters = field(default_factory=ScreeningParameters)
    cohort_normalizer: CohortNormalizer = field(default_factory=CohortNormalizer)
    load_reference_impostors: Callable[[View], Sequence[FeatureTemplate]] = lambda view: ()
    is_comparable: Callable[[FeatureTemplate, FeatureTemplate], bool] = lambda pm, am: True

    @cached_property
    def calibration(self) -> Calibration:
        """The fitted impostor tails that ship with the weights."""
        return Calibration.read_json(get_calibration_path(self.modality))
