"""Draws an odontogram on a PDF page. The styles correspond to those of static/css/odontogram.css."""

from collections.abc import Iterator
from io import BytesIO

from fpdf import FPDF

from matching.engine.charts.findings import Findings, Mark, Status
from matching.engine.charts.mouth import Mouth
from matching.engine.charts.notation import Notation, format_tooth, is_primary
from matching.reports import odontogram
from matching.reports.odontogram import ToothCell
from matching.reports.overlay import Side
from matching.reports.tooth_shapes import FILLED_SYMBOLS

KEY = (
    "V sound; M O D F L restored surfaces; W restored; Y present; U unerupted; X missing antemortem; J lost after "
    "death, or crown absent; / no information. After the dash: C crown, P pontic, T denture tooth, R root filling, "
    "K implant, A anomaly, S amalgam, E resin, G gold, H porcelain, N non-precious metal, Z temporary. "
    "* more is recorded in words; ? proposed and not confirmed."
)

_WORK_COLOURS = {Side.AM: "#0072b2", Side.PM: "#c77700"}
_PLAIN_STYLE = 'fill="#eef0f2" stroke="#505b67"'
_HOLLOW_STYLE = 'fill="#ffffff" stroke="#505b67"'
_STYLE_BY_STATUS = {
    Status.UNKNOWN: 'fill="#ffffff" stroke="#9aa3ad" stroke-dasharray="1 2"',
    Status.PRESENT: _HOLLOW_STYLE,
    Status.SOUND: _PLAIN_STYLE,
    Status.RESTORED: _PLAIN_STYLE,
    Status.UNERUPTED: f'{_PLAIN_STYLE} stroke-dasharray="5 3"',
}
_NUMBER_FONT_SIZE_PX = 12
_CODE_FONT_SIZE_PX = 11
_POINTS_PER_MM = 72 / 25.4


def draw_odontogram(pdf: FPDF, findings: Findings, mouth: Mouth, notation: Notation, side: Side) -> None:
    """Draw the permanent teeth, and the primary teeth if one is charted, across the page from the current position.

    Each takes the height that `compute_odontogram_height` returns. Text is in the current font and colour.
    """
    has_primary_teeth = any(map(is_primary, [*findings, *mouth.tooth_notes]))
    dentitions = [odontogram.PERMANENT_ARCHES, *([odontogram.PRIMARY_ARCHES] if has_primary_teeth else [])]
    height = compute_odontogram_height(pdf)
    for arches in dentitions:
        if pdf.will_page_break(height):
            pdf.add_page()
        top = pdf.y
        cells = list(odontogram.iter_cells(findings, arches))
        description = f"{side.upper()} odontogram in {notation} notation"
        pdf.image(BytesIO(_render_svg(cells, side).encode()), pdf.l_margin, top, pdf.epw, height, alt_text=description)
        _write_label(pdf, top, "R", (7, odontogram.HEIGHT / 2), _NUMBER_FONT_SIZE_PX)
        _write_label(pdf, top, "L", (odontogram.WIDTH - 7, odontogram.HEIGHT / 2), _NUMBER_FONT_SIZE_PX)
        for cell in cells:
            number_position = (cell.x, cell.y - cell.scale_y * odontogram.NUMBER_OFFSET)
            code_position = (cell.x, cell.y + cell.scale_y * odontogram.CODE_OFFSET)
            code = odontogram.format_code(cell.finding, has_note=cell.fdi in mouth.tooth_notes)
            _write_label(pdf, top, format_tooth(cell.fdi, notation), number_position, _NUMBER_FONT_SIZE_PX)
            _write_label(pdf, top, code, code_position, _CODE_FONT_SIZE_PX)
        pdf.set_y(top + height)


def compute_odontogram_height(pdf: FPDF) -> float:
    """Return the height of one dentition, in millimetres."""
    return pdf.epw * odontogram.HEIGHT / odontogram.WIDTH


def _write_label(pdf: FPDF, top: float, text: str, centre: tuple[float, float], font_size_px: float) -> None:
    """Write `text` at `centre`, in the odontogram's pixels, reduced if necessary to the width of one column."""
    mm_per_px = pdf.epw / odontogram.WIDTH
    pdf.set_font_size(font_size_px * mm_per_px * _POINTS_PER_MM)
    max_width = (odontogram.COLUMN_WIDTH - 2) * mm_per_px
    pdf.set_font_size(pdf.font_size_pt * min(1, max_width / pdf.get_string_width(text)))
    x = pdf.l_margin + centre[0] * mm_per_px - pdf.get_string_width(text) / 2
    baseline_y = top + centre[1] * mm_per_px + 0.35 * pdf.font_size
    pdf.text(x, baseline_y, text)


def _render_svg(cells: list[ToothCell], side: Side) -> str:
    width, height = odontogram.WIDTH, odontogram.HEIGHT
    elements = [f'<path d="M{width / 2} 2V{height - 2}M16 {height / 2}H{width - 16}" stroke="#c8cdd2" fill="none"/>']
    for cell in cells:
        paths = "".join(f'<path d="{path}" {style}/>' for path, style in _iter_paths(cell, _WORK_COLOURS[side]))
        elements.append(f'<g transform="matrix({cell.scale_x} 0 0 {cell.scale_y} {cell.x} {cell.y})">{paths}</g>')
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">{"".join(elements)}</svg>'


def _iter_paths(cell: ToothCell, work_colour: str) -> Iterator[tuple[str, str]]:
    """Yield (path data, presentation attributes) for each part of a tooth, from back to front."""
    finding, shape = cell.finding, cell.shape
    line_style = f'fill="none" stroke="{work_colour}" stroke-width="2" stroke-linecap="round"'
    area_style = f'fill="{work_colour}" stroke="none"'
    if finding.status is Status.EXTRACTED:
        yield shape.cross, line_style
    elif finding.status is Status.LOST:
        yield shape.roots, line_style
    else:
        style = _STYLE_BY_STATUS[finding.status]
        yield shape.roots, style
        yield shape.crown, style
        for surface, path in shape.surfaces.items():
            yield path, f'fill="{work_colour}" stroke="#ffffff"' if surface in finding.surfaces else style
    if finding.status is Status.RESTORED and not finding.surfaces and not finding.marks & {Mark.CROWN, Mark.VENEER}:
        yield shape.dot, area_style
    for mark, path in shape.symbols.items():
        if mark in finding.marks:
            yield path, area_style if mark in FILLED_SYMBOLS else line_style
