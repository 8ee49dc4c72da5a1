"""The fused method's parameters for coronary angiograms. All were chosen with the real runs in view."""

from dataclasses import dataclass

from matching.engine.matchers.fused.branch_similarity import compute_branch_similarity
from matching.engine.matchers.fused.parameters import (
    AlignmentParameters,
    MatcherParameters,
    ModalityEvidence,
    ShortlistParameters,
)
from matching.engine.types.coronary_view import Artery
from matching.engine.types.enums import Modality, Term
from matching.engine.types.geometry import Transform
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class BranchEvidence:
    """Computes Term.BRANCH_SIMILARITY."""

    min_similarity: float
    prior_cell_count: int  # so that a short piece of artery cannot score like a whole tree

    def __call__(self, pm: FeatureTemplate, am: FeatureTemplate, transform: Transform) -> ModalityEvidence:
        am_maps = [feature_map for feature_map in am.feature_maps if not feature_map.pose_penalty]
        similarity = compute_branch_similarity(pm.feature_maps, am_maps, self.min_similarity, self.prior_cell_count)
        return ModalityEvidence({Term.BRANCH_SIMILARITY: similarity})


def _may_show_same_artery(pm: FeatureTemplate, am: FeatureTemplate) -> bool:
    """Return False only if one run certainly shows the left artery, and the other the right."""
    arteries = {template.coronary_view.artery for template in (pm, am) if template.coronary_view}
    return arteries != set(Artery)


# Coronary trees are all similar: once aligned, a third or more of two look-alikes' cells reach this.
_MIN_SIMILARITY = 0.62

ANGIOGRAPHY_PARAMETERS = MatcherParameters(
    modality=Modality.ANGIOGRAPHY,
    # Distortion has no weight, since another C-arm angle distorts a true match as much.
    weights={Term.LOCAL_ANATOMY: 1.0, Term.BRANCH_SIMILARITY: 14.0},
    min_similarity=_MIN_SIMILARITY,
    credible_threshold=0.01,
    shortlist=ShortlistParameters(length=320, alignments_per_record=4),  # pairs of frames; one record has up to 36
    alignment=AlignmentParameters(strain=0.25, search_radii=(4, 2, 1)),
    compute_evidence=BranchEvidence(_MIN_SIMILARITY, prior_cell_count=10),
    is_comparable=_may_show_same_artery,
)
