"""A stream of synthetic coronary trees, each projected from several angles."""

from collections import deque

import cv2
import numpy as np

from matching.engine.extraction.angiography.vessels import WORKING_SIDE_PX
from matching.engine.types.coronary_view import Artery
from matching.engine.types.geometry import Array, Image
from matching.lab.synthetic.angiograms import USUAL_ANGLES, Gantry, Injection, Projection
from matching.lab.synthetic.chest import sample_smooth_noise
from matching.lab.synthetic.coronaries import Tree, build_coronary_tree

VIEW_STDS_DEGREES = (5, 11, 16, 22)  # of each view about the tree's common angle
VIEWS = len(VIEW_STDS_DEGREES)
POINTS_PER_TREE = 80
HALF_SIDE_PX = WORKING_SIDE_PX // 2  # the descriptor halves its map first
FIRST_PERSON = 10**6  # the seeds below are left for tests, calibration and the demo


class TreeSampler:
    """Keeps recent trees for reuse, since generating one costs as much as twenty projections."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._trees = {artery: deque[Tree](maxlen=300) for artery in Artery}
        self._thin_branches = deque[Image](maxlen=100)

    def sample_trees(self, count: int) -> tuple[list[Tree], Array]:
        """Return `count` trees of one artery and one common angle, which makes them hard negatives for each other."""
        rng = self.rng
        artery = Artery.LEFT if rng.random() < 0.77 else Artery.RIGHT
        trees = self._trees[artery]
        for person in rng.integers(FIRST_PERSON, 10**9, max(1, count // 4) if trees else 5 * count):
            trees.append(build_coronary_tree(int(person), artery))
        angles = rng.choice(USUAL_ANGLES[artery], 2).T @ rng.dirichlet([0.5, 0.5])
        return [trees[index] for index in rng.choice(len(trees), count, replace=False)], angles

    def project_tree(self, tree: Tree, angles: Array, field_mm: float, phase: float) -> Projection:
        """Return a projection near `field_mm` and `phase`, sometimes with contrast still arriving or washing out."""
        rng = self.rng
        pan = (rng.normal(0, 9), rng.normal(0, 9))
        gantry = Gantry(
            angles[0], np.clip(angles[1], -45, 48), field_mm * rng.lognormal(0, 0.09), rng.normal(0, 4), pan
        )
        front = rng.uniform(80, 200) if rng.random() < 0.2 else 1000
        tail = rng.uniform(-50, 30) if rng.random() < 0.12 else -100
        return Injection(tree, rng).render_projection(
            gantry, phase + rng.normal(0, 0.12), WORKING_SIDE_PX, front=front, tail=tail
        )

    def sample_views(self, count: int) -> tuple[Array, Array, Array, Array]:
        """Return for each view a half-size map and its points' pixels and visibility, and for each tree those in 3D."""
        rng, maps, pixels, visible, positions_3d = self.rng, [], [], [], []
        trees, base_angles = self.sample_trees(count)
        for tree in trees:
            weights = np.clip(tree.points.radii - 0.25, 0.01, 0.6)
            point_indices = rng.choice(len(weights), POINTS_PER_TREE, p=weights / weights.sum())
            positions_3d.append(tree.points.centreline[point_indices])
            angles, field_mm, phase = base_angles + rng.normal(0, 6, 2), rng.uniform(100, 150), rng.random()
            for std in VIEW_STDS_DEGREES:
                projection = self.project_tree(tree, angles + rng.normal(0, std, 2), field_mm, phase)
                maps.append(self.simulate_segmentation(projection))
                pixels.append(projection.points[point_indices])
                visible.append(projection.visible[point_indices])
        return np.array(maps), np.array(pixels), np.array(visible), np.array(positions_3d)

    def simulate_segmentation(self, projection: Projection) -> Image:
        """Return a map that cheaply imitates the segmenter's errors: a catheter, gaps and spurious branches."""
        rng = self.rng

        def downsample(image: Array) -> Image:
            return cv2.resize(image, (HALF_SIDE_PX, HALF_SIDE_PX), interpolation=cv2.INTER_AREA)

        depth = projection.arteries + projection.catheter * (rng.random() < 0.7) * rng.uniform(0.2, 1)
        vessel_map = downsample(1 - np.exp(-np.maximum(depth - rng.uniform(0, 0.5) ** 2, 0) / rng.uniform(0.3, 0.7)))
        vessel_map *= np.clip(
            1.15 + rng.uniform(0, 0.6) * sample_smooth_noise(rng, 22, HALF_SIDE_PX) * (1.15 - vessel_map), 0, 1
        )
        self._thin_branches.append(downsample(2 * depth * np.exp(-(cv2.dilate(depth, np.ones((5, 5), np.uint8)) ** 2))))
        artefacts = np.rot90(self._thin_branches[rng.integers(len(self._thin_branches))], int(rng.integers(4)))
        artefacts = np.roll(artefacts, rng.integers(-30, 30, 2), (0, 1))
        vessel_map = np.maximum(
            vessel_map,
            artefacts * np.clip(rng.uniform(-0.3, 0.7) + 0.6 * sample_smooth_noise(rng, 16, HALF_SIDE_PX), 0, 1.2),
        )
        return (
            vessel_map * np.clip(3 * (1.4 - sample_smooth_noise(rng, 40, HALF_SIDE_PX)), 0, 1)
            if rng.random() < 0.3
            else vessel_map
        )
