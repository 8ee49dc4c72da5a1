"""Assignment of a manifest's exposure dates to the files of one person."""

from contextlib import suppress
from datetime import date

from matching.readers.images.archives.members import open_members
from matching.readers.images.containers import ArchiveQuota, FileEntry
from matching.readers.images.formats import CONTAINER_FORMATS, detect_format
from matching.readers.images.parsed_file import UnreadableFileError
from matching.readers.manifests.rows import Manifest, ManifestRow


class ExposureDates:
    """The exposure dates of one person's files."""

    def __init__(self, entries: list[FileEntry]) -> None:
        self.by_path: dict[str, date] = {}  # by case-folded path of a file or directory; "" is the default
        self._entries = entries
        self._paths: set[str] | None = None

    def get_date(self, name: str) -> date | None:
        """Return the date of the longest prefix of the path `name` that has one."""
        return next(
            (self.by_path[prefix] for prefix in _list_prefixes(name.casefold()) if prefix in self.by_path), None
        )

    def add_row(self, row: ManifestRow, manifest: Manifest) -> str:
        """Assign the dates of `row`, or add an error to `manifest`. Return a note of any several or partial dates."""
        path = self._resolve_path(row, manifest)
        values = row.values.get("taken_on", [])
        dates = [value for value in values if isinstance(value, date)]
        if len(values) == len(dates) == 1:
            if self.by_path.setdefault(path, dates[0]) != dates[0]:
                message = "it differs from an earlier row; add a “File” column to date each file"
                manifest.add_error(row.number, "taken_on", message)
            return ""
        # Of several dates, a file gets the one that its path contains.
        for day in dates:
            for file_path in self._list_paths():
                if day.isoformat() in file_path or f"{day:%Y%m%d}" in file_path:
                    self.by_path.setdefault(file_path, day)
        scope = f" of {row.values['file']}" if "file" in row.values else ""
        return f"Exposure dates{scope}: {', '.join(map(str, values))}." if values else ""

    def _resolve_path(self, row: ManifestRow, manifest: Manifest) -> str:
        """Return the path that the "file" value of `row` denotes, or "" if it has none.

        The value may omit leading components, such as an archive's name, and may start with the reference.
        """
        requested_path = row.values.get("file", "").replace("\\", "/").casefold().strip("/")
        relative_path = requested_path.removeprefix(f"{row.values['reference'].casefold()}/")
        if not requested_path:
            return ""
        paths = self._list_paths()
        for path in (requested_path, relative_path):
            matches = {path} & paths or {candidate for candidate in paths if candidate.endswith(f"/{path}")}
            if len(matches) == 1:
                return matches.pop()
        amount = "is more than one" if matches else "is no"
        message = f"there {amount} “{row.values['file']}” among the files of {row.values['reference']}"
        manifest.add_error(row.number, "file", message)
        return requested_path

    def _list_paths(self) -> set[str]:
        """Return the case-folded path of every file and directory, including those directly inside an archive."""
        if self._paths is None:
            names = [name for entry in self._entries for name in (entry.name, *_list_member_names(entry))]
            self._paths = {prefix for name in names for prefix in _list_prefixes(name.casefold()) if prefix}
        return self._paths


def _list_member_names(entry: FileEntry) -> list[str]:
    with suppress(UnreadableFileError):  # the import reports it
        file_format = detect_format(entry.read_head())
        if file_format in CONTAINER_FORMATS:
            with open_members(entry, file_format, ArchiveQuota()) as members:
                return [f"{entry.name}/{member.name}" for member in members.entries]
    return []


def _list_prefixes(path: str) -> list[str]:
    """Return `path` and each of its ancestors, ending with ""."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts), -1, -1)]
