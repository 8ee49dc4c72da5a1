"""SVG path data for each type of tooth, shared by the odontograms of pages and reports.

A shape is an upper right tooth: a facial view with its roots upward, above a diagram of its five surfaces. The origin
is the centre of the diagram, mesial is to the right, and the unit is the pixel.
"""

from dataclasses import dataclass
from functools import cache

from matching.engine.charts.findings import Mark
from matching.engine.charts.notation import is_primary
from matching.engine.types.dentition import Jaw

_NECK_Y = -38
_PRIMARY_ROOT_SCALE = 0.7

Root = tuple[float, float, float, float]  # x at the neck, half width at the neck, x at the apex, length


@dataclass(frozen=True)
class ToothShape:
    crown: str
    roots: str
    surfaces: dict[str, str]  # by surface letter
    symbols: dict[Mark, str]  # drawn only if the finding has the mark; those in FILLED_SYMBOLS are areas
    cross: str  # for a missing tooth
    dot: str  # for a restoration whose surfaces are not recorded


FILLED_SYMBOLS = frozenset({Mark.CROWN, Mark.PONTIC, Mark.VENEER, Mark.POST})


@cache
def get_tooth_shape(tooth: int) -> ToothShape:
    """Return the shape of the FDI number `tooth`."""
    position = tooth % 10
    is_upper = Jaw.from_fdi(tooth) is Jaw.UPPER
    roots: list[Root]
    if position <= 2:
        half_width = (11 if position == 1 else 9) if is_upper else 7.5
        crown = _build_crown(half_width, half_width - 3, f"L{half_width - 0.5} -21Q0 -20 {0.5 - half_width} -21")
        roots = [(0, half_width - 3, -1, 30)]
        surfaces = _build_surfaces(corner=(13, 9), inner_corner=(8, 3), bulge=3)
    elif position == 3:
        half_width = 10.5
        crown = _build_crown(half_width, 7, "L1 -19Q0 -18.5 -1 -19")
        roots = [(0, 7, -1.5, 35)]
        surfaces = _build_surfaces(corner=(8.5, 8.5), inner_corner=(4.5, 3), bulge=9)
    elif position <= 5 and not is_primary(tooth):
        half_width = 11.5
        crown = _build_crown(half_width, 8, "Q8 -18 4 -20.5L0 -23.5L-4 -20.5Q-8 -18 -11.5 -27")
        roots = [(-4, 4, -5, 29), (4, 4, 4, 29)] if is_upper and position == 4 else [(0, 8, -1, 30)]
        surfaces = _build_surfaces(corner=(9.5, 10.5), inner_corner=(5, 5), bulge=7)
    else:
        half_width = 15 if position == 8 or is_primary(tooth) else 17
        cusps = f"Q{half_width - 4} -16 6 -23Q0 -17.5 -6 -23Q{4 - half_width} -16 {-half_width} -27"
        crown = _build_crown(half_width, half_width - 3, cusps)
        offset = (half_width - 3) / 2
        apex_x = offset + (7 if is_primary(tooth) else 3)  # primary roots diverge around the successor
        palatal_roots: list[Root] = [(0, 6, 0, 30)] if is_upper else []
        roots = [*palatal_roots, (-offset, offset, -apex_x, 26), (offset, offset, apex_x - 2, 26)]
        surfaces = _build_surfaces(corner=(half_width - 2.5, 12), inner_corner=(7, 6), bulge=5)
    if is_primary(tooth):
        roots = [(x, radius, apex_x, length * _PRIMARY_ROOT_SCALE) for x, radius, apex_x, length in roots]
    return ToothShape(
        crown=crown,
        roots="".join(map(_build_root, roots)),
        surfaces=surfaces,
        symbols=_build_symbols(crown, half_width, roots),
        cross="M-12 -12L12 12M12 -12L-12 12",
        dot=_build_circle(0, 0, 7),
    )


