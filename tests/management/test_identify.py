"""The `identify` command, with the real engine."""

import json
import os
import subprocess
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from tests import synthetic_films


@pytest.fixture
def input_root(tmp_path):
    files = {f"am/person {index}/film.png": synthetic_films.render_film(index) for index in range(3)}
    files |= {
        "am/.DS_Store": b"",
        "pm/remains/film.png": synthetic_films.render_film(1, visit=1),
        "pm/truncated/film.png": synthetic_films.render_film(2)[:99],
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


@pytest.mark.slow
def test_identify_ranks_without_setup_and_creates_no_store(input_root):
    environment = {
        **os.environ,
        "DENTWEB_DATA": str(input_root / "store"),
        "DJANGO_SETTINGS_MODULE": "dentweb.settings",
    }
    arguments = ["identify", "--am", input_root / "am", "--pm", input_root / "pm", "--json", input_root / "out.json"]
    process = subprocess.run(
        [sys.executable, "-m", "dentweb", *arguments], env=environment, capture_output=True, check=True
    )
    report = json.loads((input_root / "out.json").read_text())
    assert report["cases"]["remains"]["candidates"][0]["subject"] == "person 1"
    assert b"1  person 1" in process.stdout
    truncated_case = report["cases"]["truncated"]
    assert (truncated_case["credible"], truncated_case["candidates"]) == (False, [])
    assert "film.png" in truncated_case["reason"]
    assert not (input_root / "store").exists()


def test_dental_film_declared_as_angiogram_is_rejected(input_root):
    output = StringIO()
    call_command(
        "identify", "--modality=angiography", am=input_root / "am", pm=input_root / "pm", stdout=output, stderr=output
    )
    assert "looks like a dental radiograph" in output.getvalue()
    assert "Rank" not in output.getvalue()


def test_missing_directory_is_named_in_error(input_root):
    with pytest.raises(CommandError, match="nowhere is not a folder"):
        call_command("identify", am=input_root / "nowhere", pm=input_root / "pm")
