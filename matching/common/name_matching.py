"""Search for any part of a person's name in free text, regardless of case, accents, punctuation and word order."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import permutations

from matching.common.text_folding import fold_text, list_spellings

MIN_SUBSTRING_LENGTH = 5  # a shorter name is matched only as a whole word, because it occurs inside ordinary words
NAME_PARTICLES = frozenset(
    {"af", "al", "bin", "da", "de", "del", "den", "der", "di", "du", "el", "la", "le", "of", "the", "van", "von"}
)


def split_words(text: str) -> list[str]:
    """Return the runs of letters in `text`, without case or accents."""
    return re.findall(r"[^\W\d_]+", fold_text(text))


def find_name_part(text: str, names: Iterable[str]) -> str | None:
    """Return the first word of any of `names` that occurs in `text`, or None. Initials and particles are ignored."""
    text_words = _list_spellings(text)
    for name in names:
        name_words = _list_spellings(name)
        joined_pairs = [first + second for first, second in permutations(split_words(name), 2)]
        for name_word in (*name_words, *joined_pairs):
            if any(_is_word_match(name_word, text_word) for text_word in text_words):
                return name_word
    return None


def _list_spellings(text: str) -> list[str]:
    """Return the words of `text`, also with umlauts as digraphs and with apostrophes as word boundaries."""
    variants = [*list_spellings(text), re.sub("['’]", " ", text)]
    return list(dict.fromkeys(word for variant in variants for word in split_words(variant)))


def _is_word_match(name_word: str, text_word: str) -> bool:
    # Chinese, Japanese and Korean names are short, and are not delimited by spaces.
    is_wide_script = unicodedata.east_asian_width(name_word[0]) == "W"
    if is_wide_script or len(name_word) >= MIN_SUBSTRING_LENGTH:
        return name_word in text_word
    return len(name_word) > 1 and name_word not in NAME_PARTICLES and text_word in {name_word, f"{name_word}s"}
