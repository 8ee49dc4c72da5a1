"""Local features: a radiograph resampled to a working scale, with a descriptor for each cell of a grid."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from matching.engine.types.geometry import Array, Points, Transform, get_size
from matching.engine.types.orientation import Orientation

CELL_SIZE_PX = 8
KEYPOINT_STRIDE_PX = 16  # one keypoint for each block of 2 x 2 cells
MAX_SIDE_PX = 1024  # the index packs a keypoint's coordinates into 12 bits
MAX_QUERY_SAMPLES = 800  # a panoramic has more cells than retrieval needs
DESCRIPTOR_SCALE = 127 / 0.6  # to int8; the components of a unit descriptor stay well below 0.6

# The reversed array axes and the equivalent orientation, in the order of a flip-equivariant descriptor's four blocks.
FLIPS = (
    ((), Orientation()),
    ((1,), Orientation(mirrored=True)),
    ((0,), Orientation(2, mirrored=True)),
    ((0, 1), Orientation(2)),
)


@dataclass(frozen=True)
class FeatureMap:
    """The descriptors of one frame in one pose. Both sides of `image` are multiples of KEYPOINT_STRIDE_PX."""

    image: Array  # uint8; 0 only outside the radiograph
    transform: Transform  # pixels of `image` to pixels of the radiograph
    descriptors: Array  # int8 (rows, columns, dimensions), with norm DESCRIPTOR_SCALE
    similarity_bias: Array  # float16 (rows, columns): the part of a similarity that is due to the patch being common
    valid: Array  # bool (rows, columns): the cells that show anatomy
    indexed_descriptors: Array  # int8 (count, dimensions): the keypoints' descriptors, which the index stores
    keypoint_cells: Array  # uint8 (count, 2): the column and row of each keypoint's block
    frame: int = 0
    orientation: Orientation = field(default_factory=Orientation)  # applied to the radiograph, in addition to any tilt
    pose_penalty: float = 0.0  # log odds against this pose; only maps without a penalty are indexed

    @property
    def is_indexed(self) -> bool:
        return not self.pose_penalty and len(self.indexed_descriptors) > 0

    @property
    def keypoint_positions(self) -> Points:
        """The (count, 2) centres of the keypoints' blocks, in pixels of `image`."""
        return (self.keypoint_cells + 0.5) * KEYPOINT_STRIDE_PX - 0.5

    @cached_property
    def query_samples(self) -> tuple[Array, Points]:
        """Up to MAX_QUERY_SAMPLES descriptors to match against another map's keypoints, and their positions.

        They are sampled from all valid cells, since any cell may correspond to a keypoint of the other map.
        """
        rows, columns = np.nonzero(self.valid)
        # Sampled at random, because a regular stride could alias with the keypoint grid and miss every keypoint.
        shuffled_indices = np.random.default_rng(0).permutation(len(rows))
        sample_indices = np.sort(shuffled_indices[:MAX_QUERY_SAMPLES])
        cells = (rows[sample_indices], columns[sample_indices])
        return self.descriptors[cells], compute_cell_centres(self.valid.shape)[cells]

    def flip(self, flip_index: int, pose_penalty: float) -> "FeatureMap":
        """Return the map of the image flipped by FLIPS[flip_index], with `pose_penalty` added.

        The descriptor network must be flip-equivariant.
        """
        axes, orientation = FLIPS[flip_index]

        def permute_blocks(descriptors: Array) -> Array:
            blocks = descriptors.reshape(*descriptors.shape[:-1], 4, descriptors.shape[-1] // 4)
            return blocks.take(np.arange(4) ^ flip_index, axis=-2).reshape(descriptors.shape)

        size = get_size(self.image)
        keypoint_cells = self.keypoint_cells.copy()
        for axis in axes:
            coordinate = 1 - axis  # arrays are indexed (y, x), and points are (x, y)
            last_block = size[coordinate] // KEYPOINT_STRIDE_PX - 1
            keypoint_cells[:, coordinate] = last_block - keypoint_cells[:, coordinate]
        return replace(
            self,
            image=np.flip(self.image, axes).copy(),
            transform=self.transform @ orientation.compute_transform(size),
            descriptors=permute_blocks(np.flip(self.descriptors, axes)),
            similarity_bias=np.flip(self.similarity_bias, axes).copy(),
            valid=np.flip(self.valid, axes).copy(),
            indexed_descriptors=permute_blocks(self.indexed_descriptors),
            keypoint_cells=keypoint_cells,
            orientation=self.orientation.compose_with(orientation),
            pose_penalty=self.pose_penalty + pose_penalty,
        )


def compute_cell_centres(shape: tuple[int, ...]) -> Array:
    """Return the (rows, columns, 2) centres, in pixels, of a grid of cells whose `shape` starts (rows, columns)."""
    cell_coordinates = np.indices(shape[:2])[::-1].transpose(1, 2, 0)
    return (cell_coordinates + 0.5) * CELL_SIZE_PX - 0.5


def average_pool(values: Array, side: int) -> Array:
    """Return the float32 mean of each `side` x `side` block of the 2-D array `values`."""
    row_count, column_count = values.shape
    blocks = values.reshape(row_count // side, side, column_count // side, side)
    means: Array = blocks.mean((1, 3), dtype=np.float32)
    return means
