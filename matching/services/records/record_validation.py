"""Rejects impossible dates and ages, and references that differ only in case.

Only changed values are checked, so a record that was stored with such a value can still be edited.
"""

from collections.abc import Iterator, Mapping
from datetime import date, datetime
from itertools import combinations
from typing import Any

from django.db.models import Min, Model, Q, QuerySet
from django.utils import dateformat, timezone

from matching.models import Case, Chart, Incident, Radiograph, Subject
from matching.readers.manifests.dates import validate_date
from matching.services.core.errors import ServiceError

MAX_AGE_YEARS = 125
AGE_FIELDS = ("age_min", "age_max")
# The date fields of each model, in chronological order.
DATE_SEQUENCES = {
    "subject": ("birth_date", "last_seen"),
    "case": ("found_on", "examined_on"),
    "caseoutcome": ("identified_on", "accepted_on", "released_on"),
}
DATE_LABELS = {
    "birth_date": "date of birth",
    "last_seen": "date last seen",
    "found_on": "date found",
    "examined_on": "date of examination",
    "charted_on": "date of examination",
    "taken_on": "date taken",
    "identified_on": "date of identification",
    "accepted_on": "date of acceptance",
    "released_on": "date of release",
}
# The field of each side that no radiograph, chart or outcome may precede.
START_FIELD_BY_SIDE = {Subject.side: "birth_date", Case.side: "found_on"}

Changes = Mapping[str, Any]
Errors = Iterator[tuple[str, str]]  # field name and message


def require_valid(record: Model, changes: Changes) -> None:
    """Raise ServiceError if `find_errors` finds any. Call it in the transaction that saves `changes`."""
    if "reference" in changes and isinstance(record, Subject | Case):
        # No constraint can serialize this check, because stored references may already differ only in case.
        list(Incident.objects.filter(pk=record.incident_id).select_for_update(no_key=True).values_list("pk"))
    if errors := find_errors(record, changes):
        raise ServiceError(" ".join(errors.values()))


def find_errors(record: Model, changes: Changes) -> dict[str, str]:
    """Return a message for each field of `changes` whose value is invalid for `record`, which may be unsaved."""
    errors = find_value_errors(record, changes)
    if isinstance(record, Subject | Case) and "reference" in changes:
        errors.update(_find_reference_errors(record, changes))
    return errors


def find_value_errors(record: Model, changes: Changes) -> dict[str, str]:
    """Return the part of `find_errors` that concerns dates and ages."""
    owner = getattr(record, "owner", None) or getattr(record, "case", None)
    errors = {}
    for name, value in changes.items():
        if name in AGE_FIELDS and (value or 0) > MAX_AGE_YEARS:
            errors[name] = f"An age of {value} is impossible. The most allowed is {MAX_AGE_YEARS}."
        elif isinstance(value, date) and not isinstance(value, datetime):
            errors[name] = describe_impossible_date(value, owner, DATE_LABELS.get(name, "date"))
    if not any(errors.values()):
        errors.update(_find_order_errors(record, changes))
    if not any(errors.values()) and isinstance(record, Subject | Case):
        errors.update(_find_start_date_errors(record, changes))
    return {name: message for name, message in errors.items() if message}


def describe_impossible_date(value: date, owner: Subject | Case | None = None, label: str = "date") -> str:
    """Return why `value` cannot be a past date, or the date of evidence of `owner`. Return "" if it can."""
    description = f"The {label}, {_format_date(value)},"
    try:
        validate_date(value, timezone.localdate())
    except ValueError as error:
        return f"{description} {error}."
    if owner is None:
        return ""
    start_field = START_FIELD_BY_SIDE[owner.side]
    start_date = getattr(owner, start_field)
    if start_date and value < start_date:
        return f"{description} is before the {DATE_LABELS[start_field]}, {_format_date(start_date)}."
    return ""


def filter_by_reference(records: QuerySet[Any], reference: str) -> QuerySet[Any]:
    """Return the `records` whose reference equals `reference` in any case."""
    return records.filter(reference__iexact=reference)


def _find_order_errors(record: Model, changes: Changes) -> Errors:
    names = DATE_SEQUENCES.get(str(record._meta.model_name), ())
    dates = {name: changes.get(name, getattr(record, name)) for name in names}
    for earlier, later in combinations([name for name in names if dates[name]], 2):
        if earlier not in changes and later not in changes:
            continue
        changed_name = later if later in changes else earlier
        if dates[later] < dates[earlier]:
            yield changed_name, f"The {DATE_LABELS[later]} is before the {DATE_LABELS[earlier]}."
        elif earlier == "birth_date" and dates[later].year - dates[earlier].year > MAX_AGE_YEARS:
            yield changed_name, f"These dates make the person more than {MAX_AGE_YEARS} years old when last seen."


def _find_start_date_errors(person: Subject | Case, changes: Changes) -> Errors:
    """Report a date of birth or of finding that is after a radiograph or chart of `person`."""
    name = START_FIELD_BY_SIDE[person.side]
    if not (person.pk and changes.get(name)):
        return
    charts = Chart.objects.active().filter(Q(subject=person) if isinstance(person, Subject) else Q(case=person))
    radiographs = Radiograph.objects.active_images().filter_by_owner(person)
    first_dates = {
        "an image": radiographs.aggregate(first=Min("taken_on"))["first"],
        "a chart": charts.aggregate(first=Min("charted_on"))["first"],
    }
    for kind, first_date in first_dates.items():
        if first_date and first_date < changes[name]:
            yield name, f"This record has {kind} of {_format_date(first_date)}, before that {DATE_LABELS[name]}."


def _find_reference_errors(person: Subject | Case, changes: Changes) -> Errors:
    incident = changes.get("incident", person.incident_id)
    other_records = type(person).objects.filter(incident=incident).exclude(pk=person.pk)
    if existing := filter_by_reference(other_records, changes["reference"]).first():
        kind = "case" if isinstance(person, Case) else "record"
        yield "reference", f"This incident already has a {kind} with that reference: {existing.reference}."


def _format_date(value: date) -> str:
    return dateformat.format(value, "j M Y")
