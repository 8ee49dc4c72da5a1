"""Ahead-of-time compilation of the search, which takes about 20 seconds and can overlap with the analysis."""

from matching.engine.extraction.pipeline import extract_features
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.search import gallery
from matching.engine.types.ranking import Method
from matching.lab import synthetic


def compile_search() -> None:
    """Run one search so that numba writes its compiled functions to the disk cache."""
    film = synthetic.bitewing(synthetic.make_person(0), tooth=36)
    template = extract_features(film.image[None], method=Method.FUSED, dentition=film.dentition)
    index = DescriptorIndex(template.modality)
    index.add_template(0, template)
    gallery.warm_up_search(gallery.Gallery(Method.FUSED, {0: ""}, lambda key: template, index))
