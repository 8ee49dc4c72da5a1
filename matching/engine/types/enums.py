"""The modality and the view of a radiograph. The values are stored."""

from enum import StrEnum


class Modality(StrEnum):
    DENTAL = "dental"
    ANGIOGRAPHY = "angiography"


class View(StrEnum):
    PANORAMIC = "panoramic"
    FILM = "film"  # periapical or bitewing
    ANGIOGRAM = "angiogram"
    OTHER = "other"  # documents, photographs, blank or noisy images


class Term(StrEnum):
    """The keys of `Match.terms`. The values are stored, and never change."""

    # The fused method, in nats
    FINE_DETAIL = "fine_detail"
    LOCAL_ANATOMY = "local_anatomy"
    RESTORATIONS = "restorations"
    DISTORTION = "distortion"
    CONTOURS = "contours"
    METAL = "metal"
    BRANCH_SIMILARITY = "branch_similarity"
    BASELINE = "baseline"
    POSE_PENALTY = "pose_penalty"
    COHORT_NORMALIZATION = "cohort_normalization"
    RECORD_SIZE = "record_size"
    BEAM_SEARCH = "beam_search"
    # The published methods
    CONTOUR_DISTANCE = "contour_distance"
    RESTORATION_DISTANCE = "restoration_distance"
    FUSED_DISTANCE = "fused_distance"
    IMAGE_DISTANCE = "image_distance"
    LBP_DISTANCE = "lbp_distance"
