"""Rendering of PDF pages at the native resolution of their embedded images. Scales are in pixels per point."""

import math

import pypdfium2

from matching.engine.types.geometry import Array
from matching.readers.images import limits
from matching.readers.images.parsed_file import DecodedFile, FileKind, FileMetadata, UnreadableFileError

_IMAGE_FILTER = [pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]
_MIN_SCALE = 1.0
_MAX_SIDE_PX = 50_000
_READING_SIDE_PX = 2000  # A4 at 170 dpi
_MAX_PAGE_PIXELS = 40_000_000  # A4 at 640 dpi
_IMAGE_INSET_PX = 0.1  # keeps an image's edges from touching the adjacent pixels


def decode_file(data: bytes) -> DecodedFile:
    """Render every page in greyscale. A PDF without images is a DOCUMENT, and is not rendered."""
    with _open_document(data) as document:
        limits.check_limit(len(document), limits.MAX_PAGES, "pages")
        _flatten_annotations(document)
        native_scales = [_compute_native_scale(page) for page in document]
        if not any(native_scales):
            return DecodedFile(FileKind.DOCUMENT)
        # A high-resolution logo on every page must not take a long document over MAX_FILE_PIXELS.
        max_page_pixels = min(_MAX_PAGE_PIXELS, 0.9 * limits.MAX_FILE_PIXELS / len(document))
        pages = []
        for page, native_scale in zip(document, native_scales, strict=True):
            max_scale = math.sqrt(max_page_pixels / math.prod(page.get_size()))
            pages.append(_render_page(page, min(max(native_scale, _MIN_SCALE), max_scale)))
    return DecodedFile(FileKind.IMAGE, tuple(pages), FileMetadata(has_background=True))


def decode_page(data: bytes, page_index: int) -> DecodedFile:
    """Render one page in greyscale for reading, whether or not it has images."""
    with _open_document(data) as document:
        document.init_forms()  # or the values that were typed into a form are not drawn
        if not 0 <= page_index < len(document):
            raise UnreadableFileError(f"It has no page {page_index + 1}.")
        page = document[page_index]
        pixels = _render_page(page, _READING_SIDE_PX / max(page.get_size()))
        return DecodedFile(FileKind.DOCUMENT, (pixels,), FileMetadata(page_count=len(document)))


def _open_document(data: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_encrypted = "password" in str(error).lower()
        message = "The PDF needs a password." if is_encrypted else "The PDF is damaged or cut short."
        raise UnreadableFileError(message) from None


def _render_page(page: pypdfium2.PdfPage, scale: float) -> Array:
    """Return `page` as a (1, height, width) uint8 array."""
    scale *= 1 - 1e-6  # PDFium rounds sizes up
    limits.check_limit(math.ceil(max(page.get_size()) * scale), _MAX_SIDE_PX, "pixels along one page")
    _snap_images_to_pixel_grid(page, scale)
    return page.render(scale=scale, grayscale=True).to_numpy().copy()[None]


def _snap_images_to_pixel_grid(page: pypdfium2.PdfPage, scale: float) -> None:
    """Move each axis-aligned image onto whole pixels.

    PDFium stretches an image over every pixel that it touches, which blurs one that is not on the pixel grid.
    """
    left, bottom, right, top = page.get_bbox()
    scale_x, scale_y = (math.ceil(side * scale) / side for side in (right - left, top - bottom))
    for image in page.get_objects(filter=_IMAGE_FILTER, max_depth=1):
        width, skew, shear, height, x, y = image.get_matrix().get()
        if width > 0 and height > 0 and not skew and not shear:
            x = left + (round((x - left) * scale_x) + _IMAGE_INSET_PX) / scale_x
            y = bottom + (round((y - bottom) * scale_y) + _IMAGE_INSET_PX) / scale_y
            width = (round(width * scale) - 2 * _IMAGE_INSET_PX) / scale_x
            height = (round(height * scale) - 2 * _IMAGE_INSET_PX) / scale_y
            image.set_matrix(pypdfium2.PdfMatrix(width, 0, 0, height, x, y))


def _compute_native_scale(page: pypdfium2.PdfPage) -> float:
    """Return the scale of the image with the most pixels on `page`, or 0 if it has no images."""
    max_pixel_count = 0
    scale = 0.0
    for image in page.get_objects(filter=_IMAGE_FILTER):
        width, height = image.get_px_size()
        pixel_count = limits.check_pixel_count(width, height)
        area = _compute_image_area(image)
        if area and pixel_count > max_pixel_count:
            max_pixel_count = pixel_count
            scale = math.sqrt(pixel_count / area)
    return scale


def _flatten_annotations(document: pypdfium2.PdfDocument) -> None:
    """Merge each page's annotations, such as a picture pasted as a stamp, into its content."""
    for page in document:
        if pypdfium2.raw.FPDFPage_GetAnnotCount(page):
            pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY)
        page.close()  # the merged content appears when the page is loaded again


def _compute_image_area(image: pypdfium2.PdfObject) -> float:
    """Return the area of `image` in square points, including the scaling of the form objects that contain it."""
    area = 1.0
    page_object = image
    while page_object is not None:
        a, b, c, d, _, _ = page_object.get_matrix().get()
        area *= abs(a * d - b * c)
        page_object = page_object.container
    return area
