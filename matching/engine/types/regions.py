"""The region of the mouth that a film shows, which is also its position in a full-mouth mount."""

from collections import Counter
from dataclasses import dataclass, replace
from enum import IntEnum
from statistics import fmean

from matching.engine.types.dentition import Jaw

MIN_BITEWING_JAW_FRACTION = 0.25  # of a film's teeth, in each jaw; a periapical may show an opposing cusp
# The mean distance of a film's teeth from the midline, in teeth, above which it is in column 1, 2 and 3.
COLUMN_THRESHOLDS = (1.6, 3.6, 5.6)
SEGMENT_NAMES = ("incisor", "canine", "premolar", "molar")  # by absolute column


class MountRow(IntEnum):
    UPPER = 0
    BITEWING = 1
    LOWER = 2


@dataclass(frozen=True, order=True)
class FilmRegion:
    """A cell of the mount. `column` is from -3 (the patient's right molars) through 0 (incisors) to 3."""

    row: MountRow
    column: int

    def mirror(self) -> "FilmRegion":
        """Return the same region on the other side of the mouth."""
        return replace(self, column=-self.column)

    def format_name(self, *, is_primary: bool = False) -> str:
        """Return a name such as "Lower left molars". If `is_primary`, primary molars replace the premolars."""
        segment = SEGMENT_NAMES[abs(self.column)]
        if is_primary and segment == "premolar":
            segment = "primary molar"
        if self.column:
            segment = f"{'right' if self.column < 0 else 'left'} {segment}"
        if self.row is MountRow.BITEWING:
            return f"{segment} bitewing".capitalize()
        plural_suffix = "" if abs(self.column) == 1 else "s"
        return f"{self.row.name} {segment}{plural_suffix}".capitalize()


def find_region(fdi_numbers: list[int]) -> FilmRegion | None:
    """Return the region of a film that shows the teeth `fdi_numbers`, or None if there are none."""
    if not fdi_numbers:
        return None
    counts_by_jaw = Counter(map(Jaw.from_fdi, fdi_numbers))
    if min(counts_by_jaw[jaw] for jaw in Jaw) > MIN_BITEWING_JAW_FRACTION * len(fdi_numbers):
        row = MountRow.BITEWING
    else:
        row = MountRow.UPPER if counts_by_jaw[Jaw.UPPER] > counts_by_jaw[Jaw.LOWER] else MountRow.LOWER
    mean_position = fmean(map(_get_signed_position, fdi_numbers))
    distance = sum(abs(mean_position) > threshold for threshold in COLUMN_THRESHOLDS)
    return FilmRegion(row, -distance if mean_position < 0 else distance)


def _get_signed_position(fdi: int) -> int:
    """Return the tooth's position from the midline, which is negative on the patient's right."""
    quadrant, position = divmod(fdi, 10)
    return -position if quadrant in (1, 4, 5, 8) else position
