"""Restoration of a backup, from this or any earlier version, into an empty store."""

import json
import re
import zlib
from lzma import LZMAError
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.state import ProjectState

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressTracker, skip_progress_tracking
from matching.services.core.errors import ServiceError
from matching.services.maintenance import database_dump
from matching.services.maintenance.backup import (
    FILES_PREFIX,
    FORMAT_VERSION,
    MANIFEST_NAME,
    BackupManifest,
    get_table_member_name,
)

STORAGE_PATH_PATTERN = re.compile(r"[a-z]+(/\w[\w.-]*)+", re.ASCII)
INVALID_BACKUP_MESSAGE = "That file is not a Dentweb backup, or is damaged. No record was restored."
ROOT_TABLES = ("auth_user", "matching_incident", "matching_event")  # all other user data depends on these


def restore_backup(source: Path, track: ProgressTracker = skip_progress_tracking) -> BackupManifest:
    """Restore the backup `source`, migrate it to the current schema, and return its manifest.

    The rows are loaded last and in one transaction, so an interrupted restore leaves the database empty.
    """
    _require_empty_database()
    with source.open("rb") as stream, _open_verified_archive(stream) as archive:
        manifest = _read_manifest(archive)
        project_state = _migrate_to([(app, name) for app, name in manifest["migrations"]])
        _restore_files(archive, track)
        _restore_rows(archive, manifest, project_state, track)
    call_command("migrate", verbosity=0, interactive=False)
    return manifest


def _require_empty_database() -> None:
    with connection.cursor() as cursor:
        for table in set(ROOT_TABLES) & set(connection.introspection.table_names()):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                raise ServiceError("This store is in use, and a backup is restored only into an empty one.")


def _open_verified_archive(stream: IO[bytes]) -> ZipFile:
    """Open `stream` as a zip and verify every member's CRC, so that no corrupt data is parsed or stored."""
    try:
        archive = ZipFile(stream)
        if MANIFEST_NAME not in archive.namelist() or archive.testzip():
            raise BadZipFile
    except (BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError, ValueError):
        raise ServiceError(INVALID_BACKUP_MESSAGE) from None
    return archive


def _read_manifest(archive: ZipFile) -> BackupManifest:
    """Return the manifest of `archive`, validated against this version's migrations and the archive's members."""
    manifest: BackupManifest = json.loads(archive.read(MANIFEST_NAME))
    known_migrations = MigrationExecutor(connection).loader.disk_migrations
    is_later_format = manifest["format"] > FORMAT_VERSION
    if is_later_format or any(tuple(migration) not in known_migrations for migration in manifest["migrations"]):
        raise ServiceError("This backup was made by a later version of Dentweb. Upgrade, then restore it.")
    paths = _list_storage_paths(archive)
    has_valid_files = len(paths) == manifest["files"] and all(map(STORAGE_PATH_PATTERN.fullmatch, paths))
    has_all_tables = set(map(get_table_member_name, manifest["rows"])) <= set(archive.namelist())
    if not has_valid_files or not has_all_tables:
        raise ServiceError(INVALID_BACKUP_MESSAGE)
    return manifest


def _list_storage_paths(archive: ZipFile) -> list[str]:
    return [name.removeprefix(FILES_PREFIX) for name in archive.namelist() if name.startswith(FILES_PREFIX)]


def _migrate_to(targets: list[tuple[str, str]]) -> ProjectState:
    """Migrate the empty database to `targets`, backwards if `serve` has already applied later migrations."""
    if _has_replaced_target(MigrationExecutor(connection), targets):
        MigrationExecutor(connection).migrate([("matching", None)])  # a squashed migration is reversed only whole
    executor = _create_executor(targets)
    full_plan = executor.migration_plan(targets)
    backward_plan = [(migration, is_backward) for migration, is_backward in full_plan if is_backward]
    if backward_plan:
        executor.migrate(targets, plan=backward_plan)
        executor = _create_executor(targets)
    executor.migrate(targets)
    return executor.loader.project_state(targets)


def _create_executor(targets: list[tuple[str, str]]) -> MigrationExecutor:
    """Return an executor that can reach `targets`, which may be among those that a squashed migration replaces."""
    executor = MigrationExecutor(connection)
    if _has_replaced_target(executor, targets):
        executor.loader.replace_migrations = False  # type: ignore[attr-defined]
        executor.loader.build_graph()
    return executor


def _has_replaced_target(executor: MigrationExecutor, targets: list[tuple[str, str]]) -> bool:
    return any(target not in executor.loader.graph.nodes for target in targets)


def _restore_files(archive: ZipFile, track: ProgressTracker) -> None:
    paths = _list_storage_paths(archive)

    def restore_file(path: str) -> None:
        with archive.open(FILES_PREFIX + path) as member:
            default_storage.save(path, File(member, path))

    for _ in track(parallel_map(restore_file, paths), desc="Restoring files", total=len(paths)):
        pass


@transaction.atomic
def _restore_rows(
    archive: ZipFile, manifest: BackupManifest, project_state: ProjectState, track: ProgressTracker
) -> None:
    _require_empty_database()  # checked again, because copying the files may have taken hours
    models_by_table = database_dump.get_persistent_models(project_state.apps)
    # Migrating has created permissions and content types, whose ids may differ from those in the backup.
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models_by_table)))
    for table, expected_row_count in track(manifest["rows"].items(), desc="Restoring records"):
        with archive.open(get_table_member_name(table)) as lines:
            if database_dump.load_table(models_by_table[table], lines) != expected_row_count:
                raise ServiceError(INVALID_BACKUP_MESSAGE)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models_by_table.values())):
            cursor.execute(statement)
