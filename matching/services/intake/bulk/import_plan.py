"""Dry run of a bulk import, computed from file names and the manifest. It writes nothing and opens no image."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import PurePosixPath
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone

from matching.common.text_folding import fold_text
from matching.models import Case, Incident, Subject
from matching.models.imports import OWNER_MODEL_BY_SIDE
from matching.readers.images.containers import FileEntry, get_natural_sort_key
from matching.readers.images.ignored_files import is_system_file
from matching.readers.manifests.dates import DateOrder
from matching.readers.manifests.rows import Manifest, ManifestRow, read_manifest
from matching.readers.manifests.tables import ManifestError
from matching.services.core.errors import ServiceError
from matching.services.intake.bulk import import_charts, import_layout
from matching.services.intake.bulk.import_dates import ExposureDates
from matching.services.intake.patient_mismatch import build_patient, find_differences
from matching.services.intake.uploads import MAX_SUPPLIER_LENGTH
from matching.services.records import record_validation
from matching.services.storage.tombstones import TombstoneIndex, normalize_reference

MAX_LISTED_NAMES = 20

_RECORD_FIELDS_BY_SIDE = {
    Subject.side: {"family_name", "given_names", "sex", "birth_date", "last_seen", "source", "notes"},
    Case.side: {"sex", "found_on", "found_at", "notes"},
}
_LABEL_BY_FIELD = {
    "family_name": "Family name",
    "given_names": "Given names",
    "sex": "Sex",
    "birth_date": "Born",
    "last_seen": "Last seen",
    "found_on": "Found on",
    "found_at": "Found at",
    "source": "Source",
    "taken_on": "Radiographs taken",
    "chart": "Chart",
    "notes": "Notes",
}
_IDENTITY_FIELD_BY_LABEL = {"name": "family_name", "date of birth": "birth_date", "sex": "sex"}


@dataclass
class PlannedPerson:
    """The files and manifest values of one person in an import source."""

    reference: str
    entries: list[FileEntry] = field(default_factory=list)
    row: int | None = None  # number of the person's first manifest row
    fields: dict[str, Any] = field(default_factory=dict)
    supplier: str = ""
    charts: import_charts.PlannedCharts = field(default_factory=dict)
    existing: Subject | Case | None = None
    erased_on: date | None = None  # if set, the import skips this person
    merged_record: Subject | None = None  # the record with this reference, if it was merged into `existing`

    def __post_init__(self) -> None:
        self.dates = ExposureDates(self.entries)

    def find_erasure_date(self, tombstones: TombstoneIndex) -> date | None:
        """Return the date on which a subject with this reference, or this name and birth date, was erased."""
        family_name = self.fields.get("family_name", "")
        given_names = self.fields.get("given_names", "")
        erased_on = tombstones.find_reference(self.reference)
        return erased_on or tombstones.find_name(family_name, given_names, self.fields.get("birth_date"))

    @property
    def particulars(self) -> list[str]:
        """Each manifest value with its label, such as "Sex: female"."""
        values = self.fields | {"taken_on": ", ".join(map(str, sorted(set(self.dates.by_path.values()))))}
        values["chart"] = "; ".join(
            f"{len(findings)} {'tooth' if len(findings) == 1 else 'teeth'}, {charted_on or 'undated'}"
            for charted_on, findings in self.charts.items()
        )
        return [f"{label}: {values[name]}" for name, label in _LABEL_BY_FIELD.items() if values.get(name)]


@dataclass
class ImportPlan:
    """The people that an import would create or update, with its validation messages."""

    incident: Incident
    side: str
    people: list[PlannedPerson] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # any error blocks the import
    remarks: list[str] = field(default_factory=list)  # non-blocking warnings
    needs_date_order: bool = False
    outer_directory_count: int | None = None  # None if it is ambiguous
    asks_file_each: bool = False  # all files are at the top level, so each may be a different person

    def __str__(self) -> str:
        included_people = [person for person in self.people if not person.erased_on]
        new_count = sum(not person.existing for person in included_people)
        file_count = sum(len(person.entries) for person in included_people)
        model_name = OWNER_MODEL_BY_SIDE[self.side]._meta.verbose_name_plural
        counts = f"{new_count} new, {len(included_people) - new_count} already there, with {file_count} files."
        erased_count = len(self.people) - len(included_people)
        erased_note = f" Left out because they were erased: {erased_count}." if erased_count else ""
        return f"{model_name} for {self.incident}: {counts}{erased_note}"

    def require_valid(self) -> None:
        """Raise ServiceError with the first of `errors`, if there is one."""
        if self.errors:
            raise ServiceError(f"Nothing was imported. {self.errors[0]}")


def build_plan(
    incident: Incident,
    side: str,
    entries: list[FileEntry],
    manifest: bytes | None = None,
    *,
    file_each: bool = False,
    outer_directory_count: int | None = None,
    date_order: DateOrder | None = None,
    encoding: str = "utf-8-sig",
) -> ImportPlan:
    """Return the plan for importing `entries` and `manifest` into the `side` ("am" or "pm") of `incident`.

    Each directory or archive inside `outer_directory_count` outer directories is one person, and None detects that
    count. If `file_each` is true, each file is one person.
    """
    plan = ImportPlan(incident, side, outer_directory_count=outer_directory_count)
    parsed_manifest = Manifest()
    if manifest is not None:
        try:
            parsed_manifest = read_manifest(manifest, today=timezone.localdate(), order=date_order, encoding=encoding)
        except ManifestError as error:
            plan.errors.append(str(error))
    if file_each:
        people = _group_entries_by_person(_iter_entries_under_stem(entries, plan), plan)
    else:
        people = _group_entries_by_person(_strip_outer_directories(entries, parsed_manifest, plan), plan)
    if manifest is not None:
        date_notes = []  # added last, because the notes of rows with one reference are compared
        for row in parsed_manifest.rows:
            reference = row.values["reference"]
            person = people.setdefault(normalize_reference(reference), PlannedPerson(reference))
            _apply_row_fields(row, person, parsed_manifest, side)
            import_charts.add_row(person.charts, row, parsed_manifest, side)
            if dates_note := person.dates.add_row(row, parsed_manifest):
                date_notes.append((person, dates_note))
        for person, dates_note in date_notes:
            person.fields["notes"] = f"{person.fields.get('notes', '')}\n{dates_note}".strip()
        plan.remarks += parsed_manifest.remarks
        _report_unused_columns(parsed_manifest, plan)
        _check_rows_against_files(parsed_manifest, people, plan)
    _link_existing_records(people, plan)
    plan.people = sorted(people.values(), key=lambda person: get_natural_sort_key(person.reference))
    tombstones = TombstoneIndex(incident)
    for person in plan.people:
        if side == Subject.side and not person.existing:
            person.erased_on = person.find_erasure_date(tombstones)
        _validate_person(person, parsed_manifest, plan)
    plan.errors += parsed_manifest.errors
    plan.needs_date_order = parsed_manifest.needs_date_order
    if not plan.people and not plan.errors:
        plan.errors.append(
            "There is nobody to import. Give a folder or zip for each person, named by their reference, "
            "or say that each file is one person."
        )
    return plan


def _strip_outer_directories(entries: list[FileEntry], manifest: Manifest, plan: ImportPlan) -> list[FileEntry]:
    """Return `entries` named from the level of the people, which is detected unless `plan` has it."""
    if plan.outer_directory_count is None:
        records = OWNER_MODEL_BY_SIDE[plan.side].objects.filter(incident=plan.incident)
        references = [*records.values_list("reference", flat=True), *(row.values["reference"] for row in manifest.rows)]
        known_keys = set(map(normalize_reference, references))
        try:
            plan.outer_directory_count = import_layout.detect_outer_directory_count(
                entries, lambda name: normalize_reference(name) in known_keys
            )
        except import_layout.AmbiguousLayoutError as error:
            plan.errors.append(str(error))
    return import_layout.strip_outer_directories(entries, plan.outer_directory_count or 0)


def _iter_entries_under_stem(entries: list[FileEntry], plan: ImportPlan) -> Iterator[FileEntry]:
    """Yield each entry renamed to "stem/name", so that files that differ only in extension belong to one person."""
    directory_by_reference: dict[str, PurePosixPath] = {}
    for entry in entries:
        if is_system_file(entry.name):
            continue
        path = PurePosixPath(entry.name)
        first_directory = directory_by_reference.setdefault(normalize_reference(path.stem), path.parent)
        if first_directory != path.parent:
            plan.errors.append(
                f"{path} has a namesake in “{first_directory}”. Rename one, or both would be one person."
            )
        yield replace(entry, name=f"{path.stem}/{path.name}")


def _group_entries_by_person(entries: Iterable[FileEntry], plan: ImportPlan) -> dict[str, PlannedPerson]:
    """Return a person for each top-level directory or zip, keyed by normalized reference."""
    people: dict[str, PlannedPerson] = {}
    unassigned_names = []
    for entry in entries:
        root_name, _, relative_path = entry.name.partition("/")
        if is_system_file(root_name):
            continue
        reference = root_name if relative_path else import_layout.strip_archive_suffix(root_name)
        if reference is None:
            unassigned_names.append(root_name)
            continue
        reference = reference.strip()
        person = people.setdefault(normalize_reference(reference), PlannedPerson(reference))
        case_error = f"“{reference}” and “{person.reference}” differ only in case. Join them, or rename one."
        if reference != person.reference and case_error not in plan.errors:
            plan.errors.append(case_error)
        person.entries.append(replace(entry, name=relative_path or root_name))
    if unassigned_names:
        plan.remarks.append(f"In nobody's folder, and so left out: {_format_names(unassigned_names)}.")
        plan.asks_file_each = not people
    return people


def _format_names(names: list[str]) -> str:
    """Join the first MAX_LISTED_NAMES of `names`, and append the count of the others."""
    text = ", ".join(names[:MAX_LISTED_NAMES])
    omitted_count = len(names) - MAX_LISTED_NAMES
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text


def _apply_row_fields(row: ManifestRow, person: PlannedPerson, manifest: Manifest, side: str) -> None:
    """Copy the record fields of `row` to `person`. Rows with the same reference must have equal values."""
    for name in sorted(_RECORD_FIELDS_BY_SIDE[side] & row.values.keys()):
        if person.fields.setdefault(name, row.values[name]) != row.values[name]:
            manifest.add_error(row.number, name, f"it differs from row {person.row}, which has the same reference")
    person.reference = row.values["reference"]
    person.row = person.row or row.number
    person.supplier = person.supplier or row.values.get("source", "")[:MAX_SUPPLIER_LENGTH]


def _report_unused_columns(manifest: Manifest, plan: ImportPlan) -> None:
    used_columns = {"reference", "source", "taken_on", "file", *_RECORD_FIELDS_BY_SIDE[plan.side]}
    if plan.side == Subject.side:
        used_columns.add("name")
    if import_charts.find_code_system(manifest):
        used_columns |= {"chart", "charted_on"}
    elif "chart" in manifest.headings:
        plan.remarks.append("To import charts, head their column “WinID FDI”, “WinID Universal” or “NCIC”.")
    unused_headings = [heading for name, heading in manifest.headings.items() if name not in used_columns]
    plan.remarks += [f"Column “{heading}” is not read." for heading in manifest.ignored_headings + unused_headings]


def _check_rows_against_files(manifest: Manifest, people: dict[str, PlannedPerson], plan: ImportPlan) -> None:
    """Report files without a row and rows without files. Remove from `people` those with no files and no fields."""
    people_without_row = {_compute_fuzzy_key(key): person for key, person in people.items() if not person.row}
    if manifest.rows and people_without_row:
        references = [person.reference for person in people_without_row.values()]
        plan.remarks.append(f"With files but no row in the manifest: {_format_names(references)}.")
    for key, person in list(people.items()):
        if not person.row or person.entries:
            continue
        if similar_person := people_without_row.get(_compute_fuzzy_key(key)):
            message = f"“{person.reference}” has no files; is it “{similar_person.reference}”?"
            manifest.add_error(person.row, "reference", message)
        elif not person.fields and not person.charts:
            plan.remarks.append(
                f"Row {person.row} (“{person.reference}”) has no particulars or files, and is left out."
            )
            del people[key]


def _compute_fuzzy_key(reference: str) -> str:
    """Strip leading zeros, which spreadsheets drop, and punctuation, which a directory name may not allow."""
    return "".join(character for character in fold_text(reference) if character.isalnum()).lstrip("0")


def _link_existing_records(people: dict[str, PlannedPerson], plan: ImportPlan) -> None:
    """Set `existing` on each person whose reference is in the incident. An exact match takes priority."""
    records = plan.incident.subjects.select_related("merged_into") if plan.side == Subject.side else plan.incident.cases
    for record in records.iterator():
        person = people.get(normalize_reference(record.reference))
        if person and (not person.existing or record.reference == person.reference):
            person.existing = record
            person.merged_record = record if isinstance(record, Subject) and record.merged_into else None
            while isinstance(person.existing, Subject) and person.existing.merged_into:
                person.existing = person.existing.merged_into


def _find_date_errors(person: PlannedPerson, record: Subject | Case) -> dict[str, str]:
    """Return a message for each impossible date that importing `person` would add to `record`, by field name."""
    new_values = {name: value for name, value in person.fields.items() if not getattr(person.existing, name, None)}
    errors = record_validation.find_value_errors(record, new_values)
    updated_record = copy(record)
    for name, value in new_values.items():
        setattr(updated_record, name, value)
    for taken_on in person.dates.by_path.values():
        if message := record_validation.describe_impossible_date(taken_on, updated_record, "date taken"):
            errors["taken_on"] = message
    for charted_on in filter(None, person.charts):
        if message := record_validation.describe_impossible_date(charted_on, updated_record, "date of examination"):
            errors["charted_on"] = message
    return errors


def _validate_person(person: PlannedPerson, manifest: Manifest, plan: ImportPlan) -> None:
    """Report invalid field values of `person`, and conflicts with their existing record."""

    def add_error(field_name: str, message: str) -> None:
        if person.row:
            manifest.add_error(person.row, field_name, message.rstrip("."))
        else:
            plan.errors.append(f"Folder “{person.reference}”: {message}")

    record = OWNER_MODEL_BY_SIDE[plan.side](reference=person.reference, **person.fields)
    existing = person.existing
    try:
        record.clean_fields(exclude=["incident"])
    except ValidationError as error:
        for name, messages in error.message_dict.items():
            add_error(name, messages[0])
    for name, message in _find_date_errors(person, existing or record).items():
        add_error(name, message[0].lower() + message[1:])
    if not existing:
        return
    if person.charts and existing.charts.exists():
        plan.remarks.append(f"Row {person.row}: {existing} has been charted, so the manifest’s chart is left out.")
    if existing.retired_at:
        add_error("reference", f"{existing} has been withdrawn. Restore it, or use another reference.")
    elif isinstance(existing, Subject) and isinstance(record, Subject):
        # A repeated delivery agrees with the record that it made, even if that differs from the one that was kept.
        records_on_file = filter(None, [existing, person.merged_record])
        for label in min((find_differences(build_patient(record), subject) for subject in records_on_file), key=len):
            name = "given_names" if label == "name" and not record.family_name else _IDENTITY_FIELD_BY_LABEL[label]
            add_error(name, f"the {label} differs from that of {existing}, which is already on file.")
    for name, value in person.fields.items():
        if name not in _IDENTITY_FIELD_BY_LABEL.values() and getattr(existing, name) not in {value, None, ""}:
            plan.remarks.append(f"Row {person.row}: {existing} keeps the {name.replace('_', ' ')} already on file.")
