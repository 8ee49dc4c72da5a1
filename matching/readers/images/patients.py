"""Comparison of two patient identities. Doubtful cases count as conflicts, because confirming one takes one click."""

import re
from itertools import product

from matching.common.text_folding import list_spellings
from matching.readers.images.parsed_file import Patient

_PLACEHOLDER_NAMES = {"anon", "anonymous", "anonymized", "anonymised", "unknown", "none", "patient", "test"}


def list_conflicting_fields(first: Patient, second: Patient) -> list[str]:
    """Return which of "name", "date of birth" and "sex" differ. A value that is unknown on either side never does."""
    conflicts = []
    spelling_pairs = product(_list_name_spellings(first), _list_name_spellings(second))
    if not any(_is_same_name(*pair) for pair in spelling_pairs):
        conflicts.append("name")
    if first.birth_date and second.birth_date and first.birth_date != second.birth_date:
        conflicts.append("date of birth")
    if first.sex and second.sex and first.sex != second.sex:
        conflicts.append("sex")
    return conflicts


def _list_name_spellings(patient: Patient) -> list[list[str]]:
    """Return the words of each spelling of the patient's name, without placeholders."""
    spellings = list_spellings(f"{patient.family_name} {patient.given_names}")
    return [
        [word for word in re.split(r"[\s\d,.^_-]+", spelling) if word and word not in _PLACEHOLDER_NAMES]
        for spelling in spellings
    ]


def _is_same_name(first_words: list[str], second_words: list[str]) -> bool:
    """Return whether two names match, allowing any word order, omitted middle names, and initials."""
    if "".join(first_words) == "".join(second_words):
        return True
    shorter_name, longer_name = sorted((first_words, second_words), key=len)
    unmatched_words = list(longer_name)
    for word in sorted(shorter_name, key=len, reverse=True):
        exact_matches = [candidate for candidate in unmatched_words if candidate == word]
        initial_matches = [candidate for candidate in unmatched_words if word == candidate[0] or candidate == word[0]]
        matches = exact_matches or initial_matches
        if not matches:
            return False
        unmatched_words.remove(matches[0])
    return True
