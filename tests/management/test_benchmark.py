"""Tests of what the benchmarks measure. Their timings are not asserted."""

import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from matching.engine.extraction.pipeline import extract_features
from matching.engine.types.feature_map import DESCRIPTOR_SCALE
from matching.lab import synthetic
from matching.lab.benchmarks.distractors import DistractorGenerator
from matching.lab.benchmarks.keypoints import find_keypoints


def run_benchmark(tmp_path, arguments):
    """Run `benchmark` with the space-separated `arguments`, and return each table as a list of row dictionaries."""
    output_path = tmp_path / "out.json"
    call_command("benchmark", *arguments.split(), "--json", str(output_path), stdout=StringIO())
    tables = json.loads(output_path.read_text())
    return [[dict(zip(table["columns"], row)) for row in table["rows"]] for table in tables]


def test_compiled_and_reference_registration_reach_similar_distances(tmp_path):
    [(genuine, impostor)] = run_benchmark(tmp_path, "registration --people 1")
    assert genuine["Compiled d_t"] == pytest.approx(genuine["SLSQP d_t"], rel=0.05)
    assert genuine["Compiled d_t"] < impostor["Compiled d_t"]


@pytest.mark.slow
def test_search_grows_both_indexes_and_retrieves_mate(tmp_path):
    _, fused_rows, keypoint_rows = run_benchmark(tmp_path, "search --sizes 3 30 --people 3 --queries 1 --exhaustive 3")
    for rows in (fused_rows, keypoint_rows):
        assert [(row["Search"], row["Records"]) for row in rows] == [("Exhaustive", 3), ("Indexed", 3), ("Indexed", 30)]
        assert rows[2]["Index MB"] > rows[1]["Index MB"]
        assert (rows[0]["Compared"], rows[1]["Lost"]) == (1, 0)
    assert [row["First"] for row in keypoint_rows] == [1, 1, 1]


def test_search_rejects_more_queries_than_people(tmp_path):
    with pytest.raises(CommandError, match="--queries"):
        run_benchmark(tmp_path, "search --people 5")


def test_distractors_are_deterministic_and_distinct():
    images = [synthetic.bitewing(synthetic.make_person(seed)).image for seed in range(3)]
    templates = [extract_features(image[None]) for image in images]
    generator = DistractorGenerator(templates, [find_keypoints(image, 12) for image in images])
    first, *others = (
        generator.generate_feature_map(key, blend_dense=False).indexed_descriptors / DESCRIPTOR_SCALE
        for key in range(4)
    )
    assert np.array_equal(generator.generate_template(0).feature_maps[0].indexed_descriptors / DESCRIPTOR_SCALE, first)
    assert np.linalg.norm(first, axis=1) == pytest.approx(1, abs=0.03)
    assert all(np.median((first @ other.T).max(axis=1)) < 0.9 for other in others)
