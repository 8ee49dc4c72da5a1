"""The entry point of feature extraction."""

from matching.engine.extraction.angiography.features import RunFeatures, extract_run_features
from matching.engine.extraction.angiography.lbp_features import extract_lbp_features
from matching.engine.extraction.dental.features import extract_dental_feature_maps
from matching.engine.extraction.dental.restoration_filter import filter_restorations
from matching.engine.extraction.dental.restorations import find_restorations
from matching.engine.extraction.dental.segmentation import find_dentition
from matching.engine.extraction.view_classifier import estimate_view
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import Frames, Image, get_size
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate

_MODALITY_LABELS = {Modality.DENTAL: "a dental radiograph", Modality.ANGIOGRAPHY: "an angiogram"}


class UnsearchableImageError(ValueError):
    """The image is not a radiograph, or not of the expected modality. The message is worded for examiners."""


def extract_features(
    frames: Frames,
    modality: Modality | None = None,
    *,
    method: Method | None = None,
    dentition: Dentition | None = None,
) -> FeatureTemplate:
    """Return the template of `frames` for `method`, or for both methods if `method` is None.

    If `dentition` is given, it replaces segmentation. Raise UnsearchableImageError if the frames are not a radiograph,
    or if `modality` is given and differs from the detected one.
    """
    image = frames[len(frames) // 2]
    size = get_size(frames)
    view_estimate = estimate_view(image)
    if _resolve_modality(view_estimate, modality) == Modality.ANGIOGRAPHY:
        run_features = RunFeatures() if method == Method.PAPER else extract_run_features(frames)
        lbp_features = None if method == Method.FUSED else extract_lbp_features(frames)
        return FeatureTemplate(
            Modality.ANGIOGRAPHY,
            size,
            view_estimate,
            vessels=run_features.vessels,
            lbp_features=lbp_features,
            feature_maps=run_features.feature_maps,
            coronary_view=run_features.coronary_view,
        )
    return extract_dental_features(image, view_estimate, method=method, dentition=dentition)


def extract_dental_features(
    image: Image, view_estimate: ViewEstimate, *, method: Method | None = None, dentition: Dentition | None = None
) -> FeatureTemplate:
    """Return the template of a dental radiograph whose view is known. The options are those of `extract_features`."""
    mixture_restorations = None
    if dentition is None:
        dentition = find_dentition(image, view_estimate)
        if method != Method.FUSED:
            candidates = find_restorations(image, dentition.teeth, view_estimate)
            mixture_restorations = filter_restorations(candidates, image, dentition.teeth, view_estimate)
    feature_maps = () if method == Method.PAPER else extract_dental_feature_maps(image, view_estimate)
    return FeatureTemplate(
        Modality.DENTAL,
        get_size(image),
        view_estimate,
        dentition,
        feature_maps=feature_maps,
        mixture_restorations=mixture_restorations,
    )


def _resolve_modality(view_estimate: ViewEstimate, expected: Modality | None) -> Modality:
    if view_estimate.view == View.OTHER:
        raise UnsearchableImageError(
            "This does not look like a dental radiograph or an angiogram, so it was not searched."
        )
    detected = Modality.ANGIOGRAPHY if view_estimate.view == View.ANGIOGRAM else Modality.DENTAL
    if expected and expected != detected:
        raise UnsearchableImageError(
            f"This was given as {_MODALITY_LABELS[expected]} but looks like {_MODALITY_LABELS[detected]}, "
            "so it was not searched."
        )
    return detected
