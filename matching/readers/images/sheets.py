"""Detection and cropping of the films on a scanned, exported or photographed sheet.

A film is a textured region with straight edges on a uniform black or white background. Anatomy has no straight edges,
so a single radiograph is not split, however much of it is black.
"""

import math
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from matching.engine.types.geometry import Array, get_size
from matching.readers.images.film_regions import GreyRange, Region, find_film_regions
from matching.readers.images.film_seams import split_at_seams
from matching.readers.images.parsed_file import Corners

_MAX_WORKING_SIDE_PX = 1400  # preserves a gap of a few pixels between films on a 300 dpi page
_MAX_PHOTOGRAPH_SIDE_PX = 700
_MIN_WORKING_SIDE_PX = 16
# A single region is cropped only if it covers less than this fraction of the page, so that a radiograph keeps its
# border or collimator shadow.
_MAX_SINGLE_FRACTION_ON_BLACK = 0.35
_MAX_SINGLE_FRACTION_ON_WHITE = 0.65
_MAX_SINGLE_FRACTION_WITH_BACKGROUND = 0.95
# Background estimation, in 8-bit grey levels unless a fraction.
_MIN_WHITE_LEVEL = 150
_MAX_BLACK_LEVEL = 90
_MAX_UNIFORM_LINE_RANGE = 8
_MAX_BACKGROUND_TOLERANCE = 70
_MIN_MARGIN_FRACTION = 0.6


def find_films(page: Array, *, has_background: bool = False) -> list[Corners]:
    """Return the corners of each film on the (height, width) `page` in reading order, or [] to use the whole page."""
    outer_regions = _detect_films(page, has_background) or (_detect_photographed_films(page) if has_background else [])
    # A region may itself be a sheet: a black mount on a white page, or a light box on a dark desk.
    regions = _subdivide_regions(page, outer_regions, lambda crop: _detect_films(crop, has_background=False))
    if regions:
        return _subdivide_regions(page, regions, _detect_touching_films)
    touching_films = _detect_touching_films(page)
    # The narrow border that a single radiograph keeps is removed from a block of films.
    block = _detect_films(page, has_background=True) if touching_films else []
    return max(_subdivide_regions(page, block, _detect_touching_films), touching_films, key=len)


def crop_film(page: Array, corners: Corners | None) -> Array:
    """Return the part of the (frames, height, width) `page` within `corners`, corrected for perspective."""
    if corners is None:
        return page
    points = np.array(corners, np.float32)
    left, top = points[0].astype(int)
    right, bottom = points[2].astype(int)
    if corners == create_rectangle(left, top, right, bottom):
        return page[:, top:bottom, left:right].copy()
    top_length, right_length, bottom_length, left_length = np.linalg.norm(points - np.roll(points, -1, axis=0), axis=1)
    width = round((top_length + bottom_length) / 2)
    height = round((right_length + left_length) / 2)
    target_points = np.array(create_rectangle(0, 0, width, height), np.float32)
    homography = cv2.getPerspectiveTransform(points - 0.5, target_points - 0.5)
    options = {"flags": cv2.INTER_CUBIC, "borderMode": cv2.BORDER_REPLICATE}
    return np.stack([cv2.warpPerspective(frame, homography, (width, height), **options) for frame in page])


def create_rectangle(left: float, top: float, right: float, bottom: float) -> Corners:
    return tuple((float(x), float(y)) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom)))


def round_corners(points: Iterable[Iterable[float]]) -> Corners:
    """Return (x, y) `points` as Corners, rounded to 0.1 px."""
    return tuple((round(float(x), 1), round(float(y), 1)) for x, y in points)


def _subdivide_regions(page: Array, regions: list[Corners], detect: Callable[[Array], list[Corners]]) -> list[Corners]:
    """Replace each of `regions` with the regions that `detect` finds in its crop, if there are any."""
    films = []
    for outer_corners in regions:
        crop = crop_film(page[None], outer_corners)[0]
        crop_corners = create_rectangle(0, 0, *get_size(crop))
        crop_to_page = cv2.getPerspectiveTransform(
            np.array(crop_corners, np.float32), np.array(outer_corners, np.float32)
        )
        inner_films = [
            round_corners(cv2.perspectiveTransform(np.array([corners]), crop_to_page)[0]) for corners in detect(crop)
        ]
        films += inner_films or [outer_corners]
    return films


def _detect_touching_films(page: Array) -> list[Corners]:
    boxes = split_at_seams(_convert_to_uint8(page))
    return _sort_in_reading_order([create_rectangle(*box) for box in boxes]) if len(boxes) > 1 else []


def _detect_photographed_films(page: Array) -> list[Corners]:
    """Return the films on a background of any level that varies smoothly, as under coloured or uneven light."""
    stride = math.ceil(max(page.shape) / _MAX_PHOTOGRAPH_SIDE_PX)
    if min(page.shape) < _MIN_WORKING_SIDE_PX * stride:
        return []
    image = cv2.resize(_convert_to_uint8(page), None, fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_AREA)
    deviation = _subtract_background(image)
    noise_level = np.percentile(_get_margin(deviation), 80)
    background = GreyRange(0, 3 + round(2.5 * noise_level))
    regions = find_film_regions(deviation, background)
    films = [round_corners(np.clip((region.corners + 0.5) * stride, 0, get_size(page))) for region in regions]
    return _sort_in_reading_order(films)


