"""The results of a few fixed searches, pinned together with the versions that produced them.

After a version changes, record them again with `python -m tests.engine.search.scoring_baseline`.
"""

import json
import math
import sys
from pathlib import Path

from matching.engine.extraction.pipeline import extract_features
from matching.engine.search.dispatch import run_search
from matching.engine.search.scoring_version import SCORING_VERSION
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method
from matching.engine.types.versions import FEATURE_VERSION
from matching.lab import synthetic
from matching.lab.synthetic.angiograms import cine_run

BASELINE_PATH = Path(__file__).with_suffix(".json")
RELATIVE_TOLERANCE = 0.01  # network outputs differ slightly between processors
ABSOLUTE_TOLERANCE = 0.05
UNVERSIONED_CHANGE = (
    "Search results changed but neither version did. Increment SCORING_REVISION in scoring_version.py, or "
    "FEATURE_REVISION in versions.py if the features changed. Differences:"
)


def compute_baseline():
    results = {}
    for name, query in build_queries().items():
        for method in Method:
            results |= summarize_ranking(f"{name}, {method}", run_search(query, method))
    return {"feature_version": FEATURE_VERSION, "scoring_version": SCORING_VERSION, "results": results}


def build_queries():
    people = [synthetic.make_person(900 + number) for number in range(3)]

    def extract_film(person, tooth, seed, horizontal):
        return extract_features(
            synthetic.periapical(person, tooth, seed=seed, horizontal=horizontal, vertical=-3).image[None]
        )

    films = [extract_film(person, tooth, 1, 0) for person in people for tooth in (36, 46)]
    owners = {key: str(key // 2) for key in range(len(films))}
    probes = [extract_film(people[0], tooth, 2, 18) for tooth in (36, 46)]
    panoramic = extract_features(synthetic.panoramic(people[0], seed=1).image[None])
    runs = [extract_features(cine_run(person, visit, count=5, side=384)) for person, visit in ((1, 0), (2, 0), (1, 1))]
    return {
        "two films": Query(probes, owners, films.__getitem__),
        "film against a panoramic": Query(probes[:1], {0: "0"}, lambda key: panoramic),
        "copy": Query(films[:1], owners, films.__getitem__),
        "angiogram": Query(runs[2:], {0: "0", 1: "1"}, runs.__getitem__),
    }


def summarize_ranking(name, ranking):
    """Return the verdict and the first candidate's figures. Impostors' alignments are too unstable to pin."""
    summary = {f"{name}: verdict": str(ranking.verdict)}
    for candidate in ranking.candidates[:1]:
        summary[f"{name}: subject"] = candidate.subject
        summary[f"{name}: score"] = round(float(candidate.score), 3)
        if candidate.false_positive_probability:
            summary[f"{name}: log probability"] = round(math.log(candidate.false_positive_probability), 3)
    return summary


def find_differences(pinned, current):
    """Return a line for each result that differs between two baselines."""
    expected, actual = pinned["results"], current["results"]
    return [
        f"{key}: expected {expected.get(key)}, got {actual.get(key)}"
        for key in sorted(expected.keys() | actual.keys())
        if not is_equal(expected.get(key), actual.get(key))
    ]


def is_equal(expected, actual):
    if isinstance(expected, float) and isinstance(actual, float):
        return math.isclose(expected, actual, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    return expected == actual


def get_versions(baseline):
    return baseline["feature_version"], baseline["scoring_version"]


def require_versioned(pinned, current):
    """Raise AssertionError if the results differ although the versions are equal."""
    differences = find_differences(pinned, current)
    if differences and get_versions(pinned) == get_versions(current):
        raise AssertionError("\n".join([UNVERSIONED_CHANGE, *differences]))


def read_baseline():
    return json.loads(BASELINE_PATH.read_text())


def record_baseline():
    current = compute_baseline()
    if BASELINE_PATH.exists():
        require_versioned(read_baseline(), current)
    BASELINE_PATH.write_text(json.dumps(current, indent=1) + "\n")
    sys.stdout.write(f"Recorded {len(current['results'])} results for versions {get_versions(current)}.\n")


if __name__ == "__main__":
    record_baseline()
