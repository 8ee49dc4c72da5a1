"""The syntax shared by WinID and NCIC records: a list of tooth numbers, each followed by its code."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from matching.engine.charts.findings import (
    NO_INFORMATION,
    Finding,
    Findings,
    drop_unconfirmed_findings,
    drop_unknown_findings,
)
from matching.engine.charts.notation import TEETH, ChartError, Notation, parse_tooth

MAX_RECORD_LENGTH = 10_000  # characters; a full record has about 400
_MAX_EXCERPT_LENGTH = 20  # characters of input that an error message quotes

# Word processors turn hyphens into dashes, and spreadsheets add quotes and a byte-order mark.
_PUNCTUATION = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys(':=#."\ufeff', " ")
    | dict.fromkeys(";|", ",")
)
_LETTER_ENTRY = re.compile(r"([A-T])[ -]+(.+)")  # a primary tooth in Universal notation, then its code
_LETTER_CELL = re.compile(r"^([A-T]) ?,(?=[ ,]*[^ ,0-9])")  # the same at the start of a CSV row

CodeParser = Callable[[int, str], tuple[int, Finding]]


@dataclass(frozen=True)
class ExportedRecord:
    """A chart as WinID or NCIC text."""

    text: str
    lossy_teeth: tuple[int, ...]  # FDI numbers of the findings that `text` does not fully represent


def normalize_record(text: str) -> str:
    """Return `text` in upper case on one line, with a single space for each run of separators."""
    joined_lines = " ".join(_normalize_lines(text))
    return " ".join(joined_lines.replace(",", " ").split())


def parse_entries(
    text: str, notation: Notation, parse_code: CodeParser, *, allow_letters: bool = False
) -> dict[int, Finding]:
    """Parse a record into findings by FDI number.

    `parse_code` takes a tooth and its code, and returns the tooth that the code denotes and its finding.
    `allow_letters` accepts the Universal letters A to T as primary teeth.
    """
    findings: dict[int, Finding] = {}
    for tooth_label, code in _split_entries(text, allow_letters=allow_letters):
        tooth = parse_tooth(_truncate_excerpt(tooth_label), notation)
        try:
            if not code:
                raise ChartError("its code is missing.")
            if allow_letters:
                _reject_embedded_entry(code, parse_code)
            tooth, finding = parse_code(tooth, code)
            if findings.setdefault(tooth, finding) != finding:
                raise ChartError("it is listed twice, with different codes.")
        except ChartError as error:
            raise ChartError(f"Tooth {tooth_label}: {error}") from None
    return drop_unknown_findings(findings)


def export_record(
    findings: Findings, format_chart: Callable[[Findings], str], parse_record: Callable[[str], Findings]
) -> ExportedRecord:
    """Format the confirmed `findings`, and detect lossy teeth by parsing the result."""
    text = format_chart(drop_unconfirmed_findings(findings))
    parsed_findings = parse_record(text)
    lossy_teeth = tuple(
        tooth
        for tooth in TEETH
        if parsed_findings.get(tooth, NO_INFORMATION) != replace(findings.get(tooth, NO_INFORMATION), confirmed=True)
    )
    return ExportedRecord(text, lossy_teeth)


def _truncate_excerpt(text: str) -> str:
    return text[:_MAX_EXCERPT_LENGTH]


def _normalize_lines(text: str) -> list[str]:
    """Return the lines of `text` in upper case, with single spaces, and with a comma for every list separator."""
    if len(text) > MAX_RECORD_LENGTH:
        raise ChartError(f"A record may have at most {MAX_RECORD_LENGTH:,} characters, not {len(text):,}.")
    normalized = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION).upper()
    return [" ".join(line.split()) for line in normalized.splitlines()]


def _split_entries(text: str, *, allow_letters: bool) -> list[tuple[str, str]]:
    """Return (tooth label, code) pairs. A code ends at the next number, list separator or line break."""
    entries: list[tuple[str, str]] = []
    for token in _iter_tokens(text):
        last_label, last_code = entries[-1] if entries else ("", "")
        letter_entry = _LETTER_ENTRY.fullmatch(token)
        excerpt = _truncate_excerpt(token)
        if re.fullmatch("[0-9]+", token):
            entries.append((token, ""))
        elif last_label and not last_code:
            entries[-1] = (last_label, token)
        elif letter_entry and allow_letters:
            entries.append((letter_entry[1], letter_entry[2]))
        elif letter_entry:
            raise ChartError(
                f"“{excerpt}” has no tooth number. The letters A to T name primary teeth only in WinID codes "
                "with Universal numbers."
            )
        elif entries:
            raise ChartError(
                f"“{excerpt}”, after tooth {_truncate_excerpt(last_label)}, has no tooth number. "
                "Write each tooth’s code in one piece, with no comma or line break."
            )
        else:
            raise ChartError(f"A record starts with a tooth number, not “{excerpt}”.")
    if not entries:
        raise ChartError("A record starts with a tooth number, and this one is empty.")
    return entries


def _iter_tokens(text: str) -> Iterator[str]:
    """Yield the numbers in `text`, and the text between numbers, list separators and line breaks."""
    for line in _normalize_lines(text):
        joined_line = _LETTER_CELL.sub(r"\1 ", line)
        for part in re.findall("[0-9]+|[^0-9,]+", joined_line):
            if token := part.strip(" -"):
                yield token


def _reject_embedded_entry(code: str, parse_code: CodeParser) -> None:
    """Raise ChartError if part of `code` also parses as a primary tooth's letter followed by its own code."""
    words = re.sub(" *- *", "-", code).split()
    for word, next_word in pairwise(words):
        try:
            parse_code(parse_tooth(word, Notation.UNIVERSAL), next_word)
        except ChartError:
            continue
        raise ChartError(
            f"“{word} {_truncate_excerpt(next_word)}” could be part of its code, or primary tooth {word}. "
            "Write a code without spaces, and start each primary tooth on a new line."
        )
