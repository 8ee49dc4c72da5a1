"""The rest of a synthetic head, in Hounsfield units: whatever a search for the jaws could mistake for them."""

import numpy as np
from numpy.typing import ArrayLike

from matching.engine.types.geometry import Array
from matching.engine.types.volume import Volume
from matching.lab.synthetic.dental.person import RandomStream

AIR, SOFT_TISSUE = -1000, 40
_SPACING_MM = 2.0
_BOUNDS_MM = ((-100, 100), (-40, 210), (-130, 180))  # left, posterior and superior, from the incisal edges


def voxelise_head(seed: int) -> Volume:
    """Return the soft tissue, air spaces, skull and spine, without the jaws."""
    head = _Painter(RandomStream.BONES.create_rng(seed, 30))
    for centre, radii in (((0, 55, -8), (72, 78, 85)), ((0, 88, 88), (78, 102, 78)), ((0, 100, -70), (58, 60, 120))):
        head.paint_ellipsoid(centre, radii, SOFT_TISSUE)
    head.paint_ellipsoid((0, 88, 90), (70, 92, 68), 1300, wall_mm=6)  # vault
    head.paint_ellipsoid((0, 95, 36), (45, 45, 6), 800)  # skull base
    head.paint_ellipsoid((0, 112, 30), (15, 18, 20), SOFT_TISSUE)  # foramen magnum
    head.paint_ellipsoid((0, 32, 22), (24, 25, 2.5), 900)  # palate
    head.paint_ellipsoid((0, 30, 46), (12, 36, 19), AIR)  # nasal cavity
    head.paint_ellipsoid((0, 35, 45), (1.2, 28, 22), 500)  # septum
    head.paint_ellipsoid((0, 72, -15), (12, 6, 60), AIR)  # pharynx
    head.paint_ellipsoid((0, 32, 12), (13, 16, 5), AIR)  # above the tongue
    head.paint_ellipsoid((0, 68, -52), (20, 22, 5), 700, wall_mm=4)  # hyoid
    for side in (-1, 1):
        head.paint_ellipsoid((side * 27, 34, 42), (14, 19, 17), 700)  # sinus wall
        head.paint_ellipsoid((side * 27, 34, 42), (12, 17, 15), AIR)
        head.paint_ellipsoid((side * 32, 28, 78), (21, 27, 20), 900, wall_mm=3)  # orbit
        head.paint_ellipsoid((side * 32, 4, 78), (18, 16, 16), SOFT_TISSUE)
        head.paint_ellipsoid((side * 46, 28, 50), (8, 11, 14), 900)  # zygoma
        head.paint_ellipsoid((side * 58, 58, 50), (3, 30, 5), 1200)  # zygomatic arch
        head.paint_ellipsoid((side * 36, 100, 48), (18, 9, 8), 1900)  # petrous bone
    for height in range(12, -130, -18):
        head.paint_ellipsoid((0, 108, height), (24, 22, 9), 900, wall_mm=7)  # vertebral arch
        head.paint_ellipsoid((0, 108, height), (12, 10, 20), SOFT_TISSUE)
        head.paint_ellipsoid((0, 90, height), (13, 9, 8), 550)
    origin = (_BOUNDS_MM[0][0], _BOUNDS_MM[1][0], _BOUNDS_MM[2][0])
    return Volume(head.values.astype(np.int16), (_SPACING_MM, _SPACING_MM, _SPACING_MM), origin)


class _Painter:
    """Paints ellipsoids, each with a random error in position and size, over a grid of air."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._axes = [np.arange(*bounds, _SPACING_MM, dtype=np.float32) for bounds in _BOUNDS_MM]
        self._offset = rng.normal(0, (0, 2, 2.5))
        self.values: Array = np.full([len(axis) for axis in self._axes[::-1]], AIR, np.float32)

    def paint_ellipsoid(self, centre: ArrayLike, radii: ArrayLike, value: float, wall_mm: float = np.inf) -> None:
        centre = np.asarray(centre) + self._offset + self._rng.normal(0, 0.4, 3)
        radii = np.asarray(radii) * self._rng.normal(1, 0.03, 3)
        offsets = [(axis - middle) / radius for axis, middle, radius in zip(self._axes, centre, radii, strict=True)]
        masks = [np.abs(offset) < 1 + _SPACING_MM / radius for offset, radius in zip(offsets, radii, strict=True)]
        z, y, x = np.ix_(*(offset[mask].astype(np.float32) for offset, mask in zip(offsets[::-1], masks[::-1])))
        radius = np.sqrt(x**2 + y**2 + z**2) + 1e-6
        gradient = np.sqrt((x / radii[0]) ** 2 + (y / radii[1]) ** 2 + (z / radii[2]) ** 2) / radius + 1e-6
        depth_mm = (1 - radius) / gradient
        occupancy = (np.minimum(depth_mm, wall_mm - depth_mm) / _SPACING_MM + 0.5).clip(0, 1)
        window = np.ix_(*masks[::-1])
        self.values[window] += occupancy * (value - self.values[window])
