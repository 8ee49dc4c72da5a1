"""Construction of a FeatureMap from the outputs of a descriptor network."""

import numpy as np

from matching.engine.extraction import networks
from matching.engine.types.feature_map import CELL_SIZE_PX, DESCRIPTOR_SCALE, FeatureMap, average_pool
from matching.engine.types.geometry import Array, Image, Transform

MIN_CELL_COVERAGE = 0.7  # the fraction of a valid cell's pixels that lie inside the radiograph


def quantise_descriptors(vectors: Array) -> Array:
    """Return the unit `vectors` as int8, scaled by DESCRIPTOR_SCALE."""
    return np.ascontiguousarray((vectors * DESCRIPTOR_SCALE).round().clip(-127, 127), np.int8)


def quantise_image(image: Image) -> Array:
    """Return `image` as uint8 from 1 to 255. A FeatureMap reserves 0 for pixels outside the radiograph."""
    return (image * 255).round().clip(1, 255).astype(np.uint8)


def extract_feature_map(
    network_name: str, image: Image, pixel_mask: Array, transform: Transform, cell_mask: Array | None = None
) -> FeatureMap:
    """Run a descriptor network on `image` and return its feature map.

    The boolean `pixel_mask` marks the pixels inside the radiograph. If given, `cell_mask` restricts the valid cells.
    """
    batch = np.stack([image * pixel_mask, pixel_mask])[None].astype(np.float32)
    outputs = networks.run_network(network_name, batch)
    descriptors, bias_output, anatomy_logits = (output[0].transpose(1, 2, 0) for output in outputs)
    similarity_bias = bias_output[..., 0]
    valid = (anatomy_logits[..., 0] > 0) & (average_pool(pixel_mask, CELL_SIZE_PX) > MIN_CELL_COVERAGE)
    if cell_mask is not None:
        valid &= cell_mask
    return build_feature_map(
        quantise_image(image) * pixel_mask,
        transform,
        descriptors,
        similarity_bias,
        valid,
        priority=-similarity_bias,
        min_valid_fraction=0.5,
    )


def build_feature_map(
    image: Array,
    transform: Transform,
    descriptors: Array,
    similarity_bias: Array,
    valid: Array,
    *,
    priority: Array,
    min_valid_fraction: float,
) -> FeatureMap:
    """Quantise `descriptors`, select the keypoints and return the feature map.

    Each 2 x 2 block with at least `min_valid_fraction` valid cells has one keypoint: its valid cell of highest
    `priority`.
    """
    block_rows, block_columns = np.nonzero(average_pool(valid, 2) >= min_valid_fraction)
    valid_priority = np.where(valid, priority, -np.inf)
    block_priorities = valid_priority.reshape(len(valid) // 2, 2, -1, 2)[block_rows, :, block_columns]
    row_offsets, column_offsets = np.divmod(block_priorities.reshape(-1, 4).argmax(1), 2)
    quantised_descriptors = quantise_descriptors(descriptors * valid[..., None])
    return FeatureMap(
        image=image,
        transform=transform,
        descriptors=quantised_descriptors,
        similarity_bias=similarity_bias.astype(np.float16),
        valid=valid,
        indexed_descriptors=quantised_descriptors[2 * block_rows + row_offsets, 2 * block_columns + column_offsets],
        keypoint_cells=np.column_stack([block_columns, block_rows]).astype(np.uint8),
    )
