"""The measured accuracy of angiography, which the result page quotes."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

FIGURES_FILE_NAME = "angiography-figures.json"


@dataclass(frozen=True)
class AngiographyFigures:
    """The counts of searches with a whole run held out, as `dentweb evaluate --folds` writes them."""

    patient_count: int
    search_count: int  # held-out runs whose patient has another run on file
    first_count: int  # of those, with the right patient first
    credible_count: int  # of those, with a credible verdict
    impostor_search_count: int  # runs searched with their patient not on file
    falsely_credible_count: int  # among searches of both kinds
    paper_search_count: int  # as `search_count` and `first_count`, by the published method
    paper_first_count: int

    def write_json(self, directory: Path) -> None:
        (directory / FIGURES_FILE_NAME).write_text(json.dumps(asdict(self), indent=1) + "\n")


@cache
def load_angiography_figures() -> AngiographyFigures:
    """Return the figures that ship beside this module."""
    return AngiographyFigures(**json.loads(Path(__file__).with_name(FIGURES_FILE_NAME).read_text()))
