"""The features of a derived radiograph, whose view, scale and orientation are known from its beam."""

from matching.engine.extraction.pipeline import extract_dental_features
from matching.engine.types.dentition import Dentition
from matching.engine.types.geometry import Image
from matching.engine.types.orientation import Orientation
from matching.engine.types.projection import Beam
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate


def extract_projection_features(image: Image, beam: Beam, dentition: Dentition | None = None) -> FeatureTemplate:
    """Return the template of the `image` that `beam` produced. If `dentition` is given, it replaces segmentation."""
    return extract_dental_features(
        image, ViewEstimate(beam.view, beam.pixels_per_mm, Orientation()), dentition=dentition
    )
