"""The view of a scan that reproduces a given radiograph, as an odontologist does by hand with the X-ray tube."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from matching.engine.extraction.volumes.arch_curve import ArchCurve
from matching.engine.extraction.volumes.beam_fitting import fit_beam
from matching.engine.extraction.volumes.features import extract_projection_features
from matching.engine.extraction.volumes.projector import interpolate_angles, project_layers, render_layers
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.matchers.fused.verification import PairMatch
from matching.engine.matchers.scans.parameters import SCAN_PARAMETERS, VIEW_PARAMETERS
from matching.engine.types.dentition import Dentition, Jaw
from matching.engine.types.enums import View
from matching.engine.types.feature_map import compute_cell_centres
from matching.engine.types.geometry import Array, Image, Transform, compute_resize_transform, get_size, transform_points
from matching.engine.types.projection import Beam
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.volume import Scan


class Rendering(NamedTuple):
    beam: Beam
    layers: Array
    image: Image
    template: FeatureTemplate  # without teeth


class Reprojector:
    """Fits beams through one scan."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan

    def reproduce_radiograph(
        self, target: FeatureTemplate, view_beam: Beam, target_to_view: Transform, max_pose_penalty: float
    ) -> Rendering:
        """Return the view that resembles `target`, starting from its match with the standard view of `view_beam`.

        Against a panoramic, that view keeps its field, so a film reproduces the part that it matched.
        """
        is_film = target.view_estimate.view == View.FILM
        rendering = self._render_beam(self._aim_at_film(target, view_beam, target_to_view) if is_film else view_beam)
        for grid in SCAN_PARAMETERS.slope_grids[rendering.beam.view]:
            pair = compare_templates(rendering.template, target, max_pose_penalty).matches.get(0)
            if pair is None:
                break
            warped = _warp_target(pair, rendering)
            rendering = self._render_beam(fit_beam(rendering.beam, rendering.layers, warped, grid))
        return rendering

    def _render_beam(self, beam: Beam) -> Rendering:
        layers = project_layers(self.scan, beam)
        image = render_layers(layers, beam)
        return Rendering(beam, layers, image, extract_projection_features(image, beam, Dentition()))

    def _aim_at_film(self, film: FeatureTemplate, view_beam: Beam, film_to_view: Transform) -> Beam:
        """Return a beam that is centred on the anatomy of `film`, and parallel there to the rays of `view_beam`."""
        film_map = film.feature_maps[0]
        cells = compute_cell_centres(film_map.valid.shape)[film_map.valid]
        points_mm = transform_points(cells, film_to_view @ film_map.transform) / view_beam.pixels_per_mm
        centre_mm = (points_mm.min(axis=0) + points_mm.max(axis=0)) / 2
        sides_mm = np.ptp(points_mm, axis=0) + SCAN_PARAMETERS.film_margin_mm
        width_mm, height_mm = sides_mm.clip(*SCAN_PARAMETERS.film_side_range_mm).round().tolist()
        position = view_beam.position_mm + centre_mm[0] - view_beam.size_mm[0] / 2
        height = view_beam.height_mm - centre_mm[1] + view_beam.size_mm[1] / 2

        fraction = centre_mm[:1] / view_beam.size_mm[0]
        horizontal = interpolate_angles(view_beam.horizontal_degrees, fraction)[0]
        if view_beam.view == View.FILM:
            curve = ArchCurve(self.scan.jaw_model.get_arch(Jaw.UPPER if height > 0 else Jaw.LOWER))
            _, tangents, _ = curve.get_frames((view_beam.position_mm, position))
            horizontal += np.degrees(np.diff(np.arctan2(tangents[:, 1], tangents[:, 0]))[0])
        vertical = interpolate_angles(view_beam.vertical_degrees, fraction)[0]
        position, height, horizontal, vertical = np.round((position, height, horizontal, vertical), 1).tolist()
        return Beam(View.FILM, position, height, (width_mm, height_mm), (horizontal,), (vertical,))


def compare_templates(probe: FeatureTemplate, record: FeatureTemplate, max_pose_penalty: float) -> ProbeSearch:
    """Return a search that has aligned `probe` with `record`, under key 0, in its poses up to `max_pose_penalty`."""
    parameters = replace(VIEW_PARAMETERS, poses=replace(VIEW_PARAMETERS.poses, max_penalty=max_pose_penalty))
    search = ProbeSearch(probe, lambda key: record, parameters)
    search.compare_records([0])
    return search


def _warp_target(pair: PairMatch, rendering: Rendering) -> Array:
    """Return the pixels of `pair.am` on the grid of `rendering.layers`, and NaN where it shows nothing."""
    grid_size = get_size(rendering.layers)
    grid = np.stack(np.meshgrid(*map(np.arange, grid_size)), axis=-1).astype(np.float32)
    grid_to_image = compute_resize_transform(grid_size, get_size(rendering.image))
    # A film's flow would absorb the parallax that reveals its angle. A panoramic needs it, to follow the magnification.
    if pair.is_swapped or rendering.beam.view == View.FILM:
        points = transform_points(grid, np.linalg.inv(pair.am.transform) @ pair.transform @ grid_to_image)
    else:
        flow = cv2.resize(pair.alignment.flow.astype(np.float32), get_size(pair.pm.image))
        map_points = transform_points(grid, np.linalg.inv(pair.pm.transform) @ grid_to_image).astype(np.float32)
        points = cv2.remap(flow, map_points[..., 0], map_points[..., 1], cv2.INTER_LINEAR, borderValue=(-9, -9))
    pixels = np.where(pair.am.image > 0, pair.am.image, np.nan).astype(np.float32)
    x, y = np.moveaxis(points.astype(np.float32), -1, 0)
    return cv2.remap(pixels, x, y, cv2.INTER_LINEAR, borderValue=(np.nan,))
