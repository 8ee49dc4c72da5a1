"""A one-off upgrade job that creates the rows of photographs that were stored only as exhibits."""

from contextlib import suppress

from django.db.models import Q

from matching.models import Exhibit
from matching.models.intake import ExhibitKind
from matching.readers.images.parsed_file import UnreadableFileError
from matching.services.core import jobs
from matching.services.intake import extraction
from matching.services.storage import blob_store, staging


def backfill_incident(run: jobs.JobRun) -> None:
    incident = run.job.incident
    in_incident = Q(subject__incident=incident) | Q(case__incident=incident)
    pending_exhibits = Exhibit.objects.filter(in_incident, kind=ExhibitKind.PHOTOGRAPH, radiographs=None)
    exhibits = list(pending_exhibits.select_related("subject", "case"))
    for index, exhibit in enumerate(exhibits):
        run.report_progress(index / len(exhibits))
        # `verify` reports a corrupt original, and an undecodable file remains an exhibit.
        with suppress(blob_store.CorruptBlobError, UnreadableFileError), staging.stage_writes(exhibit.owner.uuid):
            fields = extraction.store_photograph(blob_store.ORIGINALS.read(exhibit.sha256))
            with run.commit_step():
                if fields and pending_exhibits.filter(pk=exhibit.pk).update(note=""):  # unless erased meanwhile
                    exhibit.radiographs.create(**fields)