def _build_crown(half_width: float, neck_half_width: float, edge: str) -> str:
    """Return a crown whose biting `edge` runs from (half_width, -27) to about (-half_width, -27)."""
    return (
        f"M{neck_half_width} {_NECK_Y}Q{half_width} -34 {half_width} -27{edge}L{-half_width} -27"
        f"Q{-half_width} -34 {-neck_half_width} {_NECK_Y}Q0 {_NECK_Y - 4} {neck_half_width} {_NECK_Y}Z"
    )


def _build_root(root: Root) -> str:
    x, half_width, apex_x, length = root
    middle_y = _NECK_Y - 0.5 * length
    apex_y = _NECK_Y - length
    return (
        f"M{x - half_width:g} {_NECK_Y}C{x - half_width:g} {middle_y:g} {apex_x - 3:g} {apex_y:g} {apex_x:g} {apex_y:g}"
        f"C{apex_x + 3:g} {apex_y:g} {x + half_width:g} {middle_y:g} {x + half_width:g} {_NECK_Y}Z"
    )


def _build_surfaces(corner: tuple[float, float], inner_corner: tuple[float, float], bulge: float) -> dict[str, str]:
    """Return four curved segments around the occlusal surface. `bulge` is the offset of each side's control point."""
    x, y = corner
    inner_x, inner_y = inner_corner
    return {
        "F": f"M{-x} {-y}Q0 {-y - bulge} {x} {-y}L{inner_x} {-inner_y}H{-inner_x}Z",
        "L": f"M{-x} {y}Q0 {y + bulge} {x} {y}L{inner_x} {inner_y}H{-inner_x}Z",
        "M": f"M{x} {-y}Q{x + bulge} 0 {x} {y}L{inner_x} {inner_y}V{-inner_y}Z",
        "D": f"M{-x} {-y}Q{-x - bulge} 0 {-x} {y}L{-inner_x} {inner_y}V{-inner_y}Z",
        "O": f"M{-inner_x} {-inner_y}H{inner_x}V{inner_y}H{-inner_x}Z",
    }


def _build_circle(x: float, y: float, radius: float) -> str:
    return f"M{x - radius} {y}A{radius} {radius} 0 0 1 {x + radius} {y}A{radius} {radius} 0 0 1 {x - radius} {y}Z"


def _build_symbols(crown: str, half_width: float, roots: list[Root]) -> dict[Mark, str]:
    canals = "".join(f"M{x * 0.7:g} -41L{apex_x:g} {_NECK_Y - length + 3:g}" for x, _, apex_x, length in roots)
    veneer_x = half_width - 3.5
    return {
        Mark.CROWN: crown,
        Mark.PONTIC: f"{crown}M-22 -31H22V-28H-22Z",
        Mark.VENEER: f"M{-veneer_x} -35H{veneer_x}V-24H{-veneer_x}Z",
        Mark.DENTURE: f"{crown}M-22 -42Q0 -48 22 -42",
        Mark.ROOT_FILLING: canals,
        Mark.POST: "M-3 -33H3L2 -51H-2Z",
        Mark.IMPLANT: "M0 -39V-65M-6 -44H6M-6 -49H6M-5 -54H5M-4 -59H4",
        Mark.SEALANT: "M-5 0Q-2.5 -4 0 0Q2.5 4 5 0",
        Mark.CARIES: _build_circle(-3, -30, 2.5),
        Mark.FRACTURE: "M6 -20L2 -27L7 -31L3 -38",
        Mark.RETAINED_ROOT: "M-12 -39H12M-7 -35L7 -21M7 -35L-7 -21",
        Mark.ROTATED: "M-15 -52Q-21 -45 -15 -39M-15 -39V-44M-15 -39H-20",
        Mark.IMPACTED: "M-17 -22L17 -17",
        Mark.CONGENITALLY_ABSENT: _build_circle(0, 0, 16),
        Mark.SUPERNUMERARY: "M12 -66H20M16 -70V-62",
        Mark.DIASTEMA: "M17.5 -37V-21M21 -37V-21",
        Mark.BURNT: "M-20 -63Q-16 -66 -19 -71M-16 -63Q-12 -66 -15 -71",
    }
