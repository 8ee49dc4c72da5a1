"""The turned, tilted and mirrored versions of a probe. Each is computed when a search first needs it."""

from matching.engine.extraction.dental.features import FilmPose, extract_film_pose
from matching.engine.matchers.fused.parameters import PoseParameters
from matching.engine.types.enums import View
from matching.engine.types.feature_map import FeatureMap
from matching.engine.types.template import FeatureTemplate


class ProbePoses:
    """A cache of one probe's poses. Repeated calls return the same FeatureMap objects."""

    def __init__(self, probe: FeatureTemplate, parameters: PoseParameters) -> None:
        self._feature_maps = [feature_map for feature_map in probe.feature_maps if len(feature_map.indexed_descriptors)]
        self._parameters = parameters
        # A template with several maps already has the poses that it needs.
        is_single_film = probe.view_estimate.view == View.FILM and len(probe.feature_maps) == 1
        self._film_poses = parameters.film_poses if is_single_film else ()
        self._cache: dict[tuple[int, FilmPose | None, int], FeatureMap] = {}

    def select_poses(self, max_penalty: float, *, flips_only: bool = False) -> list[FeatureMap]:
        """Return the poses up to `max_penalty` nats. With `flips_only`, only those that need no run of the network."""
        film_poses = () if flips_only else self._film_poses
        poses = []
        for map_index, feature_map in enumerate(self._feature_maps):
            for film_pose in (None, *film_poses):
                penalty = feature_map.pose_penalty + (film_pose.penalty if film_pose else 0)
                for flip_index, flip_penalty in enumerate(self._parameters.flip_penalties):
                    if penalty + flip_penalty <= max_penalty:
                        poses.append(self._get_pose(map_index, film_pose, flip_index))
        return [pose for pose in poses if len(pose.indexed_descriptors)]

    def _get_pose(self, map_index: int, film_pose: FilmPose | None, flip_index: int) -> FeatureMap:
        key = (map_index, film_pose, flip_index)
        if key not in self._cache:
            pose = self._feature_maps[map_index]
            if flip_index:
                flip_penalty = self._parameters.flip_penalties[flip_index]
                pose = self._get_pose(map_index, film_pose, 0).flip(flip_index, flip_penalty)
            elif film_pose:
                pose = extract_film_pose(pose, film_pose)
            self._cache[key] = pose
        return self._cache[key]
