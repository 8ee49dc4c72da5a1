"""The fused method's parameters for dental radiographs."""

import math
from dataclasses import dataclass

from matching.engine.extraction.dental.features import FilmPose
from matching.engine.matchers.chen_jain.pairing import compare_teeth
from matching.engine.matchers.fused.cohort import CohortNormalizer
from matching.engine.matchers.fused.parameters import (
    AlignmentParameters,
    MatcherParameters,
    ModalityEvidence,
    PoseParameters,
    ScreeningParameters,
    ShortlistParameters,
)
from matching.engine.matchers.fused.reference_impostors import load_reference_impostors
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import Modality, Term, View
from matching.engine.types.geometry import Transform
from matching.engine.types.orientation import Orientation
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class ToothEvidence:
    """Computes Term.CONTOURS and Term.RESTORATIONS from Chen and Jain's distances, relative to an impostor's."""

    impostor_contour_distance: float
    impostor_restoration_distance: float

    def __call__(self, pm: FeatureTemplate, am: FeatureTemplate, transform: Transform) -> ModalityEvidence:
        teeth = compare_teeth(pm, am, transform)
        terms = {}
        if teeth.contour_distance is not None:
            terms[Term.CONTOURS] = (1 - teeth.contour_distance / self.impostor_contour_distance) * math.sqrt(
                len(teeth.pairs)
            )
        if teeth.restoration_distance is not None:
            # Fillings are replaced in life, so dissimilar ones are no evidence against a match.
            terms[Term.RESTORATIONS] = max(1 - teeth.restoration_distance / self.impostor_restoration_distance, 0.0)
        return ModalityEvidence(terms, teeth.pairs)


def _shares_jaw(pm: FeatureTemplate, am: FeatureTemplate) -> bool:
    return not _get_visible_jaws(pm).isdisjoint(_get_visible_jaws(am))


def _get_visible_jaws(template: FeatureTemplate) -> set[Jaw]:
    jaws = {tooth.jaw for tooth in template.dentition.teeth}
    return jaws if jaws and template.view_estimate.view == View.FILM else set(Jaw)


DENTAL_PARAMETERS = MatcherParameters(
    modality=Modality.DENTAL,
    # Tuned by the ablation of `train calibration`, in which Term.CONTOURS earns no weight. Term.METAL is the part of
    # the other terms that is no evidence, already weighted.
    weights={
        Term.FINE_DETAIL: 1.0,
        Term.LOCAL_ANATOMY: 0.1,
        Term.RESTORATIONS: 0.7,
        Term.DISTORTION: 1.0,
        Term.METAL: 1.0,
    },
    min_similarity=0.5,  # tuned
    credible_threshold=0.002,  # policy: 1 in 500
    shortlist=ShortlistParameters(length=64, alignments_per_record=3),
    alignment=AlignmentParameters(strain=0.08, search_radii=(2, 2, 1), tolerance_px=9.0),
    poses=PoseParameters(
        flip_penalties=(0.0, 2.0, 3.0, 2.5),
        # A tilted film, or one whose axis or polarity was misclassified. The descriptor tolerates about 10 degrees.
        film_poses=(
            *(FilmPose(0.7, tilt) for tilt in (20, -20)),
            *(FilmPose(3.6, tilt) for tilt in (42, -42, 66, -66)),
            FilmPose(2.5, orientation=Orientation(turns=1)),
            FilmPose(3.5, orientation=Orientation(negative=True)),
        ),
    ),
    screening=ScreeningParameters(min_series_size=5),
    cohort_normalizer=CohortNormalizer(origin_offset=6.0, min_trusted_count=50),  # tuned
    # The distances between aligned look-alike impostors.
    compute_evidence=ToothEvidence(impostor_contour_distance=0.03, impostor_restoration_distance=0.4),
    load_reference_impostors=load_reference_impostors,
    is_comparable=_shares_jaw,
)
