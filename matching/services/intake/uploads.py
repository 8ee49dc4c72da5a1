"""The entry point for all uploads: the case and subject pages, the admin and bulk import."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from matching.engine.types.enums import Modality
from matching.engine.types.orientation import Orientation
from matching.models import Case, EventAction, Exhibit, Queue, Radiograph, Subject
from matching.models.intake import ExhibitKind, NamedPatient
from matching.readers.images.containers import FileEntry, create_bytes_entry
from matching.readers.images.parsed_file import FileKind
from matching.services.analysis import analyzer, scan_processing
from matching.services.core import custody_log
from matching.services.core.errors import ServiceError
from matching.services.intake import patient_mismatch
from matching.services.intake.extraction import ExtractedFile, extract_files
from matching.services.records.record_validation import describe_impossible_date
from matching.services.storage import blob_references, staging

MAX_NAME_LENGTH = 500  # of Exhibit.name
MAX_SUPPLIER_LENGTH = 200  # of Exhibit.source


class Outcome(StrEnum):
    """The result category of an uploaded file. The values are stored in ImportedFile.outcome."""

    ADDED = "added"
    PHOTOGRAPH = "photograph added"
    NOT_SEARCHED = "not searched"
    ARCHIVE = "unpacked"
    DUPLICATE = "already held"
    QUERIED = "another patient?"
    SKIPPED = "passed over"
    DAMAGED = "damaged"
    REFUSED = "refused"

    @property
    def needs_attention(self) -> bool:
        return self in {Outcome.QUERIED, Outcome.DAMAGED, Outcome.REFUSED}


_OUTCOME_BY_KIND: dict[str, Outcome] = {
    ExhibitKind.IMAGE: Outcome.ADDED,
    ExhibitKind.VOLUME: Outcome.ADDED,
    ExhibitKind.ARCHIVE: Outcome.ARCHIVE,
    ExhibitKind.QUERIED: Outcome.QUERIED,
    ExhibitKind.DAMAGED: Outcome.DAMAGED,
    FileKind.IGNORED: Outcome.SKIPPED,
    FileKind.TOO_LARGE: Outcome.REFUSED,
}


@dataclass(frozen=True)
class UploadResult:
    """The outcome of uploading one file, and its rows."""

    name: str
    outcome: Outcome
    note: str = ""
    exhibit: Exhibit | None = None
    radiographs: tuple[Radiograph, ...] = ()


@dataclass(frozen=True)
class UploadOptions:
    """Values shared by the files of one upload."""

    by: User | None
    supplier: str = ""
    taken_on: date | None = None  # default for files without an exposure date
    modality: Modality | None = None  # None detects it from the pixels
    queue: Queue = Queue.DEFAULT


def add_file(
    owner: Subject | Case,
    name: str,
    data: bytes,
    *,
    by: User | None,
    supplier: str = "",
    taken_on: date | None = None,
    modality: Modality | None = None,
    queue: Queue = Queue.DEFAULT,
) -> list[UploadResult]:
    """Upload one in-memory file with `add_files`. An archive also gives a result for each member."""
    return add_files(owner, [create_bytes_entry(name, data)], UploadOptions(by, supplier, taken_on, modality, queue))


def add_files(owner: Subject | Case, entries: Iterable[FileEntry], options: UploadOptions) -> list[UploadResult]:
    """Store each of `entries` and enqueue the analysis of its radiographs. An invalid file is a result, not an error.

    Call this outside a transaction: each file commits separately, so no lock is held while the next is decoded.
    """
    _lock_active_owner(owner)
    if options.taken_on and (message := describe_impossible_date(options.taken_on, owner, "date taken")):
        raise ServiceError(message)
    with staging.stage_writes(owner.uuid):
        files = extract_files(entries, options.modality, get_known_digests(owner))
        return [record_file(owner, file, options) for file in files]


def get_known_digests(owner: Subject | Case) -> set[str]:
    """Return the digests of the files of `owner` that need no decoding if they are uploaded again.

    Damaged files are retried, because the cause may have been a missing decoder or a timeout.
    """
    return set(owner.exhibits.exclude(kind=ExhibitKind.DAMAGED).values_list("sha256", flat=True))


def get_owner_fields(owner: Subject | Case | None) -> dict[str, Subject | Case | None]:
    """Return the values of the `subject` and `case` foreign keys of a row that belongs to `owner`."""
    return {
        "subject": owner if isinstance(owner, Subject) else None,
        "case": owner if isinstance(owner, Case) else None,
    }


@transaction.atomic
def record_file(owner: Subject | Case, file: ExtractedFile, options: UploadOptions) -> UploadResult:
    """Create the Exhibit and Radiograph rows of `file`, unless `owner` already has a file with its digest."""
    if not file.sha256:
        return UploadResult(file.name, _OUTCOME_BY_KIND[file.kind], file.note)
    _lock_active_owner(owner)
    existing = owner.exhibits.filter(sha256=file.sha256).first()
    if existing:
        _update_archive_membership(existing, file)
        if existing.kind != ExhibitKind.DAMAGED or existing.retired_at:
            suffix = ", and since withdrawn" if existing.retired_at else ""
            note = f"Received as {existing.name} on {timezone.localdate(existing.created_at)}{suffix}."
            return UploadResult(file.name, Outcome.DUPLICATE, note, existing)
        if file.kind == ExhibitKind.DAMAGED:
            return UploadResult(file.name, Outcome.DAMAGED, file.note, existing)

    file = _discard_impossible_date(owner, file)
    patient = patient_mismatch.select_name_group(owner, file.metadata)
    mismatch_note = patient_mismatch.describe_mismatch(owner, patient) if patient else ""
    exhibit = existing or Exhibit(
        **get_owner_fields(owner),
        sha256=file.sha256,
        size=file.size,
        name=file.name[-MAX_NAME_LENGTH:],
        source="; ".join(filter(None, [options.supplier, file.origin]))[:MAX_SUPPLIER_LENGTH],
        uploaded_by=options.by,
        member_hashes=list(file.member_hashes),
        only_in_archives=file.in_archive,
    )
    if mismatch_note and (file.radiographs or file.kind == FileKind.VOLUME):
        exhibit.kind = ExhibitKind.QUERIED
        exhibit.note = mismatch_note
    else:
        exhibit.kind = file.kind
        exhibit.note = " ".join(filter(None, [file.note, mismatch_note, _describe_reorientation(file)]))
    exhibit.save()
    if patient:
        NamedPatient.objects.create(exhibit=exhibit, **asdict(patient))
    custody_log.record_event(options.by, EventAction.UPLOADED, exhibit, digest=exhibit.sha256)
    blob_references.require_stored(exhibit.sha256, [fields["pixels"] for fields in file.radiographs])
    radiographs = create_contents(exhibit, file, options)
    if exhibit.kind == ExhibitKind.PHOTOGRAPH and radiographs:
        return UploadResult(file.name, Outcome.PHOTOGRAPH, exhibit.note, exhibit)
    outcome = _OUTCOME_BY_KIND.get(exhibit.kind, Outcome.NOT_SEARCHED)
    return UploadResult(file.name, outcome, exhibit.note, exhibit, radiographs)


def _discard_impossible_date(owner: Subject | Case, file: ExtractedFile) -> ExtractedFile:
    """Return `file` without its embedded date, and with a note, if that date is impossible for `owner`."""
    taken_on = file.metadata.taken_on
    message = describe_impossible_date(taken_on, owner, "date in the file") if taken_on else ""
    if not message:
        return file
    note = f"{file.note} {message} It was not recorded. Check that the file belongs here."
    return replace(file, metadata=replace(file.metadata, taken_on=None), note=note.strip())


def _update_archive_membership(exhibit: Exhibit, file: ExtractedFile) -> None:
    """Merge the archive fields of `file` into `exhibit`. A file uploaded separately depends on no archive."""
    exhibit.only_in_archives = exhibit.only_in_archives and file.in_archive
    exhibit.member_hashes = sorted({*exhibit.member_hashes, *file.member_hashes})
    exhibit.save(update_fields=["only_in_archives", "member_hashes"])


def create_contents(exhibit: Exhibit, file: ExtractedFile, options: UploadOptions) -> tuple[Radiograph, ...]:
    """Create the scan or the radiographs of `file`. Those of a queried `exhibit` are not searched."""
    metadata = file.metadata
    is_queried = exhibit.kind == ExhibitKind.QUERIED
    if file.kind == FileKind.VOLUME:
        taken_on = metadata.taken_on or options.taken_on
        scan_processing.register_scan(exhibit, taken_on, is_queried=is_queried, by=options.by, queue=options.queue)
    radiographs = []
    for fields in file.radiographs:
        tagged_orientation = _get_tagged_orientation(file, fields)
        radiograph = Radiograph(
            exhibit=exhibit,
            taken_on=metadata.taken_on or options.taken_on,
            frame_rate=metadata.frame_rate,
            spacing_mm=None if fields.get("is_photograph") else metadata.spacing_mm,
            modality=options.modality or "",
            side_confirmed=tagged_orientation is not None,
            retired_at=timezone.now() if is_queried else None,
            **fields,
        )
        radiograph.orientation = tagged_orientation or radiograph.orientation
        radiograph.save()
        if not is_queried:
            analyzer.request_analysis(radiograph, by=options.by, queue=options.queue)
        radiographs.append(radiograph)
    return tuple(radiographs)


def _get_tagged_orientation(file: ExtractedFile, fields: dict[str, Any]) -> Orientation | None:
    """Return the orientation in the tags of `file`. It applies to the whole image, not to a film cropped from it."""
    is_whole_radiograph = fields["crop"] and not fields["crop"]["corners"]
    return file.metadata.standard_orientation if is_whole_radiograph else None


def _describe_reorientation(file: ExtractedFile) -> str:
    """Return a sentence about the radiographs of `file` that are turned or inverted by their anatomy, or ""."""
    reoriented_count = sum(
        fields.get("orientation", Orientation()) != Orientation() and not _get_tagged_orientation(file, fields)
        for fields in file.radiographs
    )
    if not reoriented_count:
        return ""
    scope = f" ({reoriented_count} of {len(file.radiographs)})" if len(file.radiographs) > 1 else ""
    return f"Set upright on arrival{scope}, as the anatomy suggests. The original is unchanged."


def _lock_active_owner(owner: Subject | Case) -> None:
    """Raise ServiceError if `owner` is retired. In a transaction, also lock its row to serialize duplicate checks."""
    if not type(owner).objects.filter(pk=owner.pk, retired_at=None).update(retired_at=None):
        raise ServiceError(f"{owner} has been withdrawn or merged, so no files can be added to it.")
