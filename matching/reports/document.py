"""Typesetting of pages with headings, paragraphs, tables and images, in any script.

Lengths are in millimetres, and font sizes in points.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import chain, zip_longest

from fpdf import FPDF, FontFace
from fpdf.enums import TextDirection
from PIL.Image import Image as PilImage

from matching.reports import fonts

Colour = tuple[int, int, int]

TEXT_COLOUR: Colour = (20, 24, 28)
MUTED_COLOUR: Colour = (90, 98, 106)
ACCENT_COLOUR: Colour = (0, 84, 138)
WARNING_COLOUR: Colour = (160, 40, 0)
BORDER_COLOUR: Colour = (200, 205, 210)
SHADING_COLOUR: Colour = (238, 242, 246)
MARGIN_MM = 18
GAP_MM = 3
CAPTION_HEIGHT_MM = 5
WATERMARK_SIZE = 58
PAGE_NUMBER_WIDTH_MM = 25
CELL_PADDING_MM = (0.8, 1)  # vertical, horizontal
MAX_ROW_LINES = 30  # fpdf2 raises ValueError for a table row that is taller than a page

_PAGE_COUNT_ALIAS = "\0nb\0"  # the default, {nb}, would also be replaced in an examiner's notes
_LATIN_TEXT = re.compile("[\n -\u024f\u2010-\u2027]*")  # precomposed letters and punctuation


class Document(FPDF):
    """A PDF with `footer_text`, the page number and any `watermark` on every page. `paper` is an fpdf2 format."""

    def __init__(self, *, footer_text: str, paper: str = "a4", watermark: str = "") -> None:
        super().__init__(format=paper)
        self._footer_text = footer_text
        self._watermark = watermark
        self._fallback_families: list[str] = []
        self.set_margins(MARGIN_MM, MARGIN_MM - 2)
        self.set_auto_page_break(True, MARGIN_MM)
        self.add_font("latin", fname=fonts.LATIN_FONT)
        self.set_font("latin")
        self._set_shaping(True)
        self.set_lang("en")
        self.alias_nb_pages(_PAGE_COUNT_ALIAS)
        self.set_draw_color(*BORDER_COLOUR)
        self.add_page()

    def footer(self) -> None:
        font_size = 8
        self.set_y(-13)
        self._set_text_style(font_size, MUTED_COLOUR)
        text = self._prepare_text(" ".join(self._footer_text.split()))
        cell_width = self.epw - PAGE_NUMBER_WIDTH_MM
        max_width = cell_width - 2 * self.c_margin
        with self._override_shaping(True):  # a page may break inside unshaped text
            text_width = self.get_string_width(text)
            if text_width > max_width:  # scaled down, because truncation would remove the version number
                self._set_text_style(font_size * max_width / text_width, MUTED_COLOUR)
            self.cell(cell_width, text=text)
            self._set_text_style(font_size, MUTED_COLOUR)
            self.cell(PAGE_NUMBER_WIDTH_MM, text=f"Page {self.page_no()} of {_PAGE_COUNT_ALIAS}")
            if self._watermark:  # drawn last, so that it also covers the figures
                self._draw_watermark()

    def write_heading(self, text: str, *, min_height: float = 30) -> None:
        """Write a section heading, on a new page if less than `min_height` remains on this one."""
        self.reserve_height(min_height)
        self.ln(2.5)
        self.start_section(text)
        self.write_paragraph(text, size=12, colour=ACCENT_COLOUR, space_after=0)
        self.write_rule()
        self.ln(1.5)

    def write_subheading(self, text: str) -> None:
        self.reserve_height(24)
        self.ln(1)
        self.write_paragraph(text, size=10, colour=ACCENT_COLOUR, space_after=1)

    def write_rule(self) -> None:
        self.line(self.l_margin + 1, self.y, self.w - self.r_margin, self.y)

    def write_note(self, text: str, *, space_after: float = 2) -> None:
        self.write_paragraph(text, size=8.5, colour=MUTED_COLOUR, space_after=space_after)

    def write_paragraph(
        self, text: str, *, size: float = 9.5, colour: Colour = TEXT_COLOUR, space_after: float = 2
    ) -> None:
        self._set_text_style(size, colour)
        text = self._prepare_text(text)
        with self._override_shaping(_should_shape([text])):
            self.multi_cell(0, size * 0.5, text, align="L", new_x="LMARGIN", new_y="NEXT")
        self.ln(space_after)

    def write_table(
        self,
        rows: Sequence[Sequence[str]],
        widths: Sequence[float],
        *,
        headings: Sequence[str] = (),
        shaded_rows: Sequence[int] = (),
        size: float = 8.5,
    ) -> None:
        """Write a table whose `headings` repeat on each page. A row that is too tall continues in further rows.

        `widths` are the relative column widths, and `shaded_rows` are indices into `rows`.
        """
        self._set_text_style(size, TEXT_COLOUR)
        text_widths = [self.epw * width / sum(widths) - 2 * CELL_PADDING_MM[1] for width in widths]
        prepared_rows = [[self._prepare_text(text) for text in row] for row in rows]
        prepared_headings = [self._prepare_text(" ".join(text.split())) for text in headings]
        with (
            self._override_shaping(_should_shape(chain(prepared_headings, *prepared_rows))),
            self.table(
                col_widths=tuple(widths),
                first_row_as_headings=bool(headings),
                headings_style=FontFace(color=ACCENT_COLOUR),
                borders_layout="HORIZONTAL_LINES",
                text_align="LEFT",
                v_align="TOP",
                line_height=size * 0.48,
                padding=CELL_PADDING_MM,
            ) as table,
        ):
            if headings:
                table.row(prepared_headings)
            for row_index, row in enumerate(prepared_rows):
                style = FontFace(fill_color=SHADING_COLOUR) if row_index in shaded_rows else None
                cell_chunks = [self._split_cell(text, width) for text, width in zip(row, text_widths, strict=True)]
                for cells in zip_longest(*cell_chunks, fillvalue=""):
                    table.row(cells, style=style)
        self.ln(2)

    def measure_image_row(self, captioned_images: Sequence[tuple[PilImage, str]], max_height: float) -> float:
        """Return the height at which `write_image_row` draws the images, without their captions."""
        available_width = self.epw - 1 - GAP_MM * (len(captioned_images) - 1)
        return min(max_height, available_width / sum(image.width / image.height for image, _ in captioned_images))

    def write_image_row(
        self, captioned_images: Sequence[tuple[PilImage, str]], *, max_height: float, reserve_below: float = 0
    ) -> None:
        """Write (image, caption) pairs side by side at equal height, on a page with `reserve_below` left after them."""
        height = self.measure_image_row(captioned_images, max_height)
        self.reserve_height(height + CAPTION_HEIGHT_MM + reserve_below)
        left = self.l_margin + 1
        top = self.y
        self._set_text_style(8, MUTED_COLOUR)
        for image, caption in captioned_images:
            width = self._draw_image(image, left, top, height, alt_text=caption)
            self.set_xy(left - 1, top + height + 1)
            self.cell(text=caption)
            left += width + GAP_MM
        self.set_y(top + height + CAPTION_HEIGHT_MM)

    def write_image_with_text(self, image: PilImage, text: str, *, alt_text: str, max_height: float) -> None:
        """Write `image`, in at most half of the page's width, with `text` to its right."""
        height = min(max_height, self.epw / 2 * image.height / image.width)
        self.reserve_height(height)
        top = self.y
        page = self.page
        width = self._draw_image(image, self.l_margin + 1, top, height, alt_text=alt_text)
        self.set_x(self.l_margin + width + GAP_MM)
        self.write_paragraph(text, size=8.5, space_after=0)
        if self.page == page:
            self.set_y(max(self.y, top + height))
        self.ln(1)

    def reserve_height(self, height: float) -> None:
        """Start a new page if less than `height` remains on this one."""
        if self.will_page_break(height):
            self.add_page()

    def _draw_image(self, image: PilImage, left: float, top: float, height: float, *, alt_text: str) -> float:
        """Draw `image` at `height`, and return its width."""
        width = height * image.width / image.height
        jpeg = BytesIO()
        image.save(jpeg, "JPEG", quality=92, subsampling=0)
        self.image(jpeg, left, top, width, height, alt_text=alt_text)
        return width

    def _draw_watermark(self) -> None:
        self._set_text_style(WATERMARK_SIZE, WARNING_COLOUR)
        centre_x = self.w / 2
        centre_y = self.h / 2
        with self.local_context(fill_opacity=0.2), self.rotation(55, centre_x, centre_y):
            self.text(centre_x - self.get_string_width(self._watermark) / 2, centre_y, self._watermark)

    def _split_cell(self, text: str, width: float) -> list[str]:
        """Split `text` into chunks that each wrap to at most MAX_ROW_LINES lines of `width`."""
        if len(text) < MAX_ROW_LINES:
            return [text]
        lines = self.multi_cell(width, text=text, align="L", dry_run=True, output="LINES")
        assert isinstance(lines, list)
        if len(lines) <= MAX_ROW_LINES:
            return [text]
        middle = len(text) // 2
        separator_index = max(text.rfind(separator, middle // 2, middle) for separator in " \n")
        split_index = separator_index + 1 if separator_index > 0 else middle
        return [*self._split_cell(text[:split_index], width), *self._split_cell(text[split_index:], width)]

    def _set_text_style(self, size: float, colour: Colour) -> None:
        self.set_font("latin", size=size)
        self.set_text_color(*colour)

    def _set_shaping(self, enabled: bool) -> None:
        # The report is in English, so the base direction is left to right even if a line starts with an Arabic name.
        self.set_text_shaping(enabled, direction=TextDirection.LTR)

    @contextmanager
    def _override_shaping(self, enabled: bool) -> Iterator[None]:
        was_enabled = bool(self.text_shaping)
        self._set_shaping(enabled)
        try:
            yield
        finally:
            self._set_shaping(was_enabled)

    def _prepare_text(self, text: str) -> str:
        """Normalise `text` and embed the fonts that it needs. A character that has no glyph becomes "[U+XXXX]"."""
        text = "\n".join(unicodedata.normalize("NFC", text).expandtabs(1).splitlines())
        text = re.sub(r"\n\s*\n", "\n\n", text)  # a run of blank lines would print as blank pages
        control_characters = {character for character in text if unicodedata.category(character) == "Cc"} - {"\n"}
        text = _escape_characters(text, control_characters)
        required_fonts, unsupported_characters = fonts.find_fallback_fonts(text)
        for font_path in required_fonts:
            family = font_path.stem.lower()
            if family not in self._fallback_families:
                self.add_font(family, fname=font_path)
                self._fallback_families.append(family)
                self.set_fallback_fonts(self._fallback_families)
        return _escape_characters(text, unsupported_characters)


def _escape_characters(text: str, characters: set[str]) -> str:
    return text.translate({ord(character): f"[U+{ord(character):04X}]" for character in characters})


def _should_shape(texts: Iterable[str]) -> bool:
    """Return False if all `texts` are Latin.

    fpdf2 reshapes the current line for every character, which is slow, and Latin text loses only kerning and ligatures.
    """
    return not all(_LATIN_TEXT.fullmatch(text) for text in texts)
