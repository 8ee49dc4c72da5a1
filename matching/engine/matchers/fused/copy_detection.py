"""Detection of two images that derive from one exposure.

Resizing, printing or photographing a film changes its geometry smoothly, and its tones, sharpness and noise. All of
that can be fitted and undone. A second exposure has parallax, which slides trabeculae over roots and cannot be.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from matching.engine.matchers.fused.alignment import Alignment
from matching.engine.matchers.fused.parameters import CopyParameters
from matching.engine.types.feature_map import FeatureMap, compute_cell_centres
from matching.engine.types.geometry import Array, Size, get_size

MIN_ENERGY = 0.1  # in squared grey levels; bounds the weights of flat regions


def compute_copy_correlation(
    moving: FeatureMap, fixed: FeatureMap, alignment: Alignment, parameters: CopyParameters
) -> float:
    """Return how well a degraded version of one image reproduces the other, as a median local correlation."""
    image = moving.image.astype(np.float32)
    warped, mask = _register_images(moving, fixed, alignment, parameters)
    if mask.sum() < parameters.min_overlap_px:
        return 0.0
    return max(
        _correlate_with_model(warped, image, mask, parameters), _correlate_with_model(image, warped, mask, parameters)
    )


def _register_images(
    moving: FeatureMap, fixed: FeatureMap, alignment: Alignment, parameters: CopyParameters
) -> tuple[Array, Array]:
    """Return `fixed` resampled onto `moving` by one quadratic map, and the boolean mask of the shared anatomy.

    The map, which covers perspective and lens distortion, starts from `alignment` and is refined by Gauss-Newton.
    """
    size = get_size(moving.image)
    is_aligned = alignment.is_aligned
    cell_basis = _build_quadratic_basis(compute_cell_centres(is_aligned.shape)[is_aligned], size)
    coefficients = np.linalg.lstsq(cell_basis, alignment.flow[is_aligned], rcond=None)[0].astype(np.float32)
    basis = _build_quadratic_basis(np.indices(size[::-1])[::-1].transpose(1, 2, 0), size)
    source = fixed.image.astype(np.float32)

    def warp_source() -> Array:
        return cv2.remap(source, basis @ coefficients, None, cv2.INTER_CUBIC)

    is_inside = (moving.image > 0) & (warp_source() > 0.5)
    kernel = np.ones((2 * parameters.border_px + 1,) * 2, np.uint8)
    mask = cv2.erode(is_inside.astype(np.uint8), kernel, borderValue=(0,)) > 0
    mask &= cv2.resize(is_aligned.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST) > 0
    masked_basis = basis[mask]
    target = _extract_texture(moving.image.astype(np.float32), parameters)
    for _ in range(parameters.registration_steps):
        warped = _extract_texture(warp_source(), parameters)
        gradient_y, gradient_x = np.gradient((warped + target) / 2)
        jacobian = np.hstack([gradient_x[mask, None] * masked_basis, gradient_y[mask, None] * masked_basis])
        residual = target - warped
        # Glare and a photograph's surroundings are outliers, and get little weight.
        weighted = jacobian.T / (MIN_ENERGY + _blur_image(residual * residual, parameters.window_sigma_px)[mask]) ** 2
        step = np.linalg.lstsq(weighted @ jacobian, weighted @ residual[mask], rcond=None)[0]
        coefficients += (alignment.affine[:2, :2] @ step.reshape(2, -1)).T
    return warp_source(), mask


def _correlate_with_model(original: Array, copy: Array, mask: Array, parameters: CopyParameters) -> float:
    """Fit a tone curve and then a blur from `original` to `copy`, and return the median local correlation."""
    target = _filter_band(copy, parameters)
    energy = _blur_image(target * target, parameters.window_sigma_px)
    knots = np.quantile(original[mask], parameters.tone_quantiles).astype(np.float32)
    ramps = [original, *(np.maximum(original - knot, 0) for knot in knots)]
    toned, weights = _fit_mixture(
        [_filter_band(ramp, parameters) for ramp in ramps], target, mask, 1 / (energy + MIN_ENERGY), parameters
    )
    blurs = [toned, *(_blur_image(toned, sigma) for sigma in parameters.blur_sigmas_px)]
    model, _ = _fit_mixture(blurs, target, mask, weights, parameters)
    model_energy = _blur_image(model * model, parameters.window_sigma_px)
    correlations = _blur_image(model * target, parameters.window_sigma_px) / np.sqrt(model_energy * energy + 1e-4)
    return float(np.median(correlations[mask]))


def _fit_mixture(
    components: Sequence[Array], target: Array, mask: Array, weights: Array, parameters: CopyParameters
) -> tuple[Array, Array]:
    """Return the linear combination of `components` that fits `target` within `mask`, and `weights` for the next fit.

    The returned weights are lower where the combination fits badly, so that outliers lose their influence.
    """
    stack = np.dstack(components)
    design = stack[mask]
    for _ in range(2):
        weighted = design.T * weights[mask]
        mixture = stack @ np.linalg.lstsq(weighted @ design, weighted @ target[mask], rcond=1e-6)[0]
        weights = 1 / (_blur_image((target - mixture) ** 2, parameters.window_sigma_px) + MIN_ENERGY)
    return mixture, weights


def _build_quadratic_basis(points: Array, size: Size) -> Array:
    """Return the monomials up to degree two, shape (..., 6), of `points` in an image of `size`."""
    x, y = np.moveaxis(points / size - 0.5, -1, 0)
    return np.stack([np.ones_like(x), x, y, x * y, x * x, y * y], -1).astype(np.float32)


def _blur_image(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def _filter_band(image: Array, parameters: CopyParameters) -> Array:
    return _blur_image(image, parameters.band_sigmas_px[0]) - _blur_image(image, parameters.band_sigmas_px[1])


def _extract_texture(image: Array, parameters: CopyParameters) -> Array:
    """Return the band-passed image, normalised to unit local contrast."""
    band = _filter_band(image, parameters)
    return band / np.sqrt(_blur_image(band * band, parameters.window_sigma_px) + 0.05)
