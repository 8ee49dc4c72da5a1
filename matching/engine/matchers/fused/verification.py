"""The terms of the score for one PM feature map against one AM feature map."""

from dataclasses import dataclass, replace

import numpy as np

from matching.engine.matchers.fused.alignment import Alignment, align_feature_maps
from matching.engine.matchers.fused.copy_detection import compute_copy_correlation
from matching.engine.matchers.fused.fine_detail import correlate_fine_detail
from matching.engine.matchers.fused.metal import compute_credited_fraction
from matching.engine.matchers.fused.parameters import MatcherParameters
from matching.engine.matchers.fused.voting import match_keypoints
from matching.engine.types.enums import Term
from matching.engine.types.feature_map import CELL_SIZE_PX, FeatureMap, compute_cell_centres
from matching.engine.types.geometry import Array, Points, Transform, transform_points
from matching.engine.types.template import FeatureTemplate

REGION_RADIUS_CELLS = 0.8


@dataclass(frozen=True)
class PairMatch:
    """A PM feature map aligned with a feature map of the AM radiograph `key`, and the unweighted terms."""

    key: int
    pm: FeatureMap
    am: FeatureMap
    is_swapped: bool  # the AM map is much the smaller, and so is the moving one
    alignment: Alignment
    terms: dict[Term, float]
    teeth: tuple[tuple[int, int], ...] = ()
    detail_correlations: Array | None = None  # (rows, columns), once the fine scores are added

    @property
    def moving_and_fixed(self) -> tuple[FeatureMap, FeatureMap]:
        return (self.am, self.pm) if self.is_swapped else (self.pm, self.am)

    @property
    def transform(self) -> Transform:
        """From the PM radiograph's pixels to the AM radiograph's."""
        affine = np.linalg.inv(self.alignment.affine) if self.is_swapped else self.alignment.affine
        return self.am.transform @ affine @ np.linalg.inv(self.pm.transform)

    @property
    def am_cell_positions(self) -> Points:
        """The moving map's cells in row-major order, in pixels of the AM radiograph."""
        positions = compute_cell_centres(self.alignment.similarity.shape) if self.is_swapped else self.alignment.flow
        return transform_points(positions.reshape(-1, 2), self.am.transform)

    @property
    def am_cell_size_px(self) -> float:
        return float(CELL_SIZE_PX * np.sqrt(abs(np.linalg.det(self.am.transform))))

    def sum_terms(self, parameters: MatcherParameters) -> float:
        return sum(parameters.weights.get(term, 0.0) * value for term, value in self.terms.items())


def count_votes(pm: FeatureMap, am: FeatureMap, parameters: MatcherParameters) -> float:
    """Return the weight of the keypoint consensus, a cheap predictor of whether the maps are worth aligning."""
    moving, fixed = (am, pm) if _should_swap(pm, am) else (pm, am)
    return match_keypoints(moving, fixed, parameters).votes


def align_pair(key: int, pm: FeatureMap, am: FeatureMap, parameters: MatcherParameters) -> PairMatch | None:
    """Align two maps and compute the coarse terms. Return None if the overlap is too small or too distorted."""
    limits = parameters.alignment
    is_swapped = _should_swap(pm, am)
    moving, fixed = (am, pm) if is_swapped else (pm, am)
    alignment = align_feature_maps(moving, fixed, match_keypoints(moving, fixed, parameters), limits)
    similarities = alignment.similarity[alignment.is_aligned]
    # The singular values of the linear part are scale + anisotropy and scale - anisotropy.
    (a, b), (c, d) = alignment.affine[:2, :2].tolist()
    scale = np.hypot(a + d, c - b) / 2
    anisotropy = np.hypot(a - d, c + b) / 2
    is_plausible = scale - anisotropy > 1 / limits.max_scale and scale + anisotropy < limits.max_scale
    if len(similarities) < limits.min_overlap_cells or not is_plausible:
        return None
    terms = {
        Term.LOCAL_ANATOMY: _pool_cells(similarities - parameters.min_similarity, parameters),
        Term.DISTORTION: -float(np.log(scale) ** 2 + (2 * anisotropy / scale) ** 2),
    }
    return PairMatch(key, pm, am, is_swapped, alignment, terms)


def add_fine_terms(
    pair: PairMatch, pm: FeatureTemplate, am: FeatureTemplate, parameters: MatcherParameters
) -> PairMatch:
    """Return `pair` with the costlier terms, which only the leading matches get."""
    evidence = parameters.compute_evidence(pm, am, pair.transform)
    terms = pair.terms | evidence.terms
    if Term.FINE_DETAIL not in parameters.weights:
        return replace(pair, terms=terms, teeth=evidence.teeth)
    correlations, bone_correlations = correlate_fine_detail(*pair.moving_and_fixed, pair.alignment, parameters)
    is_compared = np.isfinite(correlations)
    terms[Term.FINE_DETAIL] = _pool_cells(correlations[is_compared], parameters)
    bone_detail = _pool_cells(bone_correlations[is_compared], parameters)
    # The descriptors and the outlines of dental work see the same metal, so every positive term is reduced.
    fraction = compute_credited_fraction(terms[Term.FINE_DETAIL], bone_detail, parameters.metal)
    credited = {term: min(value, fraction * value) for term, value in terms.items()}
    credited[Term.METAL] = sum(parameters.weights.get(term, 0.0) * (terms[term] - credited[term]) for term in terms)
    return replace(pair, terms=credited, teeth=evidence.teeth, detail_correlations=correlations)


def is_copy(pair: PairMatch, parameters: MatcherParameters) -> bool:
    """Return whether the two images derive from one exposure."""
    correlation = compute_copy_correlation(*pair.moving_and_fixed, pair.alignment, parameters.copies)
    return correlation > parameters.copies.min_correlation


def find_agreeing_regions(pair: PairMatch, parameters: MatcherParameters) -> Array:
    """Return `Match.regions` for every second cell: by fine detail if computed, since look-alikes share the rest."""
    if pair.detail_correlations is None:
        strengths = (pair.alignment.similarity - parameters.min_similarity) / (1 - parameters.min_similarity)
    else:
        strengths = pair.detail_correlations / parameters.fine_score.full_strength_correlation
    is_drawn = np.zeros(strengths.shape, bool)
    is_drawn[::2, ::2] = strengths[::2, ::2] > parameters.fine_score.min_region_strength
    positions = pair.am_cell_positions[is_drawn.ravel()]
    radii = np.full(len(positions), REGION_RADIUS_CELLS * pair.am_cell_size_px)
    return np.column_stack([positions, radii, strengths[is_drawn].clip(max=1)])


def _pool_cells(values: Array, parameters: MatcherParameters) -> float:
    """Return the sum of positive `values` over the root of the cell count.

    A cell that disagrees adds nothing and costs little, since a tooth may have been lost or filled.
    """
    return float(np.maximum(values, 0).sum() / np.sqrt(len(values) + parameters.alignment.min_overlap_cells))


def _should_swap(pm: FeatureMap, am: FeatureMap) -> bool:
    return pm.valid.size > 2 * am.valid.size
