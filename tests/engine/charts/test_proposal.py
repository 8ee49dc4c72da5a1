import numpy as np
import pytest

from matching.engine.charts.proposal import propose_findings
from matching.engine.types.dentition import Dentition, Jaw, Restoration, RestorationKind, Tooth

SQUARE = np.array([[-4.0, -4], [4, -4], [4, 4], [-4, 4]])


def propose_descriptions(fdi_numbers, *regions):
    """Each tooth lies at x = 10 times its position in the quadrant. A region is (kind, tooth index, x)."""
    teeth = tuple(Tooth(SQUARE + np.array([10 * (fdi % 10), 0]), Jaw.from_fdi(fdi), fdi) for fdi in fdi_numbers)
    restorations = tuple(
        Restoration(SQUARE + np.array([x, -6]), tooth, RestorationKind(kind)) for kind, tooth, x in regions
    )
    findings = propose_findings([Dentition(teeth, restorations)], {})
    return {fdi: str(finding).removesuffix(" (proposed)") for fdi, finding in findings.items()}


def test_proposal_names_kind_of_restoration():
    regions = ("filling", 0, 40), ("crown", 1, 50), ("root_filling", 1, 50)
    expected = {34: "restored", 35: "restored, crown, root filling", 36: "sound"}
    assert propose_descriptions([34, 35, 36], *regions) == expected


def test_bridge_is_proposed_as_crowns_and_pontics():
    actual = propose_descriptions([33, 34, 37], ("bridge", 1, 40), ("bridge", None, 55), ("bridge", 2, 70))
    assert actual[34] == actual[37] == "restored, crown"
    assert actual[35] == actual[36] == "missing antemortem, pontic"


@pytest.mark.parametrize(
    ("fdi_numbers", "expected"), [([35, 37], {36: "missing antemortem, implant"}), ([34, 37], {}), ([33, 35], {})]
)
def test_implant_is_proposed_only_where_its_neighbours_determine_its_number(fdi_numbers, expected):
    actual = propose_descriptions(fdi_numbers, ("implant", None, 60), ("crown", None, 60))
    assert actual == dict.fromkeys(fdi_numbers, "sound") | expected
