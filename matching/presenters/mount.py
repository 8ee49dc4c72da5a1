"""The layout of films as a full-mouth mount."""

from collections import defaultdict
from collections.abc import Iterable

from matching.engine.types.regions import SEGMENT_NAMES, FilmRegion, MountRow
from matching.models import Radiograph

MIN_MOUNTED_FILMS = 2
COLUMNS = range(1 - len(SEGMENT_NAMES), len(SEGMENT_NAMES))

Mount = list[list[Radiograph]]  # the films of each cell, in row-major order


def build_mount(radiographs: Iterable[Radiograph]) -> Mount:
    """Return the cells of the mount, or [] if fewer than MIN_MOUNTED_FILMS of `radiographs` have a region."""
    films_by_region = defaultdict(list)
    for radiograph in radiographs:
        films_by_region[radiograph.region].append(radiograph)
    cells = [films_by_region[FilmRegion(row, column)] for row in MountRow for column in COLUMNS]
    return cells if sum(map(len, cells)) >= MIN_MOUNTED_FILMS else []