def _subtract_background(image: Array) -> Array:
    """Return the absolute difference of the uint8 `image` from a quadratic surface fitted to its margin."""
    height, width = image.shape
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    coefficients = np.linalg.lstsq(_get_margin(terms), _get_margin(image), rcond=None)[0]
    return np.asarray(np.abs(image - terms @ coefficients).clip(0, 255), np.uint8)


def _get_margin(image: Array) -> Array:
    """Return the pixels of a band along the edges of `image`, flattened along the first two axes."""
    band_px = max(2, min(image.shape[:2]) // 30)
    is_margin = np.ones(image.shape[:2], bool)
    is_margin[band_px:-band_px, band_px:-band_px] = False
    return np.asarray(image[is_margin])


def _detect_films(page: Array, has_background: bool) -> list[Corners]:
    """Return the films on the first candidate background that has any, without searching inside them."""
    stride = math.ceil(max(page.shape) / _MAX_WORKING_SIDE_PX)
    if min(page.shape) < _MIN_WORKING_SIDE_PX * stride:
        return []
    working_image = _convert_to_uint8(page[::stride, ::stride])
    for background in _iter_candidate_backgrounds(working_image):
        regions = find_film_regions(working_image, background)
        max_single_area = _get_max_single_fraction(background, has_background) * working_image.size
        if len(regions) > 1 or (regions and regions[0].area < max_single_area):
            return _sort_in_reading_order([_map_to_page(region, page, stride, background) for region in regions])
    return []


def _get_max_single_fraction(background: GreyRange, has_background: bool) -> float:
    if has_background:
        return _MAX_SINGLE_FRACTION_WITH_BACKGROUND
    return _MAX_SINGLE_FRACTION_ON_WHITE if background.low else _MAX_SINGLE_FRACTION_ON_BLACK


def _convert_to_uint8(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels if pixels.dtype == np.uint8 else pixels >> 8, np.uint8)


def _iter_candidate_backgrounds(image: Array) -> Iterator[GreyRange]:
    """Yield distinct candidate backgrounds, estimated first from the margin, then from uniform rows and columns."""
    margin_levels = np.concatenate([image[[1, -2]].ravel(), image[:, [1, -2]].ravel()])
    line_levels = np.concatenate(
        [lines[np.ptp(lines, axis=1) <= _MAX_UNIFORM_LINE_RANGE][:, 0] for lines in (image[:, ::8], image[::8].T)]
    )
    yielded_backgrounds = set()
    for levels, min_count in ((margin_levels, len(margin_levels) * _MIN_MARGIN_FRACTION), (line_levels, 1)):
        for is_white in (True, False):
            samples = levels[levels > _MIN_WHITE_LEVEL] if is_white else levels[levels < _MAX_BLACK_LEVEL]
            if len(samples) <= min_count:
                continue
            median = float(np.median(samples))
            deviation = float(np.percentile(np.abs(samples - median), 80))  # from noise and uneven lighting
            tolerance = 2 + round(2.5 * deviation)
            level = round(median)
            background = GreyRange(level - tolerance, 255) if is_white else GreyRange(0, level + tolerance)
            if tolerance < _MAX_BACKGROUND_TOLERANCE and background not in yielded_backgrounds:
                yielded_backgrounds.add(background)
                yield background


def _map_to_page(region: Region, page: Array, stride: int, background: GreyRange) -> Corners:
    """Return the corners of `region`, which was detected on `page[::stride, ::stride]`, in page coordinates."""
    if not region.is_axis_aligned:
        return round_corners(np.clip(region.corners * stride + 0.5, 0, get_size(page)))
    # Refine each edge at full resolution, so that an exported film is cropped exactly.
    left, top = np.maximum(region.corners[0].astype(int) * stride - stride + 1, 0)
    right, bottom = (region.corners[2].astype(int) + 1) * stride
    window = _convert_to_uint8(page[top:bottom, left:right])
    foreground = (window < background.low) | (window > background.high)
    start_x, stop_x = _find_extent(foreground.mean(axis=0), stride)
    start_y, stop_y = _find_extent(foreground.mean(axis=1), stride)
    return create_rectangle(left + start_x, top + start_y, left + stop_x, top + stop_y)


def _find_extent(profile: Array, stride: int) -> tuple[int, int]:
    """Return (start, stop): the half-maximum indices within 2 * `stride` of each end of the foreground `profile`."""
    head = profile[: 2 * stride + 1]
    tail = profile[::-1][: 2 * stride + 1]
    start = int(np.argmax(head >= head.max() / 2))
    stop = len(profile) - int(np.argmax(tail >= tail.max() / 2))
    return start, stop


def _sort_in_reading_order(films: list[Corners]) -> list[Corners]:
    """Sort by row, then from left to right. A film joins a row if its centre is above the first film's bottom."""
    rows: list[list[Corners]] = []
    row_bottom = -math.inf
    for corners in sorted(films, key=_compute_centre_y):
        if _compute_centre_y(corners) < row_bottom:
            rows[-1].append(corners)
        else:
            rows.append([corners])
            _, row_bottom = corners[2]
    return [corners for row in rows for corners in sorted(row)]


def _compute_centre_y(corners: Corners) -> float:
    (_, top), _, (_, bottom), _ = corners
    return (top + bottom) / 2
