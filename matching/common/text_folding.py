"""Normalisation of text for case- and accent-insensitive comparison."""

import unicodedata

# NFKD does not decompose these letters.
_TRANSLITERATIONS = str.maketrans(
    {
        "ø": "o",
        "æ": "a",
        "œ": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "þ": "th",
        "ı": "i",
        "'": "",
        "’": "",
        "‘": "",
        "ʼ": "",
        "`": "",
    }
)
_DIGRAPHS = str.maketrans({"ä": "ae", "æ": "ae", "ö": "oe", "ø": "oe", "œ": "oe", "ü": "ue", "å": "aa"})


def fold_text(text: str) -> str:
    """Return `text` case-folded, without accents or apostrophes."""
    decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(_TRANSLITERATIONS)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def list_spellings(text: str) -> list[str]:
    """Return the distinct folded spellings of `text`: "Müller" gives "muller" and "mueller"."""
    with_digraphs = unicodedata.normalize("NFC", text).casefold().translate(_DIGRAPHS)
    return list(dict.fromkeys([fold_text(text), fold_text(with_digraphs)]))
