"""Detection of the files on a patient's disc that are not records: system files, DICOMDIR and viewer software."""

from pathlib import PurePosixPath

from matching.readers.images.formats import DECODABLE_FORMATS, FileFormat

_SYSTEM_NAMES = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", "autorun.inf", "$recycle.bin", ".trashes"}
_VIEWER_SUFFIXES = {
    *(".exe", ".dll", ".ocx", ".msi", ".bat", ".cmd", ".sh", ".so", ".dylib", ".jar", ".class", ".pak", ".qm"),
    *(".ini", ".inf", ".cfg", ".config", ".manifest", ".plist", ".properties", ".lnk", ".chm", ".hlp"),
    *(".ico", ".icns", ".cur", ".ttf", ".css", ".js"),
}


def is_system_file(name: str) -> bool:
    """Return whether any component of the path `name` is operating system metadata."""
    components = PurePosixPath(name.lower()).parts
    return any(component in _SYSTEM_NAMES or component.startswith("._") for component in components)


def get_ignore_reason(name: str, file_format: FileFormat) -> str:
    """Return why the file is ignored, or an empty string if it may be a record. A suffix never excludes an image."""
    path = PurePosixPath(name.lower())
    if is_system_file(name):
        return "A system file."
    if path.name == "dicomdir":
        return "The disc's index."
    if file_format is FileFormat.PROGRAM or any(directory.endswith(".app") for directory in path.parts[:-1]):
        return "A viewer program."
    if path.suffix in _VIEWER_SUFFIXES and file_format not in DECODABLE_FORMATS:
        return "Part of a viewer program."
    return ""
