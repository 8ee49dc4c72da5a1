"""The features that are extracted from one radiograph."""

from dataclasses import dataclass, field, replace

from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.dentition import Dentition, Restoration
from matching.engine.types.enums import Modality
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.geometry import Array, Points, Size
from matching.engine.types.view_estimate import ViewEstimate

MIN_KEYPOINT_COUNT = 6  # about one tooth


@dataclass(frozen=True)
class FeatureTemplate:
    """The features of one radiograph for every matcher. Outlines and centrelines are in the radiograph's pixels."""

    modality: Modality
    size: Size
    view_estimate: ViewEstimate
    dentition: Dentition = field(default_factory=Dentition)
    vessels: dict[int, tuple[Points, ...]] = field(default_factory=dict)  # centrelines, by frame index
    lbp_features: Array | None = None  # (frame count, 2478), for the LBP-NCA matcher
    feature_maps: tuple[FeatureMap, ...] = ()  # for the fused matcher
    # Chen and Jain's own segmentation of dental work. None if it was not computed, or if an examiner drew `dentition`.
    mixture_restorations: tuple[Restoration, ...] | None = None
    coronary_view: CoronaryView | None = None  # of an angiogram that shows filled arteries

    @property
    def paper_dentition(self) -> Dentition:
        """The dentition that Chen and Jain's matcher compares."""
        if self.mixture_restorations is None:
            return self.dentition
        return replace(self.dentition, restorations=self.mixture_restorations)

    @property
    def is_searchable(self) -> bool:
        """Whether any feature map has enough keypoints for the fused matcher."""
        return any(len(feature_map.indexed_descriptors) >= MIN_KEYPOINT_COUNT for feature_map in self.feature_maps)
