"""The per-process search index, synchronised with the database by comparing sets of analysis ids.

Analyses are immutable and their ids are never reused, so the set of ids fully determines an index. The file on disk
is a cache that saves a new process from rebuilding it, and that the processes of one machine map and share.
"""

import hashlib
import logging
import os
import secrets
import shutil
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings

from matching.common.parallel import parallel_map
from matching.common.progress import ProgressCallback, ignore_progress
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.index_segments import CorruptIndexError
from matching.engine.types.enums import Modality
from matching.engine.types.versions import FEATURE_VERSION
from matching.models import Analysis, Radiograph
from matching.services.analysis import analyzer

logger = logging.getLogger(__name__)

MAX_UNSAVED_PERCENT = 1  # of the index's keys; above it, `prune` rewrites the file


class LocalIndex:
    """The index of one modality, and its cache file in `directory`. Thread-safe."""

    def __init__(self, directory: Path, modality: Modality) -> None:
        self._directory = directory
        self._modality = modality
        self._lock = threading.Lock()
        self._mapped_path: Path | None = None
        self._saved_count = 0
        self.index = DescriptorIndex(modality)
        self._map_saved_index()

    def add_missing(
        self, feature_digests: Mapping[int, str], report_progress: ProgressCallback = ignore_progress
    ) -> None:
        """Add the analyses that are not indexed yet. `feature_digests` maps analysis id to feature file digest."""
        with self._lock:
            if feature_digests.keys() - self.index.keys:
                self._map_saved_index()  # another process may have indexed them
            missing_ids = sorted(feature_digests.keys() - self.index.keys)
            missing_digests = [feature_digests[analysis_id] for analysis_id in missing_ids]
            templates = parallel_map(analyzer.load_template, missing_digests)
            for added_count, (analysis_id, template) in enumerate(zip(missing_ids, templates), 1):
                self.index.add_template(analysis_id, template)
                report_progress(added_count / len(missing_ids))

    def prune(self) -> None:
        """Remove superseded, retired and erased analyses, and save the index if it has changed enough.

        Searches do not depend on this, because each is given the keys in its scope.
        """
        with self._lock:
            self._map_saved_index()
            indexed_ids = self.index.keys  # read before the query, so that no id newer than its result is removed
            active_radiographs = Radiograph.objects.active().filter(
                exhibit__subject__retired_at=None, exhibit__case__retired_at=None
            )
            stale_ids = indexed_ids - set(active_radiographs.order_by().values_list("analysis", flat=True))
            if stale_ids:
                self.index.remove_keys(stale_ids)
            if stale_ids or len(indexed_ids) - self._saved_count > len(indexed_ids) * MAX_UNSAVED_PERCENT / 100:
                self._save_index()

    def _compute_prefix(self, index: DescriptorIndex) -> str:
        """Return the start of the name of a cache file of `index`.

        It depends on the UUID of the newest analysis, so a file from another database with the same ids is rejected.
        """
        newest_id = max(index.keys, default=0)
        newest_uuid = Analysis.objects.filter(pk=newest_id).values_list("uuid", flat=True).first()
        digest = hashlib.sha256(f"{FEATURE_VERSION} {newest_uuid}".encode()).hexdigest()
        return f"{self._modality}-{digest[:16]}"

    def _map_saved_index(self) -> None:
        """Share the newest valid cache file, unless it is already mapped, and delete the other files."""
        paths = _list_saved_paths(self._directory, self._modality)
        valid_path = next((path for path in paths if path == self._mapped_path or self._map_file(path)), None)
        if valid_path is None:
            self._saved_count = 0
        _delete_files(set(paths) - {valid_path})

    def _map_file(self, path: Path) -> bool:
        """Share the records in `path` if it is valid, and return whether it is."""
        try:
            saved = DescriptorIndex.load(self._modality, path)
        except CorruptIndexError:
            logger.warning("The saved %s index is corrupt and will be rebuilt", self._modality)
            return False
        if not path.name.startswith(self._compute_prefix(saved)):
            return False
        self.index.share_saved(saved)
        self._mapped_path = path
        self._saved_count = len(saved.keys)
        return True

    def _save_index(self) -> None:
        # Each save has its own name, by which other processes notice it. Windows could not replace a mapped file.
        path = self._directory / f"{self._compute_prefix(self.index)}-{secrets.token_hex(4)}"
        previous_paths = _list_saved_paths(self._directory, self._modality)
        try:
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.index.save(path)
            self._map_file(path)
        except OSError:  # the file is only a cache, so a full disk must not fail a search
            logger.warning("The %s index could not be saved", self._modality)
        _delete_files(previous_paths)


_local_indexes: dict[tuple[Path, Modality], LocalIndex] = {}
_local_indexes_lock = threading.Lock()


def get_local_index(modality: Modality) -> LocalIndex:
    """Return this process's index of `modality`, loading it on first use."""
    key = (settings.INDEX_DIR, modality)
    with _local_indexes_lock:
        if key not in _local_indexes:
            _local_indexes[key] = LocalIndex(settings.INDEX_DIR, modality)
        return _local_indexes[key]


def prune_indexes(*, include_saved: bool = False) -> None:
    """Prune the indexes that this process has loaded and, if `include_saved`, those that exist only on disk."""
    for modality in Modality:
        is_loaded = (settings.INDEX_DIR, modality) in _local_indexes
        if is_loaded or (include_saved and _list_saved_paths(settings.INDEX_DIR, modality)):
            get_local_index(modality).prune()


def delete_partial_saves() -> None:
    """Delete the temporary directories of workers that were killed while saving, which erasure does not cover."""
    cutoff_timestamp = time.time() - settings.JOB_LEASE.total_seconds()
    for directory in settings.INDEX_DIR.glob("*/"):
        with suppress(FileNotFoundError):  # the save completed concurrently
            modified_timestamp = max(path.stat().st_mtime for path in [directory, *directory.iterdir()])
            if modified_timestamp < cutoff_timestamp:
                shutil.rmtree(directory)


def prune_indexes_saved_before(cutoff: datetime) -> None:
    """Prune the index files last modified before `cutoff`, which after an erasure no process may have loaded."""
    for modality in Modality:
        with suppress(FileNotFoundError):  # another process replaced the file concurrently
            saved_paths = _list_saved_paths(settings.INDEX_DIR, modality)
            if any(path.stat().st_mtime < cutoff.timestamp() for path in saved_paths):
                LocalIndex(settings.INDEX_DIR, modality).prune()
                for path in _list_saved_paths(settings.INDEX_DIR, modality):
                    os.utime(path)


def _list_saved_paths(directory: Path, modality: Modality) -> list[Path]:
    """Return the cache files of `modality`, newest first."""
    modified_times = {}
    for path in directory.glob(f"{modality}-*"):
        with suppress(FileNotFoundError):  # another process replaced the file concurrently
            modified_times[path] = path.stat().st_mtime_ns
    return sorted(modified_times, key=modified_times.__getitem__, reverse=True)


def _delete_files(paths: Iterable[Path]) -> None:
    """Windows refuses to delete a file that another process has mapped. That process deletes it at its next prune."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):
            path.unlink()
