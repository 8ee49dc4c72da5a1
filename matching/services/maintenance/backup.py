"""Online backup of the database and stored files to one zip. docs/operations.md specifies the format."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypedDict
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from matching.common.progress import ProgressTracker, skip_progress_tracking
from matching.models import Event
from matching.services.core.errors import ServiceError
from matching.services.maintenance import database_dump
from matching.services.storage import backup_drafts, blob_references

FORMAT_VERSION = 1
MANIFEST_NAME = "dentweb-backup.json"
ROWS_PREFIX = "rows/"
FILES_PREFIX = "files/"
MAX_ATTEMPTS = 3
CHUNK_SIZE_BYTES = 1 << 20


class BackupManifest(TypedDict):
    """The content of the MANIFEST_NAME member. The keys are part of the backup format."""

    format: int
    made_at: str  # ISO 8601
    migrations: list[list[str]]  # [app, name] of each app's last migration, which defines the schema of the rows
    rows: dict[str, int]  # row count by table
    files: int  # file count
    last_event: str  # hash of the last custody event


@dataclass(frozen=True)
class BackupResult:
    manifest: BackupManifest
    damaged_paths: list[str]  # files that were missing or corrupt in the store itself


def create_backup(destination: Path, track: ProgressTracker = skip_progress_tracking) -> BackupResult:
    """Write a backup to `destination` atomically, with mode 0600. Restart if a subject is erased meanwhile."""
    if destination.exists():
        raise ServiceError(f"{destination} already exists. Name a new file: a backup never replaces another.")
    if not destination.parent.is_dir():
        raise ServiceError(f"There is no folder {destination.parent} to write the backup in.")
    for _ in range(MAX_ATTEMPTS):
        with backup_drafts.create_draft(destination) as draft_path:
            with draft_path.open("r+b") as draft:
                result = _write_archive(draft, track)
                draft.flush()
                os.fsync(draft.fileno())
            # A missing file that no row refers to any more was erased after the dump, so the dumped rows are stale.
            damaged_paths = set(result.damaged_paths)
            if not damaged_paths or damaged_paths <= set(blob_references.iter_referenced_paths()):
                with suppress(FileNotFoundError):  # an erasure has deleted the draft
                    draft_path.replace(destination)
                    return result
    raise ServiceError(
        f"Records were erased during each of {MAX_ATTEMPTS} attempts to make the backup. Try again later."
    )


def get_table_member_name(table: str) -> str:
    return f"{ROWS_PREFIX}{table}.jsonl"


def _write_archive(stream: IO[bytes], track: ProgressTracker) -> BackupResult:
    """Write the rows, the files and the manifest to `stream` as a zip.

    The rows are dumped first: a file is immutable and stored before its row, so every referenced file exists.
    """
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with database_dump.open_read_snapshot():
            last_event = Event.objects.last()
            row_counts = {}
            for table, model in track(database_dump.get_persistent_models(apps).items(), desc="Copying records"):
                with archive.open(get_table_member_name(table), "w", force_zip64=True) as member:
                    row_counts[table] = database_dump.dump_table(model, member)
            paths = list(blob_references.iter_referenced_paths())
        damaged_paths = [path for path in track(paths, desc="Copying files") if not _copy_file(path, archive)]
        migrations = MigrationLoader(connection).graph.leaf_nodes()
        manifest = BackupManifest(
            format=FORMAT_VERSION,
            made_at=timezone.now().isoformat(timespec="seconds"),
            migrations=[[app, name] for app, name in migrations if app not in database_dump.TRANSIENT_APPS],
            rows=row_counts,
            files=len(archive.filelist) - len(row_counts),
            last_event=last_event.hash if last_event else "",
        )
        archive.writestr(MANIFEST_NAME, json.dumps(manifest, indent=1))
    return BackupResult(manifest, damaged_paths)


def _copy_file(path: str, archive: ZipFile) -> bool:
    """Copy the stored file `path` to `archive`, and return whether it exists and matches its digest.

    A corrupt file is still copied, because there is no better copy.
    """
    digest = hashlib.sha256()
    member_name = FILES_PREFIX + path
    # Only feature files compress (to about half). A name selects the archive's compression, a bare ZipInfo none.
    is_compressible = path.startswith(blob_references.FEATURES.store.name)
    member_info = member_name if is_compressible else ZipInfo(member_name)
    try:
        with default_storage.open(path) as file, archive.open(member_info, "w", force_zip64=True) as member:
            for chunk in file.chunks(CHUNK_SIZE_BYTES):
                digest.update(chunk)
                member.write(chunk)
    except FileNotFoundError:
        return False
    return blob_references.get_expected_digest(path) in (None, digest.hexdigest())
