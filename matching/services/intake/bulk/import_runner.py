"""Execution of an import plan.

Each person is one transaction and files are deduplicated by digest, so a second run resumes an interrupted one.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass
from datetime import date

from django.contrib.auth.models import User
from django.db import transaction

from matching.common.parallel import parallel_map
from matching.models import Case, Queue, Role, Subject
from matching.models.imports import OWNER_MODEL_BY_SIDE
from matching.models.intake import ExhibitKind
from matching.services.core import access
from matching.services.intake import uploads
from matching.services.intake.bulk import import_charts
from matching.services.intake.bulk.import_plan import ImportPlan, PlannedPerson
from matching.services.intake.extraction import ExtractedFile, extract_files
from matching.services.intake.uploads import Outcome, UploadOptions, UploadResult
from matching.services.records import cases, subjects
from matching.services.storage.staging import StagedWrites
from matching.services.storage.tombstones import TombstoneIndex, compute_reference_fingerprint

REPORT_HEADINGS = ("Reference", "File", "Outcome", "Note")


@dataclass(frozen=True)
class ImportedPerson:
    reference: str
    owner: Subject | Case | None  # None for an erased person, whose result does not identify them
    results: list[UploadResult]


def import_people(
    plan: ImportPlan,
    *,
    by: User,
    supplier: str = "",
    begin_transaction: Callable[[], AbstractContextManager[None]] = transaction.atomic,
    on_imported: Callable[[ImportedPerson], None] = lambda imported: None,
) -> Iterator[ImportedPerson]:
    """Import and yield each person of `plan` in order, while a thread pool decodes the files of the next.

    `on_imported` is called inside each person's transaction, which `begin_transaction` opens.
    """
    access.require_role(by, plan.incident, Role.ADMINISTRATOR)
    plan.require_valid()
    tombstones = TombstoneIndex(plan.incident)
    with ExitStack() as stack:
        staged_writes = [_create_staged_writes(plan, person) for person in plan.people]
        for writes in staged_writes:
            stack.callback(writes.release_on_commit)
        known_digests = (
            uploads.get_known_digests(person.existing) if person.existing else set() for person in plan.people
        )
        tasks = zip(plan.people, known_digests, staged_writes)
        # Closed first, which joins the reader threads, so that none stores a file after its writes are released.
        files_by_person = stack.enter_context(closing(parallel_map(_extract_person_files, tasks)))
        for number, (person, files, writes) in enumerate(zip(plan.people, files_by_person, staged_writes), 1):
            with begin_transaction():
                if plan.incident.erasures.count() != tombstones.erasure_count:
                    tombstones = TombstoneIndex(plan.incident)
                if erased_on := _find_erasure_date(plan, person, files, tombstones):
                    imported = ImportedPerson(person.reference, None, [_build_erased_result(number, erased_on)])
                else:
                    imported = _import_person(plan, person, files, by, supplier)
                on_imported(imported)
            writes.release_on_commit()
            yield imported


def _create_staged_writes(plan: ImportPlan, person: PlannedPerson) -> StagedWrites:
    if person.existing:
        return StagedWrites(person.existing.uuid)
    return StagedWrites(compute_reference_fingerprint(plan.incident, person.reference))


def _extract_person_files(task: tuple[PlannedPerson, set[str], StagedWrites]) -> list[ExtractedFile]:
    person, known_digests, writes = task
    if person.erased_on:
        return []
    with writes.record_writes():
        return list(extract_files(person.entries, None, known_digests))


def _find_erasure_date(
    plan: ImportPlan, person: PlannedPerson, files: list[ExtractedFile], tombstones: TombstoneIndex
) -> date | None:
    """Return the date on which `person` was erased, or None.

    This repeats the plan's check, which may be stale, and extends it to the digests and patient names of `files`.
    """
    if plan.side != Subject.side or not tombstones.erasure_count:
        return None
    if person.existing and Subject.objects.filter(pk=person.existing.pk).exists():
        return None
    dates = [person.find_erasure_date(tombstones)]
    for file in files:
        has_radiographs = file.radiographs and file.kind != ExhibitKind.PHOTOGRAPH
        if has_radiographs or file.kind == ExhibitKind.VOLUME:  # people may share a scanned letter
            dates.append(tombstones.find_file(file.sha256))
        if patient := file.metadata.patient:
            dates.append(tombstones.find_name(patient.family_name, patient.given_names, patient.birth_date))
    return next(filter(None, dates), None)


def _build_erased_result(number: int, erased_on: date) -> UploadResult:
    note = (
        f"Left out: the reference, a radiograph, or the name and birth date are those of a person erased on "
        f"{erased_on}. To import them all the same, add a subject with this reference and import again."
    )
    return UploadResult(f"Person {number} of the delivery", Outcome.REFUSED, note)


def _import_person(
    plan: ImportPlan, person: PlannedPerson, files: list[ExtractedFile], by: User, supplier: str
) -> ImportedPerson:
    owner = _create_or_update_owner(plan, person, by)
    import_charts.save_charts(
        owner, person.charts, by=by, supplier=(person.supplier or supplier)[: uploads.MAX_SUPPLIER_LENGTH]
    )
    results = []
    for file in files:
        options = UploadOptions(by, person.supplier or supplier, person.dates.get_date(file.name), queue=Queue.BULK)
        results.append(uploads.record_file(owner, file, options))
    return ImportedPerson(owner.reference, owner, results)


def _create_or_update_owner(plan: ImportPlan, person: PlannedPerson, by: User) -> Subject | Case:
    """Create the record of `person`, or fill the blank fields of their existing one. No value is overwritten."""
    if not person.existing:
        create_owner = subjects.create_subject if plan.side == Subject.side else cases.create_case
        return create_owner(plan.incident, by=by, reference=person.reference, **person.fields)
    owner = OWNER_MODEL_BY_SIDE[plan.side].objects.get(pk=person.existing.pk)
    missing_values = {name: value for name, value in person.fields.items() if not getattr(owner, name)}
    if missing_values:
        if isinstance(owner, Subject):
            subjects.edit_record(owner, by=by, version=owner.version, **missing_values)
        else:
            cases.edit_case(owner, by=by, version=owner.version, **missing_values)
    return owner
