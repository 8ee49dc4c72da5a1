"""The text of a treatment history, one entry a line: `DATE TEETH TREATMENT; note`.

The notation is always a parameter. Text that has two readings is rejected.
"""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date

from matching.engine.charts.findings import (
    ALLOWED_MARKS,
    NO_INFORMATION,
    POSTMORTEM_MARKS,
    RESTORATIONS,
    Finding,
    Mark,
    Status,
)
from matching.engine.charts.history import HistoryEntry
from matching.engine.charts.notation import ChartError, Notation, format_tooth, parse_tooth

MAX_HISTORY_LENGTH = 50_000  # characters
MAX_NOTE_LENGTH = 500
EARLIEST_DATE = date(1900, 1, 1)
_MAX_EXCERPT_LENGTH = 30

_WORD_BY_STATUS = {
    Status.SOUND: "sound",
    Status.PRESENT: "present",
    Status.RESTORED: "restored",
    Status.UNERUPTED: "unerupted",
    Status.EXTRACTED: "missing",
}
_TERMS_BY_PHRASE: dict[str, tuple[Status | Mark, ...]] = {
    **{word: (status,) for status, word in _WORD_BY_STATUS.items()},
    **{mark.value: (mark,) for mark in Mark if mark not in POSTMORTEM_MARKS},
    **dict.fromkeys(["extraction", "extracted", "ext", "exfoliated"], (Status.EXTRACTED,)),
    **dict.fromkeys(["filling", "filled", "restoration", "inlay", "onlay"], (Status.RESTORED,)),
    **dict.fromkeys(["root canal treatment", "root canal", "rct", "endo"], (Mark.ROOT_FILLING,)),
    **dict.fromkeys(["composite", "comp"], (Mark.RESIN,)),
    **dict.fromkeys(["ceramic", "zirconia"], (Mark.PORCELAIN,)),
    **dict.fromkeys(["stainless steel", "non-precious"], (Mark.NON_PRECIOUS,)),
    **dict.fromkeys(["decay", "carious"], (Mark.CARIES,)),
    "erupted": (Status.PRESENT,),
    "post and core": (Mark.POST,),
    "fractured": (Mark.FRACTURE,),
    "denture": (Mark.DENTURE,),
    "pfm": (Mark.CROWN, Mark.PORCELAIN),
    "ssc": (Mark.CROWN, Mark.NON_PRECIOUS),
}
# A treatment without a status word has the first of these statuses that allows all of its marks.
_INFERRED_STATUSES = (Status.PRESENT, Status.RESTORED, Status.UNERUPTED, Status.EXTRACTED)
_SURFACE_SYNONYMS = str.maketrans("IBP", "OFL")  # incisal, buccal, palatal

_DATE = re.compile(r"([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")
_TOOTH = r"(?:#? ?[0-9]+|# ?[A-Za-z])(?![^ ,])"
_TOOTH_LIST = re.compile(rf"{_TOOTH}(?: ?, ?{_TOOTH})*")
_PHRASES = "|".join(map(re.escape, sorted(_TERMS_BY_PHRASE, key=len, reverse=True)))
_TREATMENT_TOKEN = re.compile(rf"\((?P<make>.*)\)|(?P<phrase>(?ai:{_PHRASES}))(?![^ ,(])|(?P<word>[^ ,]+)")
# In lower case, only the usual combinations are surfaces: others may be words, such as "old" or "of".
_SURFACES = re.compile(r"[MODFLIBP]{1,5}|[modflib]|mod?|do|o[dbl]")


def parse_history(text: str, notation: Notation, *, earliest: date, latest: date) -> list[HistoryEntry]:
    """Return the entries of `text`, whose dates must be from `earliest` to `latest`, or raise ChartError."""
    if len(text) > MAX_HISTORY_LENGTH:
        raise ChartError(f"A history may have at most {MAX_HISTORY_LENGTH:,} characters, not {len(text):,}.")
    entries = []
    for line_number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                entries.append(_parse_line(line, notation, max(earliest, EARLIEST_DATE), latest))
        except ChartError as error:
            raise ChartError(f"Line {line_number}: {error}") from None
    return entries


def format_history(history: Iterable[HistoryEntry], notation: Notation) -> str:
    """Return the text that `parse_history` parses to `history`."""
    lines = []
    for entry in history:
        teeth = ",".join(f"#{format_tooth(tooth, notation)}" for tooth in entry.teeth)
        line = " ".join(filter(None, [entry.date, teeth, format_treatment(entry.treatment)]))
        lines.append(f"{line}; {entry.note}" if entry.note else line)
    return "\n".join(lines)


