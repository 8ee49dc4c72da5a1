"""Tests of PDF typesetting."""

import pypdfium2
import pytest

from matching.reports.document import Document
from tests.casework import extract_pdf_text


def render_paragraph_pdf(text):
    document = Document(footer_text="Foot")
    document.write_paragraph(text)
    return bytes(document.output())


def extract_character_boxes(pdf, page_index=0):
    """Return (left, bottom, right, top) by character, for the last occurrence of each on the page."""
    with pypdfium2.PdfDocument(pdf) as document:
        page = document[page_index].get_textpage()
        return {page.get_text_range(index, 1): page.get_charbox(index) for index in range(page.count_chars())}


def test_names_in_any_script_are_preserved():
    names = ["Nguyễn Þóra", "Ольга", "Ζωή", "山田太郎", "김민준", "สมชาย", "प्रमोद", "አበበ", "ნინო"]
    text = extract_pdf_text(render_paragraph_pdf("\n".join([*names, "محمد", "שרה"])))
    assert [name for name in names if name not in text] == []
    assert set("محمدשרה") <= set(text)  # the extraction order of right-to-left text depends on the PDF reader


def test_arabic_is_shaped_right_to_left():
    boxes = extract_character_boxes(render_paragraph_pdf("سلم"))
    left, _, right, _ = extract_character_boxes(render_paragraph_pdf("س"))["س"]
    assert boxes["س"][0] > boxes["ل"][0] > boxes["م"][0]
    assert boxes["س"][2] - boxes["س"][0] < 0.9 * (right - left)


def test_unsupported_characters_are_escaped():
    assert "a[U+12000]b[U+0007]" in extract_pdf_text(render_paragraph_pdf("a\U00012000b\a"))


@pytest.mark.parametrize("markup", ["<b>bold</b> **bold** [a](http://b) {nb}", r") Tj /JavaScript (\ "])
def test_markup_is_printed_literally(markup):
    assert markup.strip() in extract_pdf_text(render_paragraph_pdf(markup))


@pytest.mark.parametrize("text", ["Q\u2028" * 100, "Q\r\n" * 100, "Q" * 1500, "Q\U00012000" * 150], ids=len)
def test_cell_taller_than_page_is_printed_in_full(text):
    document = Document(footer_text="Foot")
    document.write_table(
        [("AM", "film.png", text), ("PM", "last.png", "")], (1, 12.5, 4), headings=("Side", "File", "Source")
    )
    printed_text = extract_pdf_text(bytes(document.output()))
    assert printed_text.count("Q") == text.count("Q")
    assert "last.png" in printed_text


def test_table_heading_in_any_script_is_preserved():
    document = Document(footer_text="Foot")
    document.write_table([("AM", "Opened")], (1, 1), headings=("Side", "山田太郎"))
    assert "山田太郎" in extract_pdf_text(bytes(document.output()))


def test_consecutive_blank_lines_add_no_pages():
    with pypdfium2.PdfDocument(render_paragraph_pdf("a" + " \u2028" * 9000 + "b")) as document:
        assert len(document) == 1


def test_long_footer_fits_on_one_line():
    document = Document(footer_text="W\u2028" * 100 + "version 2")
    assert extract_pdf_text(bytes(document.output())).startswith("W " * 100 + "version 2")


def test_long_run_of_escapes_is_printed_in_full_without_disabling_footer_shaping():
    document = Document(footer_text="سلم")
    document.write_paragraph("\U00012000" * 700)
    pdf = bytes(document.output())
    text = "".join(extract_pdf_text(pdf).split())
    assert text.count("U") == 700
    assert "Page2of2" in text
    boxes = extract_character_boxes(pdf, page_index=1)
    assert boxes["س"][0] > boxes["ل"][0] > boxes["م"][0]
