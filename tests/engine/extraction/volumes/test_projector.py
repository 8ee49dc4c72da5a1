"""The geometry of projections, on a phantom of beads round an arch."""

from dataclasses import replace

import numpy as np
import pytest

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.beam_fitting import SlopeGrid, fit_beam
from matching.engine.extraction.volumes.jaw_template import CONTROL_POINTS
from matching.engine.extraction.volumes.projector import project_layers, project_scan
from matching.engine.extraction.volumes.standard_views import PANORAMIC_BEAM, project_standard_views
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import View
from matching.engine.types.projection import Beam
from matching.engine.types.volume import IDENTITY_AXES, Arch, JawModel, Scan, Volume

ARCH = Arch((Jaw.UPPER, Jaw.LOWER), (0, 0, 0), IDENTITY_AXES, CONTROL_POINTS)
MODEL = JawModel((ARCH,), 0, 1000)
ORIGIN_MM = (-60, -20, -45)


def create_beads():
    voxels = 3000 * (np.random.default_rng(0).random((90, 110, 120)) < 0.01)
    return Scan(Volume(voxels.astype(np.int16), (1, 1, 1), ORIGIN_MM), MODEL)


@pytest.mark.parametrize("is_stored_mirrored", [False, True])
def test_upper_left_marker_is_at_the_top_right_of_the_panoramic(is_stored_mirrored):
    voxels = np.zeros((90, 110, 120), np.int16)
    column, row = np.round(ArchCurve(ARCH).get_points(40) - ORIGIN_MM[:2]).astype(int)
    voxels[56:59, row - 1 : row + 2, column - 1 : column + 2] = 1000
    volume = Volume(voxels, (1, 1, 1), ORIGIN_MM)
    if is_stored_mirrored:
        volume = Volume(voxels[..., ::-1], (1, 1, 1), (59, -20, -45), ((-1, 0, 0), (0, 1, 0), (0, 0, 1)))

    attenuation = project_layers(Scan(volume, MODEL), PANORAMIC_BEAM).sum(axis=0)

    y, x = np.argwhere(attenuation > attenuation.max() / 2).mean(axis=0) / PANORAMIC_BEAM.pixels_per_mm
    assert (x, y) == pytest.approx((100 + 40, 56 - 12), abs=1)


def test_films_are_derived_only_for_the_jaw_and_side_in_view():
    right_half = replace(create_beads().volume, voxels=create_beads().volume.voxels[..., :50])
    mandible = replace(MODEL, arches=(replace(ARCH, jaws=(Jaw.LOWER,)),))

    keys = [projection.key for projection in project_standard_views(Scan(right_half, mandible))]

    assert keys == ["panoramic", "lower-right-molar-periapical", "lower-right-premolar-periapical"]


def test_fitted_beam_recovers_the_angles_of_a_film():
    scan = create_beads()
    initial = Beam(View.FILM, 35, -10, (40, 30))
    target = project_scan(scan, replace(initial, horizontal_degrees=(23,), vertical_degrees=(-12,)))[::2, ::2]

    fitted = fit_beam(initial, project_layers(scan, initial), target, SlopeGrid(0.2, 3, 3))

    assert (*fitted.horizontal_degrees, *fitted.vertical_degrees) == pytest.approx((23, -12), abs=3)
    assert Beam.from_json(fitted.to_json()) == fitted


@pytest.mark.parametrize(
    "points",
    [CONTROL_POINTS[::-1], CONTROL_POINTS[1:], [(np.nan, 0)] * 7, [(0, 0)] * 7, [(-20, 30), *CONTROL_POINTS[:-1]]],
    ids=["mirrored", "too-few", "not-a-number", "coincident", "folded"],
)
def test_control_points_that_form_no_arch_are_refused(points):
    with pytest.raises(ValueError, match="arch"):
        MODEL.replace_control_points(0, points)