def format_treatment(treatment: Finding) -> str:
    """Return the words for `treatment`, without a status that its marks or surfaces imply."""
    needs_status = _has_ambiguous_surfaces(treatment.surfaces, treatment.marks)
    is_status_implied = treatment.status is _infer_status(treatment.surfaces, treatment.marks) and not needs_status
    status_word = "" if is_status_implied else _WORD_BY_STATUS[treatment.status]
    make = f"({treatment.make})" if treatment.make else ""
    return " ".join(filter(None, [status_word, treatment.surface_letters, *treatment.listed_marks, make]))


def parse_partial_date(text: str) -> date:
    """Return the first day of the ISO 8601 year, month or day `text`, or raise ChartError."""
    match = _DATE.fullmatch(text)
    if not match:
        raise ChartError(f"“{text[:_MAX_EXCERPT_LENGTH]}” is not a date written as 2019-03-14, 2019-03 or 2019.")
    year, month, day = (int(part) for part in match.groups("1"))
    try:
        return date(year, month, day)
    except ValueError:
        raise ChartError(f"There is no such date as {text}.") from None


def _parse_line(line: str, notation: Notation, earliest: date, latest: date) -> HistoryEntry:
    coded_text, _, note = line.partition(";")
    note = note.strip()
    if len(note) > MAX_NOTE_LENGTH:
        raise ChartError(f"A note may have at most {MAX_NOTE_LENGTH} characters, not {len(note):,}.")
    coded_text = " ".join(unicodedata.normalize("NFKC", coded_text).split())
    date_text, _, remainder = coded_text.partition(" ")
    if parse_partial_date(date_text) > latest:
        raise ChartError(f"{date_text} is in the future.")
    if date_text < earliest.isoformat()[: len(date_text)]:
        raise ChartError(f"{date_text} is before {earliest}, the earliest possible date for this person.")
    if not remainder and note:
        return HistoryEntry(date_text, note=note)
    tooth_list = _TOOTH_LIST.match(remainder)
    if not tooth_list:
        raise ChartError("The date must be followed by a tooth, such as #14 or #K, or by “;” and a note.")
    labels = tooth_list[0].replace("#", "").split(",")
    teeth = tuple(dict.fromkeys(parse_tooth(label[:_MAX_EXCERPT_LENGTH], notation) for label in labels))
    treatment = _parse_treatment(remainder[tooth_list.end() :])
    if treatment == NO_INFORMATION and not note:
        raise ChartError("Say what was done to the tooth.")
    return HistoryEntry(date_text, teeth, treatment, note)


def _parse_treatment(text: str) -> Finding:
    terms: set[Status | Mark] = set()
    surfaces: frozenset[str] = frozenset()
    make = ""
    for token in _TREATMENT_TOKEN.finditer(text):
        if token["phrase"]:
            terms.update(_TERMS_BY_PHRASE[token["phrase"].lower()])
        elif token["word"] is None:
            make = token["make"].strip()
        elif not _SURFACES.fullmatch(token["word"]):
            raise ChartError(f"“{token['word'][:_MAX_EXCERPT_LENGTH]}” is not a known word. A note follows “;”.")
        elif surfaces:
            raise ChartError("Write a restoration’s surfaces in one piece, and each restoration on its own line.")
        else:
            surfaces = frozenset(token["word"].upper().translate(_SURFACE_SYNONYMS))
    marks = frozenset(term for term in terms if isinstance(term, Mark))
    statuses = sorted(term for term in terms if isinstance(term, Status))
    if len(statuses) > 1:
        raise ChartError(f"“{statuses[0].label}” cannot go with “{statuses[1].label}”.")
    if not statuses and _has_ambiguous_surfaces(surfaces, marks):
        raise ChartError(f"Surfaces are recorded only for a restoration. Put those of “{min(marks)}” after “;”.")
    status = statuses[0] if statuses else _infer_status(surfaces, marks)
    if status is Status.EXTRACTED and Mark.SUPERNUMERARY in marks:
        raise ChartError("That would remove the numbered tooth. Record a supernumerary’s extraction after “;”.")
    return Finding(status, surfaces, marks, make=make)


def _has_ambiguous_surfaces(surfaces: frozenset[str], marks: frozenset[Mark]) -> bool:
    """Return whether `surfaces` may only locate `marks`, as in "O caries", and so may not be restored."""
    return bool(surfaces and marks) and not marks & RESTORATIONS


def _infer_status(surfaces: frozenset[str], marks: frozenset[Mark]) -> Status:
    if surfaces:
        return Status.RESTORED
    if not marks:
        return Status.UNKNOWN
    return next((status for status in _INFERRED_STATUSES if marks <= ALLOWED_MARKS[status]), Status.RESTORED)
