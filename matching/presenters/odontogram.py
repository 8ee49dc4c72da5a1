"""The template context of an odontogram, and the keyboard bindings of the chart editor."""

from collections.abc import Mapping
from typing import Any

from matching.engine.charts.findings import (
    ALLOWED_MARKS,
    ANTEMORTEM_LOST_LABEL,
    DEFECTS,
    ERUPTED,
    MATERIALS,
    POSTMORTEM_MARKS,
    SURFACES,
    Findings,
    Mark,
    Status,
)
from matching.engine.charts.mouth import Mouth
from matching.engine.charts.notation import Notation, format_tooth, get_tooth_name, is_primary
from matching.reports import odontogram
from matching.reports.chart_entries import describe_tooth
from matching.reports.odontogram import MARK_BY_KEY, STATUS_BY_KEY, ToothCell
from matching.reports.tooth_shapes import FILLED_SYMBOLS

SURFACE_BY_KEY = dict(zip(SURFACES, ("mesial", "occlusal", "distal", "facial", "lingual"), strict=True))


def build_key_bindings(*, antemortem: bool) -> dict[str, Any]:
    """Return the `keyMap` of static/js/charts/findings.js. An AM chart is offered no postmortem finding."""
    excluded_values = {Status.LOST, *POSTMORTEM_MARKS} if antemortem else set()
    labels = {status: status.label for status in Status}
    if antemortem:
        labels[Status.LOST] = ANTEMORTEM_LOST_LABEL
    return {
        "labels": labels,
        "codes": {status: key for key, status in STATUS_BY_KEY.items()},
        "statuses": {key: status for key, status in STATUS_BY_KEY.items() if status not in excluded_values},
        "marks": MARK_BY_KEY,
        "uncodedMarks": [mark for mark in Mark if mark not in {*MARK_BY_KEY.values(), *excluded_values}],
        "surfaces": SURFACE_BY_KEY,
        "allowed": {status: [mark for mark in Mark if mark in marks] for status, marks in ALLOWED_MARKS.items()},
        "materials": [mark for mark in Mark if mark in MATERIALS],
        "defects": sorted(DEFECTS),
        "erupted": sorted(ERUPTED),
    }


def build_odontogram(
    findings: Findings,
    notation: Notation,
    *,
    mouth: Mouth | None = None,
    antemortem: bool = False,
    editable: bool = False,
    outcomes: Mapping[int, str] | None = None,
) -> dict[str, Any]:
    """Return the `odontogram` variable of charts/odontogram.html.

    `outcomes` maps FDI numbers to comparison outcomes. The primary arches are included only if `editable` is true or
    a primary tooth is charted.
    """
    mouth = mouth or Mouth()
    outcomes = outcomes or {}

    def build_tooth_context(cell: ToothCell) -> dict[str, Any]:
        marks = cell.finding.marks
        return {
            "cell": cell,
            "label": format_tooth(cell.fdi, notation),
            "name": get_tooth_name(cell.fdi),
            "description": describe_tooth(cell.fdi, findings, mouth, antemortem=antemortem),
            "code": odontogram.format_code(cell.finding, has_note=cell.fdi in mouth.tooth_notes),
            "symbols": [
                {"mark": mark, "path": path, "is_filled": mark in FILLED_SYMBOLS, "is_visible": mark in marks}
                for mark, path in cell.shape.symbols.items()
                if editable or mark in marks
            ],
            "outcome": outcomes.get(cell.fdi, ""),
            "number_y": -cell.scale_y * odontogram.NUMBER_OFFSET,
            "code_y": cell.scale_y * odontogram.CODE_OFFSET,
        }

    has_primary_findings = any(map(is_primary, [*findings, *mouth.tooth_notes]))
    primary_cells = (
        odontogram.iter_cells(findings, odontogram.PRIMARY_ARCHES) if editable or has_primary_findings else ()
    )
    return {
        "permanent_teeth": list(map(build_tooth_context, odontogram.iter_cells(findings, odontogram.PERMANENT_ARCHES))),
        "primary_teeth": list(map(build_tooth_context, primary_cells)),
        "has_primary_findings": has_primary_findings,
        "notation": notation,
        "editable": editable,
        "width": odontogram.WIDTH,
        "height": odontogram.HEIGHT,
        "midline_x": odontogram.WIDTH // 2,
        "occlusal_y": odontogram.HEIGHT // 2,
    }
