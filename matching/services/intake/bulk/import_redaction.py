"""Removal of erased people from the stored sources of unfinished imports."""

from contextlib import ExitStack, suppress
from functools import partial
from itertools import product
from tempfile import TemporaryFile

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from matching.models import Import, Incident, Subject
from matching.readers.images.containers import FileEntry
from matching.readers.images.traversal import read_entries
from matching.readers.manifests.dates import DateOrder
from matching.readers.manifests.redaction import redact_rows
from matching.readers.manifests.tables import ENCODINGS, MAX_MANIFEST_BYTES, ManifestError, read_table
from matching.services.intake.bulk import import_plan, import_source
from matching.services.intake.bulk.import_layout import MAX_OUTER_DIRECTORY_COUNT
from matching.services.intake.bulk.import_plan import PlannedPerson
from matching.services.intake.extraction import compute_entry_digest
from matching.services.intake.uploads import Outcome
from matching.services.storage import blob_references
from matching.services.storage.tombstones import TombstoneIndex, normalize_reference

PEOPLE_REMOVED_NOTE = "An erased person’s files and manifest rows were removed from this delivery."
MANIFEST_REMOVED_NOTE = "The manifest could not be read, so it was emptied when a person was erased. Replace it."


def redact_stored_imports(incident: Incident) -> None:
    """Remove the files and manifest rows of erased subjects from each unfinished AM import of `incident`."""
    tombstones = TombstoneIndex(incident)
    for batch in incident.imports.filter(side=Subject.side).exclude(archive="", manifest=""):
        _redact_batch(batch, tombstones)


def _redact_batch(batch: Import, tombstones: TombstoneIndex) -> None:
    with ExitStack() as stack:
        archive = stack.enter_context(batch.archive.open()) if batch.archive else None
        entries = stack.enter_context(import_source.open_source(archive))
        manifest, encoding = _load_manifest(batch)
        _pin_outer_directory_count(batch, entries, manifest, encoding)
        people = _list_people(batch, entries, manifest, encoding)
        erased_people = [person for person in people if _is_erased(person, tombstones)]
        # The manifest is redacted last: if the job is interrupted, its names must still identify the archive's entries.
        _redact_archive(batch, entries, erased_people)
    erased_references = {normalize_reference(person.reference) for person in erased_people}
    existing_references = {normalize_reference(person.reference) for person in people if person.existing}

    def is_redacted(reference: str) -> bool:
        # A malformed row is in no plan, so its reference is looked up too.
        key = normalize_reference(reference)
        is_erased = key in erased_references or tombstones.find_reference(reference) is not None
        return is_erased and key not in existing_references

    if manifest and (redacted_manifest := redact_rows(manifest, encoding, is_redacted)):
        _replace_file(batch, batch.manifest.name, ContentFile(redacted_manifest), PEOPLE_REMOVED_NOTE)


def _redact_archive(batch: Import, entries: list[FileEntry], erased_people: list[PlannedPerson]) -> None:
    # Planning renames entries, so they are identified by their opener.
    erased_openers = {entry.open for person in erased_people for entry in person.entries}
    if not erased_openers:
        return
    with TemporaryFile() as redacted_archive:
        import_source.write_archive([entry for entry in entries if entry.open not in erased_openers], redacted_archive)
        batch.archive.close()  # Windows cannot replace an open file
        _replace_file(batch, batch.archive.name, File(redacted_archive), PEOPLE_REMOVED_NOTE)


def _load_manifest(batch: Import) -> tuple[bytes | None, str]:
    """Return the manifest and an encoding that parses it. An unparsable one cannot be redacted, so it is truncated."""
    if not batch.manifest:
        return None, batch.encoding
    with batch.manifest.open() as stream:
        manifest = stream.read(MAX_MANIFEST_BYTES + 1)
    for encoding in (batch.encoding, *ENCODINGS):
        with suppress(ManifestError):
            read_table(manifest, encoding)
            return manifest, encoding
    _replace_file(batch, batch.manifest.name, ContentFile(b""), MANIFEST_REMOVED_NOTE)
    return None, batch.encoding


def _pin_outer_directory_count(batch: Import, entries: list[FileEntry], manifest: bytes | None, encoding: str) -> None:
    """Save the detected level of the people, since it could be detected differently once some are removed."""
    if batch.outer_directory_count is None and not batch.file_each:
        plan = import_plan.build_plan(batch.incident, batch.side, entries, manifest, encoding=encoding)
        batch.outer_directory_count = plan.outer_directory_count
        Import.objects.filter(pk=batch.pk, outer_directory_count=None).update(
            outer_directory_count=plan.outer_directory_count
        )


def _list_people(batch: Import, entries: list[FileEntry], manifest: bytes | None, encoding: str) -> list[PlannedPerson]:
    """Return the planned people of `batch` for every value of the parsing options that are still unset."""
    build_plan = partial(import_plan.build_plan, batch.incident, batch.side, entries)
    file_each = batch.file_each or build_plan(outer_directory_count=batch.outer_directory_count).asks_file_each
    date_orders = [DateOrder(batch.date_order)] if batch.date_order else list(DateOrder)
    is_level_known = file_each or batch.outer_directory_count is not None
    counts = [batch.outer_directory_count] if is_level_known else list(range(MAX_OUTER_DIRECTORY_COUNT + 1))
    people = []
    for date_order, count in product(date_orders, counts):
        plan = build_plan(
            manifest, file_each=file_each, outer_directory_count=count, date_order=date_order, encoding=encoding
        )
        people.extend(plan.people)
    return people


def _is_erased(person: PlannedPerson, tombstones: TombstoneIndex) -> bool:
    if person.existing:
        return False
    return person.erased_on is not None or any(_is_erased_image(entry, tombstones) for entry in person.entries)


def _is_erased_image(entry: FileEntry, tombstones: TombstoneIndex) -> bool:
    """Return whether `entry` is an image of an erased subject.

    Documents are ignored, because one covering letter may be in every person's directory.
    """
    digest = compute_entry_digest(entry)
    if not digest:
        return False
    return tombstones.find_file(digest) is not None and any(parsed_file.films for parsed_file in read_entries([entry]))


def _replace_file(batch: Import, path: str | None, content: "File[bytes]", note: str) -> None:
    assert path is not None
    batch.files.get_or_create(name="This delivery", outcome=Outcome.REFUSED, note=note)
    default_storage.save(path, content)
    blob_references.delete_unreferenced(path)  # the import may have finished or been discarded meanwhile
