"""The `analyse` command: extract outlines from image files into an output directory."""

import json
from argparse import ArgumentParser
from collections import Counter
from os import fsencode
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image

from matching.common.parallel import parallel_map
from matching.engine.types.template import FeatureTemplate
from matching.management.base import PlainCommand, progress_bar, replace_control_characters
from matching.readers.images.parsed_file import Film
from matching.reports.overlay import OverlayImage, Side, render_radiograph_svg, select_peak_vessel_frame
from matching.services.core.errors import ServiceError
from matching.services.offline import directory_search


class Command(PlainCommand):
    help = "Outline the teeth, restorations or vessels in each file, as JSON, PNG and SVG. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
        parser.add_argument("--out", type=Path, required=True, metavar="DIR")

    def handle(self, *, files: list[Path], out: Path, **options: Any) -> None:
        paths = list(dict.fromkeys(files))
        [(name, name_count)] = Counter(path.name for path in paths).most_common(1)
        if name_count > 1:
            raise ServiceError(f"{name_count} files are called {name}, so their results would overwrite each other.")
        out.mkdir(parents=True, exist_ok=True)
        pending_reports = parallel_map(lambda path: _analyse_file(path, out), paths)
        reports = list(progress_bar(pending_reports, desc="Analysing", total=len(paths)))
        for path, report in zip(paths, reports):
            for problem in report["problems"]:
                self.stderr.write(replace_control_characters(problem))
            for entry in report["radiographs"]:
                line = f"{path.name}: {entry['view']} ({_format_summary(entry)})"
                self.stdout.write(replace_control_characters(line))


def _format_summary(entry: dict[str, Any]) -> str:
    if entry["vessels"]:
        return f"vessel segments: {len(entry['vessels'])}"
    return f"teeth: {len(entry['teeth'])}, restorations detected: {len(entry['dental_work'])}"


def _analyse_file(path: Path, output_directory: Path) -> dict[str, Any]:
    """Write the JSON report of `path` and the images of its radiographs, and return the report."""
    entries: list[dict[str, Any]] = []
    problems = []
    for result in directory_search.extract_radiographs(path):
        if result.problem:
            problems.append(f"{result.name}: {result.problem}")
        if result.film and result.template:
            stem = f"{path.name}-{len(entries) + 1}"
            entries.append(_write_images(result.film, result.template, output_directory, stem))
    report = {"radiographs": entries, "problems": problems}
    (output_directory / f"{path.name}.json").write_text(json.dumps(report))
    return report


def _write_images(film: Film, template: FeatureTemplate, output_directory: Path, stem: str) -> dict[str, Any]:
    """Write one frame as `stem`.png and its overlay as `stem`.svg, and return the radiograph's report entry."""
    image_name = f"{stem}.png"
    overlay_name = f"{stem}.svg"
    frame = select_peak_vessel_frame(template.vessels, len(film.pixels))
    Image.fromarray(film.pixels[frame]).save(output_directory / image_name, compress_level=1)
    overlay = OverlayImage(quote(fsencode(image_name)), film.size, template.dentition, template.vessels.get(frame, ()))
    svg = render_radiograph_svg(overlay, Side.PM, label="Radiograph and findings")
    (output_directory / overlay_name).write_text(svg, "utf-8")
    return {
        "image": image_name,
        "overlay": overlay_name,
        "view": template.view_estimate.view,
        "frame": frame,
        **template.dentition.to_json(),
        "vessels": [line.astype(float).round(1).tolist() for line in overlay.vessels],
    }
