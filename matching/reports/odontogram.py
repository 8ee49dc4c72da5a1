"""The layout of an odontogram and the code under each tooth, shared by pages and reports. The unit is the pixel."""

from collections.abc import Iterator
from dataclasses import dataclass

from matching.engine.charts import winid
from matching.engine.charts.findings import NO_INFORMATION, Finding, Findings, Mark, Status
from matching.engine.charts.notation import LOWER, LOWER_PRIMARY, UPPER, UPPER_PRIMARY
from matching.reports.tooth_shapes import ToothShape, get_tooth_shape

# WinID's letters, which odontologists already know, and W, Y and K for findings that WinID has no letter for.
STATUS_BY_KEY = {**winid.STATUSES, "W": Status.RESTORED, "Y": Status.PRESENT}
MARK_BY_KEY = {**winid.MARKS, "K": Mark.IMPLANT}
_KEY_BY_STATUS = {status: key for key, status in STATUS_BY_KEY.items()}

PERMANENT_ARCHES = (UPPER, LOWER)
PRIMARY_ARCHES = (UPPER_PRIMARY, LOWER_PRIMARY)

COLUMN_WIDTH = 44
NUMBER_OFFSET = 82  # from a tooth's origin towards its apex
CODE_OFFSET = 25  # from a tooth's origin towards the occlusal plane
_COLUMNS_PER_QUADRANT = 8
_MIDLINE_GAP = 10
_MARGIN = 16
_ORIGIN_OFFSET = 35  # from the occlusal plane to a tooth's origin
WIDTH = 2 * _COLUMNS_PER_QUADRANT * COLUMN_WIDTH + _MIDLINE_GAP + 2 * _MARGIN
HEIGHT = 256


@dataclass(frozen=True)
class ToothCell:
    """One tooth of an odontogram. Its shape is scaled by `scale_x` and `scale_y`, then moved to (x, y)."""

    fdi: int
    finding: Finding
    shape: ToothShape
    column: int
    x: int
    y: int
    scale_x: int
    scale_y: int  # 1 for an upper tooth and -1 for a lower one


def iter_cells(findings: Findings, arches: tuple[tuple[int, ...], tuple[int, ...]]) -> Iterator[ToothCell]:
    """Yield the teeth of the upper and then the lower of `arches`, from the patient's right to left."""
    for arch, scale_y in zip(arches, (1, -1), strict=True):
        first_column = _COLUMNS_PER_QUADRANT - len(arch) // 2
        for column, tooth in enumerate(arch, first_column):
            is_left = column >= _COLUMNS_PER_QUADRANT
            midline_gap = _MIDLINE_GAP if is_left else 0
            yield ToothCell(
                fdi=tooth,
                finding=findings.get(tooth, NO_INFORMATION),
                shape=get_tooth_shape(tooth),
                column=column,
                x=_MARGIN + COLUMN_WIDTH * column + COLUMN_WIDTH // 2 + midline_gap,
                y=HEIGHT // 2 - scale_y * _ORIGIN_OFFSET,
                scale_x=-1 if is_left else 1,
                scale_y=scale_y,
            )


def has_uncoded_detail(finding: Finding) -> bool:
    """Return whether `finding` records something that has no letter."""
    return bool(finding.make or finding.fillings or finding.marks - set(MARK_BY_KEY.values()))


def format_code(finding: Finding, *, has_note: bool = False) -> str:
    """Return the letters of `finding`, then "*" if there is more to read, and "?" if it is unconfirmed."""
    status_keys = finding.surface_letters or _KEY_BY_STATUS[finding.status]
    mark_keys = "".join(key for key, mark in MARK_BY_KEY.items() if mark in finding.marks)
    code = "-".join(filter(None, [status_keys, mark_keys]))
    detail_suffix = "*" if has_note or has_uncoded_detail(finding) else ""
    proposal_suffix = "" if finding.confirmed else "?"
    return code + detail_suffix + proposal_suffix
