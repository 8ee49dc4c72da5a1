"""The panoramic, periapicals and bitewings that are derived from every scan."""

from collections.abc import Iterator

import numpy as np

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.projector import project_scan
from matching.engine.extraction.volumes.sampling import sample_rays
from matching.engine.types.dentition import Jaw
from matching.engine.types.enums import View
from matching.engine.types.projection import Beam, Projection
from matching.engine.types.volume import Scan

# A panoramic machine's beam rises by a few degrees, and is most oblique to the arch at the premolars.
PANORAMIC_BEAM = Beam(View.PANORAMIC, 0.0, 6.0, (200.0, 100.0), (0, 0, -5, -10, 0, 10, 5, 0, 0), (5,))
FILM_SIZE_MM = (40.0, 32.0)
ANTERIOR_FILM_SIZE_MM = (30.0, 38.0)
PERIAPICAL_POSITIONS_MM = {
    "right molar": -46,
    "right premolar": -24,
    "incisor": 0,
    "left premolar": 24,
    "left molar": 46,
}
BITEWING_POSITIONS_MM = {"right": -38, "left": 38}
PERIAPICAL_HEIGHTS_MM = {Jaw.UPPER: 14.0, Jaw.LOWER: -14.0}
PERIAPICAL_ANGLES = {Jaw.UPPER: 12.0, Jaw.LOWER: -4.0}
BITEWING_ANGLE = 7.0
MIN_COVERAGE = 0.4  # the fraction of a film that must lie within the field of view


def project_standard_views(scan: Scan) -> list[Projection]:
    """Return the panoramic, and then each film whose jaw and region `scan` shows. The keys are stored."""
    projections = [Projection("panoramic", "Panoramic", PANORAMIC_BEAM, project_scan(scan, PANORAMIC_BEAM))]
    for name, beam in _generate_film_beams(scan.jaw_model.jaws):
        if _compute_coverage(scan, beam) >= MIN_COVERAGE:
            projections.append(Projection(name.replace(" ", "-"), name.capitalize(), beam, project_scan(scan, beam)))
    return projections


def _generate_film_beams(jaws: tuple[Jaw, ...]) -> Iterator[tuple[str, Beam]]:
    for jaw in jaws:
        for region, position in PERIAPICAL_POSITIONS_MM.items():
            size = FILM_SIZE_MM if position else ANTERIOR_FILM_SIZE_MM
            beam = Beam(View.FILM, position, PERIAPICAL_HEIGHTS_MM[jaw], size, (0.0,), (PERIAPICAL_ANGLES[jaw],))
            yield f"{jaw} {region} periapical", beam
    if len(jaws) == len(Jaw):
        for side, position in BITEWING_POSITIONS_MM.items():
            yield f"{side} bitewing", Beam(View.FILM, position, 0.0, FILM_SIZE_MM, (0.0,), (BITEWING_ANGLE,))


def _compute_coverage(scan: Scan, beam: Beam) -> float:
    """Return the fraction of the arch, across the width of a film, that lies within the volume."""
    arch = scan.jaw_model.get_arch(Jaw.UPPER if beam.height_mm > 0 else Jaw.LOWER)
    points, _, _ = ArchCurve(arch).get_frames(beam.position_mm + np.linspace(-0.5, 0.5, 20) * beam.size_mm[0])
    points[:, 2] = beam.height_mm
    return float(np.isfinite(sample_rays(scan.volume, arch.to_patient, points, np.zeros(3), 1, np.inf)).mean())
