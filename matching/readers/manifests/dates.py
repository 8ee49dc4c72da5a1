"""Parsing of free-form dates. An ambiguous date is an error, and is never guessed.

The message of each ValueError is a predicate that follows the quoted input, such as "is in the future".
"""

import re
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_TIME = re.compile(r"[t\s,]+\d\d?:\d\d.*", re.DOTALL)
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\bof\b")
_MAX_DATE_LENGTH = 60  # characters
_MAX_AGE_YEARS = 110
_MIN_YEAR = 1850


class DateOrder(StrEnum):
    """The order of day and month in a numeric date."""

    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class AmbiguousDateError(ValueError):
    """A numeric date that is valid in either DateOrder."""


@dataclass(frozen=True)
class PartialDate:
    """A year, or a month of a year."""

    year: int
    month: int | None = None

    def __str__(self) -> str:
        return f"{self.year}-{self.month:02}" if self.month else str(self.year)


def parse_partial_date(text: str, today: date) -> PartialDate | None:
    """Return the PartialDate in `text`, such as "2019" or "March 2019", or None if it has another form."""
    parts = sorted(_split_date(text), key=lambda part: len(part) == 4 and part.isdigit())
    if len(parts) not in {1, 2} or len(parts[-1]) != 4 or not parts[-1].isdigit():
        return None
    *months, year = parts
    first_day = _build_date(year=year, month=months[0] if months else "1", day="1", today=today)
    return PartialDate(first_day.year, first_day.month if months else None)


def parse_date(text: str, order: DateOrder | None, today: date) -> date:
    """Return the date in `text`, or raise ValueError. If `order` is None, it is inferred where that is unambiguous."""
    parts = _split_date(text)
    word_count = sum(part.isalpha() for part in parts)
    if len(parts) != 3 or len(text) > _MAX_DATE_LENGTH or word_count > 1:
        raise ValueError("is not a whole date; write it as 1985-03-14, or leave it empty")
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return _build_date(year=first, month=second, day=third, today=today)
    if _is_day_first(first, second, order):
        return _build_date(year=third, month=second, day=first, today=today)
    return _build_date(year=third, month=first, day=second, today=today)


def is_century_ambiguous(text: str, birth_date: date, today: date) -> bool:
    """Return whether `text` has a two-digit year that could also mean 100 years before `birth_date`."""
    alternative_age = today.year - birth_date.year + 100
    return str(birth_date.year) not in text and alternative_age <= _MAX_AGE_YEARS


def validate_date(value: date, today: date) -> date:
    """Return `value`, or raise ValueError if it is after `today` or before _MIN_YEAR."""
    if value > today:
        raise ValueError("is in the future")
    if value.year < _MIN_YEAR:
        raise ValueError(f"is before {_MIN_YEAR}")
    return value


def _split_date(text: str) -> list[str]:
    """Return the numbers and words in `text`, without any weekday, time of day or ordinal suffix."""
    text = _WEEKDAY.sub("", text[:_MAX_DATE_LENGTH].lower())
    text = _TIME.sub("", text)
    text = _ORDINAL.sub(" ", text)
    parts = re.findall(r"[0-9]+|[a-z]+", text)
    if len(parts) == 1 and len(parts[0]) == len("YYYYMMDD"):
        return [parts[0][:4], parts[0][4:6], parts[0][6:]]
    return parts


def _is_day_first(first: str, second: str, order: DateOrder | None) -> bool:
    """Return whether `first` is the day. Raise ValueError if that is ambiguous or the parts contradict `order`."""
    if first.isalpha() or second.isalpha():
        return second.isalpha()
    is_valid_order = {DateOrder.DAY_FIRST: int(second) <= 12, DateOrder.MONTH_FIRST: int(first) <= 12}
    if order:
        if not is_valid_order[order]:
            raise ValueError(f"cannot be {order}, as the dates were said to be")
        return order is DateOrder.DAY_FIRST
    if all(is_valid_order.values()) and int(first) != int(second):
        raise AmbiguousDateError("could be day-first or month-first; say which")
    return is_valid_order[DateOrder.DAY_FIRST]


def _build_date(*, year: str, month: str, day: str, today: date) -> date:
    """Return the validated date. A two-digit `year` is the latest one that does not put it after `today`."""
    is_two_digit_year = len(year) == 2
    try:
        full_year = 2000 + int(year) if is_two_digit_year else int(year)
        parsed_date = date(full_year, _parse_month(month), int(day))
        if is_two_digit_year and parsed_date > today:
            parsed_date = parsed_date.replace(year=full_year - 100)
    except (ValueError, OverflowError):
        raise ValueError("is not a date; write it as 1985-03-14") from None
    return validate_date(parsed_date, today)


def _parse_month(text: str) -> int:
    """Return the month number for digits, or for at least the first three letters of an English month name."""
    for number, name in enumerate(_MONTHS, 1):
        if len(text) >= 3 and name.startswith(text):
            return number
    return int(text)
