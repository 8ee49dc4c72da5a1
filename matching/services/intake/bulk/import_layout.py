"""Detection of the directory level at which an import source has one directory or archive per person."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

from matching.readers.images.containers import FileEntry
from matching.readers.images.ignored_files import is_system_file

MAX_OUTER_DIRECTORY_COUNT = 5
UNWRAPPED_MARKER = "._dentweb-unwrapped"  # in an archive that the first release stored without its outer directory
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|7z|iso|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".heic", ".dcm"}
# The names that divide one person's files: by date, by kind, or as on a DICOM disc.
_CONTENT_NAME = re.compile(
    r"(19|20)\d\d([-_. ]?[01]\d([-_. ]?[0-3]\d)?)?( .*)?|\d\d?[-_.]\d\d?[-_.](19|20)?\d\d"
    r"|(dicom|image|x-?ray|radiograph|bitewing|periapical|panoramic|pano|opg|ct|cbct|photo|photograph|scan|film|note"
    r"|record|document|viewer|run|series|study|se|st|lca|rca)s?[-_ ]?\d*|old|new|left|right|upper|lower",
    re.IGNORECASE,
)

PathParts = tuple[str, ...]


class AmbiguousLayoutError(ValueError):
    """The names do not show which directory level holds the people. The message asks the user."""


def detect_outer_directory_count(entries: list[FileEntry], is_known_reference: Callable[[str], bool]) -> int:
    """Return how many directory levels enclose the people in `entries`, or raise AmbiguousLayoutError."""
    if any(entry.name == UNWRAPPED_MARKER for entry in entries):
        return 0
    paths = [PurePosixPath(entry.name).parts for entry in entries if not is_system_file(entry.name)]
    names = _list_container_names(paths, 0)
    if names and all(_CONTENT_NAME.fullmatch(name) and not is_known_reference(name) for name in names):
        is_outer_directory = len(names) == 1 and _list_container_names(paths, 1)
        if not is_outer_directory:
            raise AmbiguousLayoutError(
                f"Folders such as “{min(names)}” look like parts of one person’s record. "
                "Put them in a folder named by the reference, or say that there is no outer folder."
            )
    return _find_person_level(paths, 0, is_known_reference)


def strip_outer_directories(entries: list[FileEntry], count: int) -> list[FileEntry]:
    """Remove up to `count` leading directories from the names of `entries`, and leave out system directories."""
    stripped_entries = []
    for entry in entries:
        *outer_directories, name = entry.name.split("/", count)
        if not any(map(is_system_file, outer_directories)):
            stripped_entries.append(replace(entry, name=name))
    return stripped_entries


def strip_archive_suffix(name: str) -> str | None:
    """Return `name` without its archive suffix, or None if it has none."""
    stem, suffix_count = _ARCHIVE_SUFFIX.subn("", name)
    return stem if suffix_count else None


def _find_person_level(paths: list[PathParts], level: int, is_known_reference: Callable[[str], bool]) -> int:
    names = _list_container_names(paths, level)
    inner_names = _list_container_names(paths, level + 1)
    if len(names) != 1 or not inner_names or level == MAX_OUTER_DIRECTORY_COUNT:
        return level
    (name,) = names
    if is_known_reference(name):
        return level
    if any(map(is_known_reference, inner_names)):
        return _find_person_level(paths, level + 1, is_known_reference)
    possible_people = {inner_name for inner_name in inner_names if not _CONTENT_NAME.fullmatch(inner_name)}
    if len(inner_names) == 1:
        inner_level = _find_person_level(paths, level + 1, is_known_reference)
        is_inner_reference = possible_people and _has_digit(min(inner_names)) and not _has_digit(name)
        return inner_level if inner_level > level + 1 or is_inner_reference else level
    if not possible_people:
        return level
    has_own_images = any(
        len(path) == level + 2 and PurePosixPath(path[-1]).suffix.lower() in _IMAGE_SUFFIXES for path in paths
    )
    if possible_people == inner_names and all(map(_has_digit, inner_names)) and not has_own_images:
        return level + 1
    raise AmbiguousLayoutError(
        f"Is “{name}” one person, or an outer folder that holds people such as “{min(possible_people)}”? "
        f"Give the number of outer folders: {level} if it is one person, or else {level + 1}."
    )


def _list_container_names(paths: list[PathParts], level: int) -> set[str]:
    """Return the names of the directories, and of the archives without their suffix, at the zero-based `level`."""
    directory_names = {path[level] for path in paths if len(path) > level + 1}
    archive_names = {strip_archive_suffix(path[level]) for path in paths if len(path) == level + 1}
    return directory_names | {name for name in archive_names if name}


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))
