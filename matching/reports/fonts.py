"""Selection of the Noto fonts that cover a text."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

import uharfbuzz

_NOTO_DIRECTORY = Path(str(files("manimgx_fonts")))
_CJK_FONT = Path(str(files("noto_cjk_sans_jp_regular"))) / "NotoSansCJKjp-Regular.otf"
LATIN_FONT = _NOTO_DIRECTORY / "NotoSans[wght].ttf"  # also covers Greek and Cyrillic


def find_fallback_fonts(text: str) -> tuple[list[Path], set[str]]:
    """Return the fonts that `text` needs in addition to LATIN_FONT, and the characters that no font supports."""
    missing_code_points = {ord(character) for character in text if character != "\n"} - _load_code_points(LATIN_FONT)
    required_fonts = []
    for font_path in _iter_fallback_fonts():
        if not missing_code_points:
            break
        if covered_code_points := missing_code_points & _load_code_points(font_path):
            required_fonts.append(font_path)
            missing_code_points -= covered_code_points
    return required_fonts, set(map(chr, missing_code_points))


def _iter_fallback_fonts() -> Iterator[Path]:
    yield from sorted(_NOTO_DIRECTORY.glob("NotoSans[A-Z]*.ttf"))
    yield _CJK_FONT
    yield _NOTO_DIRECTORY / "NotoEmoji[wght].ttf"


@cache
def _load_code_points(font_path: Path) -> frozenset[int]:
    return frozenset(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(str(font_path))).unicodes)
