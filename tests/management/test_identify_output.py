"""The text and JSON output of the `identify` command, with a stubbed search."""

import json
from io import StringIO

from django.core.management import call_command

from matching.engine.matchers.verdict import decide_verdict
from matching.engine.search.dispatch import combine_rankings
from matching.engine.search.gallery import SearchResult
from matching.engine.search.scoring_version import SCORING_VERSION
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Candidate
from matching.services.offline import directory_search


def test_conflict_is_explained_with_one_table_for_each_modality(monkeypatch, tmp_path):
    dental = decide_verdict([Candidate("Ada", 20, (), 1e-8), Candidate("Bo", 8, (), 0.0027)], 0.002, 1 / 368)
    angiography = decide_verdict([Candidate("Bo", 30, (), 1e-9)], 0.01, 1 / 200)
    result = SearchResult(
        combine_rankings(dental, angiography), {Modality.DENTAL: dental, Modality.ANGIOGRAPHY: angiography}
    )
    monkeypatch.setattr(
        directory_search,
        "identify_cases",
        lambda *args, **kwargs: directory_search.IdentificationResult({"PM-1": result}, [], {}),
    )
    output = StringIO()
    call_command("identify", am=tmp_path, pm=tmp_path, json=tmp_path / "out.json", stdout=output)

    sentence = "The teeth point to Ada, but the angiogram points to Bo."
    lines = [" ".join(line.split()) for line in output.getvalue().splitlines()]
    assert lines[0].startswith(f"PM-1: Teeth and angiogram disagree. {sentence}")
    assert lines[1:8] == [
        "Teeth: Credible candidate.",
        "Rank Subject Score Chance of a coincidental match (threshold 1 in 500)",
        "1 Ada 20.00 far less than 1 in 500 (extrapolated)",
        "2 Bo 8.00 about 1 in 300 (extrapolated), short of the threshold of 1 in 500",
        "Angiogram: Credible candidate.",
        "Rank Subject Score Chance of a coincidental match (threshold 1 in 100)",
        "1 Bo 30.00 far less than 1 in 200 (extrapolated)",
    ]
    document = json.loads((tmp_path / "out.json").read_text())
    case = document["cases"]["PM-1"]
    assert (case["credible"], case["verdict"], case["verdict_subjects"]) == (False, "conflict", ["Ada", "Bo"])
    assert case["reason"].startswith(sentence)
    scores = case["candidates"][1]["modalities"]
    assert [(score["modality"], score["rank"]) for score in scores] == [("dental", 2), ("angiography", 1)]
    assert document["scoring_version"] == SCORING_VERSION
    assert {"chance_floor", "threshold"} <= case.keys()
    assert case["candidates"][0]["chance"] == 1e-8
    assert scores[1] == {
        "modality": "angiography",
        "rank": 1,
        "score": 30,
        "chance": 1e-9,
        "in_verdict": True,
        "chance_floor": 1 / 200,
        "threshold": 0.01,
    }
