"""Case-insensitive and accent-insensitive lookup of subjects by name or reference."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from matching.common.text_folding import fold_text, list_spellings
from matching.models import Subject

MAX_WORD_COUNT = 8
MAX_WORD_LENGTH = 100
NAME_COLUMNS = ("reference", "family_name", "given_names")
LOOKUP_COLUMNS = (*NAME_COLUMNS, *(f"merged__{column}" for column in NAME_COLUMNS))  # for the admin's `search_fields`
_LETTER_CODE_POINTS = [*range(0x41, 0x500), *range(0x1E00, 0x2000)]  # Latin, Greek and Cyrillic
_APOSTROPHES = "'’‘ʼ`"
_LETTERS_BY_DIGRAPH = {"ae": "äÄæÆ", "oe": "öÖøØœŒ", "ue": "üÜ", "aa": "åÅ", "ss": "ßẞ", "th": "þÞ"}
_DIGRAPH_OR_LETTER = re.compile("|".join([*_LETTERS_BY_DIGRAPH, f"[^{_APOSTROPHES}]"]))


def filter_by_name(subjects: QuerySet[Subject], query: str, *extra_columns: str) -> QuerySet[Subject]:
    """Return the `subjects` whose NAME_COLUMNS or `extra_columns` contain every word of `query`.

    A subject also matches by the columns of every record that was merged into it. The filter is a regular
    expression, because SQLite folds case only for ASCII.
    """
    expressions = [part for column in (*NAME_COLUMNS, *extra_columns) for part in (column, Value(" "))]
    search_text = Concat(*expressions, output_field=TextField())
    subjects = subjects.alias(search_text=search_text)
    merged_records = Subject.objects.filter(merged_into__isnull=False).alias(search_text=search_text)
    for pattern in build_word_patterns(query):
        has_word = Q(search_text__regex=pattern)
        subjects = subjects.filter(has_word | Q(pk__in=merged_records.filter(has_word).values("merged_into")))
    return subjects


def build_word_patterns(query: str) -> list[str]:
    """Return a regular expression for each word of `query`, which matches it in any case and with any accents."""
    words = re.sub("[,\0]", " ", unicodedata.normalize("NFC", query)).split()
    return [_build_word_pattern(word[:MAX_WORD_LENGTH].strip("()") or word[0]) for word in words[:MAX_WORD_COUNT]]


def _build_word_pattern(word: str) -> str:
    """Return a regular expression that matches `word` with or without apostrophes between its letters."""
    tokens = _DIGRAPH_OR_LETTER.findall(word.replace("İ", "i").lower())  # "İ" becomes two code points in lower case
    return f"[{_APOSTROPHES}]?".join(map(_build_token_pattern, tokens)) or re.escape(word)


def _build_token_pattern(token: str) -> str:
    """Return a regular expression for one letter or digraph, which also matches the other spelling of it."""
    if token in _LETTERS_BY_DIGRAPH:
        return f"(?:{''.join(map(_build_letter_pattern, token))}|[{_LETTERS_BY_DIGRAPH[token]}])"
    digraph = list_spellings(token)[-1]
    if digraph in _LETTERS_BY_DIGRAPH:
        return f"(?:{''.join(map(_build_letter_pattern, digraph))}|{_build_letter_pattern(token)})"
    return _build_letter_pattern(token)


def _build_letter_pattern(letter: str) -> str:
    """Return a regular expression that matches `letter` in any case and with any accent."""
    variants = _build_letter_variants().get(fold_text(letter))
    return f"[{variants}]" if variants else re.escape(letter)


@cache
def _build_letter_variants() -> dict[str, str]:
    """Return a map from each folded form to the letters that fold to it."""
    variants = defaultdict[str, str](str)
    for letter in filter(str.isalpha, map(chr, _LETTER_CODE_POINTS)):
        variants[fold_text(letter)] += letter
    return variants
