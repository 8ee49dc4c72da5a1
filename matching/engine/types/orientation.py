"""The 16 orientations of an image: four rotations, with or without mirroring and intensity inversion."""

from dataclasses import dataclass

import numpy as np

from matching.engine.types.geometry import Array, Size, Transform

_ROTATION_LABELS = {1: "turned right", 2: "turned upside down", 3: "turned left"}


@dataclass(frozen=True)
class Orientation:
    """A horizontal flip if `mirrored`, then `turns` clockwise quarter turns. `negative` inverts the intensities."""

    turns: int = 0
    mirrored: bool = False
    negative: bool = False

    def apply(self, image: Array) -> Array:
        """Return a reoriented image or stack of frames. Intensities must be in [0, 1]."""
        if self.mirrored:
            image = image[..., ::-1]
        image = np.rot90(image, -self.turns, axes=(-2, -1))
        if self.negative:
            image = 1 - image
        return np.ascontiguousarray(image)

    def get_output_size(self, size: Size) -> Size:
        """Return the size of an image of `size` after `apply`."""
        return (size[1], size[0]) if self.turns % 2 else size

    def compute_transform(self, size: Size) -> Transform:
        """Return the transform of pixel coordinates that `apply` performs on an image of `size`."""
        width, height = size
        matrix = np.array([[-1.0, 0, width - 1], [0, 1, 0], [0, 0, 1]]) if self.mirrored else np.eye(3)
        for _ in range(self.turns):
            matrix = np.array([[0, -1, height - 1], [1, 0, 0], [0, 0, 1]]) @ matrix
            width, height = height, width
        return matrix

    def compose_with(self, other: "Orientation") -> "Orientation":
        """Return the orientation that is equivalent to applying `self` and then `other`."""
        turns = other.turns + (-self.turns if other.mirrored else self.turns)
        return Orientation(turns % 4, self.mirrored != other.mirrored, self.negative != other.negative)

    def get_inverse(self) -> "Orientation":
        return Orientation(self.turns if self.mirrored else -self.turns % 4, self.mirrored, self.negative)

    def __str__(self) -> str:
        labels = []
        if self.mirrored:
            labels.append("mirrored")
        if self.turns:
            labels.append(_ROTATION_LABELS[self.turns])
        if self.negative:
            labels.append("inverted")
        return ", ".join(labels) or "as filed"
