"""Lifecycle of a bulk import submitted in the admin: store the source, preview the plan, run it as a job."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from matching.models import (
    EventAction,
    Import,
    ImportedFile,
    Incident,
    Job,
    JobKind,
    Queue,
    Radiograph,
    Role,
    Subject,
)
from matching.readers.images.containers import FileEntry
from matching.readers.manifests.dates import DateOrder
from matching.readers.manifests.tables import MAX_MANIFEST_BYTES
from matching.services.core import access, custody_log, jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake import uploads
from matching.services.intake.bulk import import_plan, import_runner, import_source
from matching.services.storage import staging
from matching.services.storage.blob_store import CorruptBlobError

# Job.error is shown on the worklist and outlives an erasure, so it must not quote the import source or a record.
IMPORT_CONFLICT_MESSAGE = (
    "The delivery conflicts with the records on file. The import’s page, under Administration, says how."
)
ALREADY_STARTED_MESSAGE = "This import has already been started."


def create_batch(
    incident: Incident,
    *,
    by: User,
    archive: "File[bytes] | None",
    loose_files: list[FileEntry],
    manifest: "File[bytes] | None",
    **fields: Any,
) -> Import:
    """Create an Import and store its source until it is imported or discarded.

    The source is either `archive`, one zip of all people, or `loose_files` with their relative paths.
    """
    access.require_role(by, incident, Role.ADMINISTRATOR)
    batch = Import(incident=incident, requested_by=by, **fields)
    with staging.stage_writes(incident.uuid) as writes, TemporaryFile() as temporary_zip:
        if loose_files:
            _write_zip(loose_files, temporary_zip)
            archive = File(temporary_zip, "packed")
        if archive:
            archive_path = f"imports/{batch.uuid}.zip"
            with import_source.open_source(archive):  # raises ServiceError unless `archive` is a zip
                writes.add_path(archive_path)
                batch.archive.save(archive_path, archive, save=False)
        if manifest:
            writes.add_path(_get_manifest_path(batch))
            batch.manifest.save(_get_manifest_path(batch), manifest, save=False)
        with transaction.atomic():
            batch.save()
            stored_paths = filter(None, [batch.archive.name, batch.manifest.name])
            if not all(map(default_storage.exists, stored_paths)):
                raise ConflictError("A person was erased while this delivery was being stored. Send it again.")
    return batch


def update_batch(batch: Import, *, manifest: "File[bytes] | None", **options: Any) -> None:
    """Set the parsing `options` of an unstarted `batch`, and replace its manifest unless `manifest` is None."""
    with transaction.atomic():
        if not Import.objects.filter(pk=batch.pk, job=None).update(**options):
            raise ConflictError(ALREADY_STARTED_MESSAGE)
        if manifest:
            batch.manifest.delete(save=False)
            batch.manifest.save(_get_manifest_path(batch), manifest, save=False)
            batch.save(update_fields=["manifest"])


@contextmanager
def open_plan(batch: Import) -> Iterator[import_plan.ImportPlan]:
    """Yield the plan of `batch`. Its file entries are readable only inside the context."""
    with ExitStack() as stack:
        archive = stack.enter_context(batch.archive.open()) if batch.archive else None
        manifest = stack.enter_context(batch.manifest.open()).read(MAX_MANIFEST_BYTES + 1) if batch.manifest else None
        entries = stack.enter_context(import_source.open_source(archive))
        yield import_plan.build_plan(
            batch.incident,
            batch.side,
            entries,
            manifest,
            file_each=batch.file_each,
            outer_directory_count=batch.outer_directory_count,
            date_order=DateOrder(batch.date_order) if batch.date_order else None,
            encoding=batch.encoding,
        )


def start_batch(batch: Import, *, by: User) -> None:
    """Validate the plan of `batch` and enqueue its import job."""
    with open_plan(batch) as plan:
        plan.require_valid()
    with transaction.atomic():
        job = jobs.enqueue_job(
            JobKind.IMPORT_BATCH, incident=batch.incident, by=by, queue=Queue.BULK, import_id=batch.pk
        )
        if not Import.objects.filter(pk=batch.pk, job=None).update(job=job, requested_by=by):
            raise ConflictError(ALREADY_STARTED_MESSAGE)
        custody_log.record_event(by, EventAction.STARTED, batch)


def run_import_job(run: jobs.JobRun, *, import_id: int) -> None:
    """Import the people of batch `import_id`, then delete its stored source."""
    batch = Import.objects.get(pk=import_id)
    if not batch.finished_at:
        try:
            _import_people(batch, run)
        except CorruptBlobError:
            raise
        except ServiceError:
            raise ServiceError(IMPORT_CONFLICT_MESSAGE) from None
        with run.commit_step():
            Import.objects.filter(pk=batch.pk).update(finished_at=timezone.now())
    _delete_source_files(batch)


def list_conflicts(batch: Import) -> list[str]:
    """Return the current plan errors of `batch` if its job failed on a conflict, else an empty list."""
    if not batch.job or batch.job.error != IMPORT_CONFLICT_MESSAGE:
        return []
    with open_plan(batch) as plan:
        return plan.errors


def discard_batch(batch: Import) -> None:
    """Delete an unstarted or failed `batch`. Records that it has already imported remain."""
    with transaction.atomic():
        if Import.objects.filter(pk=batch.pk, job__state__in=Job.PENDING_STATES).exists():
            raise ConflictError("This import is under way, and cannot be discarded.")
        _delete_source_files(batch)
        batch.delete()


def count_pending_analyses(batch: Import) -> int:
    """Return the number of radiographs of the people in `batch` whose analysis job is queued or running."""
    owner_field = "subject" if batch.side == Subject.side else "case"
    owner_ids = batch.files.values(owner_field)
    radiographs = Radiograph.objects.active().filter(**{f"exhibit__{owner_field}__in": owner_ids})
    return radiographs.filter(job__state__in=Job.PENDING_STATES).count()


def _import_people(batch: Import, run: jobs.JobRun) -> None:
    with open_plan(batch) as plan:
        imported_people = import_runner.import_people(
            plan,
            by=batch.requested_by,
            supplier=batch.supplier,
            begin_transaction=run.commit_step,
            on_imported=partial(_record_results, batch),
        )
        for imported_count, _ in enumerate(imported_people, 1):
            run.report_progress(imported_count / len(plan.people))


def _record_results(batch: Import, person: import_runner.ImportedPerson) -> None:
    """Create an ImportedFile for each result of `person`.

    Existing rows take priority, because a resumed import reports the files of the first attempt as duplicates.
    """
    owner_fields = uploads.get_owner_fields(person.owner)
    recorded_names = set(batch.files.filter(**owner_fields).values_list("name", flat=True))
    ImportedFile.objects.bulk_create(
        ImportedFile(batch=batch, name=result.name, outcome=result.outcome, note=result.note, **owner_fields)
        for result in person.results
        if result.name not in recorded_names
    )


def _get_manifest_path(batch: Import) -> str:
    return f"imports/{batch.uuid}.manifest"


def _delete_source_files(batch: Import) -> None:
    batch.archive.delete(save=False)
    batch.manifest.delete(save=False)
    Import.objects.filter(pk=batch.pk).update(archive="", manifest="")


def _write_zip(entries: list[FileEntry], stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for entry in entries:
            with entry.open() as source, archive.open(entry.name, "w", force_zip64=True) as target:
                shutil.copyfileobj(source, target)
