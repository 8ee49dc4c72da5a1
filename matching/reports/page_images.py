"""Rasterisation of the PDFs that this package makes, for display in a browser."""

from threading import Lock

import pypdfium2
from PIL.Image import Image as PilImage

_SCALE = 1.6  # pixels per point: 115 dpi
_pdfium_lock = Lock()  # PDFium is not thread-safe, even across documents


def render_pages(pdf: bytes) -> list[PilImage]:
    """Return an RGB image of each page of `pdf`, which must be trusted: it is parsed in this process."""
    with _pdfium_lock, pypdfium2.PdfDocument(pdf) as document:
        images = []
        for page in document:
            bitmap = page.render(scale=_SCALE)
            images.append(bitmap.to_pil().convert("RGB"))
            bitmap.close()  # its finalizer would otherwise call PDFium outside the lock
        return images
