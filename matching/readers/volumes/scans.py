"""From the files of a study to the volume that shows the jaws."""

from collections.abc import Sequence

from matching.engine.extraction.volumes.jaw_detection import NO_JAWS_MESSAGE, NoJawsError, find_jaws
from matching.engine.types.volume import Scan
from matching.readers.images.parsed_file import ScanFile
from matching.readers.volumes.selection import ScanVolume, iter_volumes


def read_scan(scan_files: Sequence[ScanFile]) -> tuple[Scan, ScanVolume]:
    """Return the first of `iter_volumes` that shows jaws. Raise NoJawsError or UnreadableFileError if none does."""
    for scan_volume in iter_volumes(scan_files):
        try:
            return Scan(scan_volume.volume, find_jaws(scan_volume.volume)), scan_volume
        except NoJawsError:
            continue
    raise NoJawsError(NO_JAWS_MESSAGE)
