"""The `analyse` command."""

import json
from io import BytesIO, StringIO
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command
from PIL import Image

from tests import synthetic_films


def test_each_file_gets_report_despite_truncated_input(tmp_path):
    (tmp_path / "truncated.png").write_bytes(synthetic_films.render_film(0)[:99])
    (tmp_path / "röntgen #1.png").write_bytes(synthetic_films.render_film(0))
    output_directory = tmp_path / "out"
    call_command(
        "analyse", *sorted(tmp_path.iterdir(), reverse=True), out=output_directory, stdout=StringIO(), stderr=StringIO()
    )

    truncated_report = json.loads((output_directory / "truncated.png.json").read_text())
    assert (truncated_report["radiographs"], len(truncated_report["problems"])) == ([], 1)
    (entry,) = json.loads((output_directory / "röntgen #1.png.json").read_text())["radiographs"]
    assert len(entry["teeth"]) >= 3
    assert (
        Image.open(output_directory / entry["image"]).size == Image.open(BytesIO(synthetic_films.render_film(0))).size
    )
    image_element = ElementTree.parse(output_directory / entry["overlay"]).find(".//{*}image")
    assert unquote(image_element.get("href")) == entry["image"]


def test_duplicate_file_names_are_rejected(tmp_path):
    with pytest.raises(CommandError, match="overwrite each other"):
        call_command("analyse", tmp_path / "a/1.png", tmp_path / "b/1.png", out=tmp_path)
