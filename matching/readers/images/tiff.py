"""Decoding of TIFF pages to greyscale. Pillow misreads deep colour, separate planes and deep grey with alpha."""

from io import BytesIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from matching.engine.types.geometry import Array
from matching.readers.images import limits
from matching.readers.images.colour_planes import extract_colour_planes
from matching.readers.images.parsed_file import DecodedFile, FileKind, UnreadableFileError
from matching.readers.images.tones import compute_luma, hide_transparent_pixels, scale_to_full_range

_MAX_SAMPLES_PER_PIXEL = 5  # CMYK with alpha
# The value of the Orientation tag gives a left-right flip, followed by counterclockwise quarter turns.
_FLIP_AND_TURNS_BY_ORIENTATION = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


def decode_file(data: bytes) -> DecodedFile:
    """Decode each page except thumbnails. All limits are checked before any page is decoded."""
    with tifffile.TiffFile(BytesIO(data)) as tiff:
        pages = []
        total_pixels = 0
        for page_index, page_or_frame in enumerate(tiff.pages):
            page = page_or_frame.aspage()
            limits.check_limit(page_index + 1, limits.MAX_FRAMES, "or more pages")
            limits.check_limit(page.samplesperpixel, _MAX_SAMPLES_PER_PIXEL, "channels")
            total_pixels = limits.check_pixel_count(page.imagewidth, page.imagelength, previous_total=total_pixels)
            if any(offset + size > len(data) for offset, size in zip(page.dataoffsets, page.databytecounts)):
                raise UnreadableFileError("The image data is cut short.")
            if page_index == 0 or not page.is_reduced:
                pages.append(page)
        if not pages:
            raise UnreadableFileError("The image's header is damaged or cut short.")
        grey_pages = tuple(_decode_page(page)[None] for page in pages)
        is_8_bit_colour = pages[0].bitspersample == 8 and pages[0].samplesperpixel >= 3
    colour_planes = None
    if len(pages) == 1 and is_8_bit_colour:
        colour_planes = extract_colour_planes(Image.open(BytesIO(data), formats=["TIFF"]))
    return DecodedFile(FileKind.IMAGE, grey_pages, colour_planes=colour_planes)


def _decode_page(page: tifffile.TiffPage) -> Array:
    """Return `page` as a (height, width) array of uint8 or uint16, in the orientation that its tag specifies."""
    samples = page.asarray(maxworkers=1)
    samples = np.moveaxis(samples, page.axes.index("S"), -1) if "S" in page.axes else samples[..., None]
    if page.bitspersample < 8 and page.photometric != PHOTOMETRIC.PALETTE:
        samples = samples.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    pixels = _convert_to_greyscale(samples, page)
    if page.extrasamples:
        pixels = hide_transparent_pixels(pixels, samples[..., -len(page.extrasamples)])
    is_flipped, turn_count = _FLIP_AND_TURNS_BY_ORIENTATION.get(page.tags.valueof("Orientation"), (False, 0))
    return np.rot90(np.fliplr(pixels) if is_flipped else pixels, turn_count)


def _convert_to_greyscale(samples: Array, page: tifffile.TiffPage) -> Array:
    """Return the brightness of the (height, width, channels) `samples`."""
    is_jpeg_colour = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    if page.photometric == PHOTOMETRIC.RGB or is_jpeg_colour:  # the JPEG codec returns RGB
        return scale_to_full_range(compute_luma(samples))
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return np.asarray(scale_to_full_range(compute_luma(page.colormap.T))[samples[..., 0].astype(np.intp)])
    if page.photometric == PHOTOMETRIC.SEPARATED:
        black_transmittance = ~samples[..., 3] / np.iinfo(samples.dtype).max
        return np.rint(compute_luma(~samples) * black_transmittance).astype(samples.dtype)
    pixels = scale_to_full_range(samples[..., 0])
    return ~pixels if page.photometric == PHOTOMETRIC.MINISWHITE else pixels
