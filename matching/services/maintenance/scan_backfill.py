"""A one-off upgrade job for the CT files that an earlier release stored without reading them."""

from contextlib import suppress

from django.db.models import Q, QuerySet

from matching.models import Exhibit, Queue
from matching.models.intake import ExhibitKind
from matching.readers.images.formats import HEAD_BYTES, FileFormat, detect_format
from matching.services.core import jobs
from matching.services.intake import extraction, patient_mismatch, uploads
from matching.services.storage import blob_store, staging, voxel_data

# NIfTI and NRRD files were stored as unknown formats or as written records.
CANDIDATE_KINDS = (ExhibitKind.VOLUME, ExhibitKind.UNKNOWN, ExhibitKind.DOCUMENT)


def backfill_incident(run: jobs.JobRun) -> None:
    """Register each stored volume as a scan, and each picture that was exported from one as a radiograph."""
    incident = run.job.incident
    in_incident = Q(subject__incident=incident) | Q(case__incident=incident)
    pending_exhibits = Exhibit.objects.filter(in_incident, kind__in=CANDIDATE_KINDS, scan=None, radiographs=None)
    exhibits = list(pending_exhibits.select_related("subject", "case"))
    for index, exhibit in enumerate(exhibits):
        run.report_progress(index / len(exhibits))
        with suppress(blob_store.CorruptBlobError):  # `verify` reports it
            if exhibit.kind == ExhibitKind.VOLUME or _is_array_file(exhibit):
                _backfill_exhibit(exhibit, pending_exhibits.filter(pk=exhibit.pk), run)


def _is_array_file(exhibit: Exhibit) -> bool:
    with blob_store.ORIGINALS.open(exhibit.sha256) as original:
        return detect_format(original.read(HEAD_BYTES)) is FileFormat.VOLUME


def _backfill_exhibit(exhibit: Exhibit, pending_row: QuerySet[Exhibit], run: jobs.JobRun) -> None:
    with staging.stage_writes(exhibit.owner.uuid):
        files = list(extraction.extract_files([voxel_data.create_original_entry(exhibit)], None))
        file = next((file for file in files if file.sha256 == exhibit.sha256), None)
        if file is None or file.kind not in {ExhibitKind.VOLUME, ExhibitKind.IMAGE}:
            return
        with run.commit_step():
            patient = file.metadata.patient
            mismatch_note = patient_mismatch.describe_mismatch(exhibit.owner, patient) if patient else ""
            exhibit.kind = ExhibitKind.QUERIED if mismatch_note else file.kind
            if pending_row.update(kind=exhibit.kind, note=mismatch_note):  # unless erased meanwhile
                options = uploads.UploadOptions(by=None, queue=Queue.BULK)
                uploads.create_contents(exhibit, file, options)
