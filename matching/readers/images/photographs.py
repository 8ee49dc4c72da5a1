"""Decoding of a file as a photograph."""

import numpy as np
from PIL import Image

from matching.engine.types.geometry import Array
from matching.readers.images import isolation
from matching.readers.images.colour_planes import create_colour_planes
from matching.readers.images.formats import FileFormat, detect_format
from matching.readers.images.parsed_file import Film

_PHOTOGRAPH_FORMATS = {FileFormat.RASTER, FileFormat.DICOM}


def read_photograph(data: bytes) -> Array | None:
    """Return `data` as (3, height, width) uint8 RGB, or None unless it is one still image.

    Raise UnreadableFileError if it cannot be decoded.
    """
    if detect_format(data) not in _PHOTOGRAPH_FORMATS:
        return None
    decoded_file = isolation.decode_in_subprocess(data)
    if decoded_file.colour_planes is not None:
        return decoded_file.colour_planes
    if [len(page) for page in decoded_file.pages] != [1]:
        return None
    luma = Film(decoded_file.pages[0]).middle_frame
    return create_colour_planes(Image.fromarray(np.rint(luma * 255).astype(np.uint8)))
