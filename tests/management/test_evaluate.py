"""The `evaluate` command."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from matching.lab import synthetic
from matching.lab.synthetic.angiograms import cine_run
from tests import synthetic_films


def write_film(directory, person, visit=0, labels=None):
    synthetic_person = synthetic.make_person(synthetic_films.FIRST_SEED + person)
    exposure = synthetic.periapical(synthetic_person, 36, seed=visit, horizontal=14 * visit, vertical=8 * visit - 6)
    directory.mkdir(parents=True)
    (directory / "film.png").write_bytes(synthetic_films.encode_png(exposure.image))
    if labels:
        (directory / "film.json").write_text(json.dumps(labels(exposure.dentition.to_json())))


def run_evaluate(directory, *arguments):
    errors = StringIO()
    directory_options = {} if "--folds" in arguments else {"am": directory / "am", "pm": directory / "pm"}
    call_command("evaluate", *arguments, **directory_options, out=directory / "out", stdout=StringIO(), stderr=errors)
    tables = json.loads((directory / "out/tables.json").read_text())
    return {table["title"].split(",")[0]: {row[0]: row[1:] for row in table["rows"]} for table in tables}, errors


@pytest.mark.slow
def test_paper_method_reports_three_levels_with_miss_impostor_and_truncated_file(tmp_path):
    for index, name in enumerate(["Müller", "Okafor", "Sato", "Truncated"]):
        write_film(tmp_path / "am" / name, index, labels=dict)
    write_film(tmp_path / "pm/mu\N{COMBINING DIAERESIS}ller+2024", 0, 1, labels=dict)
    write_film(tmp_path / "pm/Okafor", 2, 1)  # really Sato
    write_film(tmp_path / "pm/Nobody", 9, 1)
    (tmp_path / "pm/Truncated.png").write_bytes(synthetic_films.render_film(3)[:99])

    tables, errors = run_evaluate(tmp_path, "--method=paper")
    assert tables["Subject level"]["Rank 1"][:2] == [1, 3]
    assert tables["Image level"]["Rank 1"][:2] == [1, 2]
    hit_count, pair_count = tables["Tooth level"]["Rank 1"][:2]
    assert 2 <= hit_count <= pair_count <= 5
    assert tables["Verdicts"] == {
        "Right person first": [1, 0, 0, 0, 0, 0, 0, 0, 1, 0],
        "Right person not first": [2, 0, 0, 0, 0, 0, 0, 0, 1, 1],
        "Not on file": [1, 0, 0, 0, 0, 0, 0, 0, 1, 0],
    }
    assert errors.getvalue().count("Not searched") == 1
    with Image.open(tmp_path / "out/cmc.png") as figure:
        assert figure.width > 3 * figure.height


def test_image_matched_by_wrong_teeth_counts_as_miss(tmp_path):
    def shift_tooth_numbers(labels):
        return {"teeth": [{**tooth, "fdi": tooth["fdi"] - 1} for tooth in labels["teeth"]]}

    write_film(tmp_path / "am/one", 0, labels=dict)
    write_film(tmp_path / "am/other", 1)
    write_film(tmp_path / "pm/one", 0, 1, labels=shift_tooth_numbers)
    tables, _ = run_evaluate(tmp_path)
    assert tables["Subject level"]["Rank 1"][:2] == [1, 1]
    assert tables["Image level"]["Rank 1"][:2] == [0, 1]
    assert "Tooth level" not in tables


def test_invalid_label_error_names_file(tmp_path):
    write_film(tmp_path / "am/one", 0, labels=lambda labels: {"teeth": [{"fdi": 3, "outline": []}]})
    write_film(tmp_path / "pm/one", 0, 1)
    with pytest.raises(CommandError, match=r"film\.json cannot be read as tooth labels\. 3 is not an FDI"):
        run_evaluate(tmp_path, "--method=paper")


def test_directories_without_common_name_are_rejected(tmp_path):
    (tmp_path / "am/one").mkdir(parents=True)
    (tmp_path / "pm/case 1").mkdir(parents=True)
    with pytest.raises(CommandError, match="its subject's name"):
        run_evaluate(tmp_path)


@pytest.mark.slow
def test_cine_runs_are_cross_validated(tmp_path):
    for patient in range(2):
        for view in range(2):
            run_directory = tmp_path / f"patients/{patient}/run {view}"
            run_directory.mkdir(parents=True)
            for index, frame in enumerate(cine_run(synthetic_films.FIRST_SEED + patient, view=view, count=3, side=256)):
                (run_directory / f"{index}.png").write_bytes(synthetic_films.encode_png(frame))
    tables, _ = run_evaluate(tmp_path, "--folds", str(tmp_path / "patients"))
    assert [row[0] for row in tables["Recall of each subject by the paper's 1-NN (%)"].values()] == [2, 2]
    assert tables["Verdicts"]["Not on file"][0] == 4
    figures = json.loads((tmp_path / "out/angiography-figures.json").read_text())
    assert [figures[key] for key in ("patient_count", "search_count", "impostor_search_count")] == [2, 4, 4]
    assert figures["first_count"] == tables["Verdicts"]["Right person first"][0]
