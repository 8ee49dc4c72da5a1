"""Stores decoded radiograph pixels, so that untrusted files are parsed only at intake."""

import io
import zlib

import numpy as np

from matching.engine.types.geometry import Array, Frames
from matching.engine.types.orientation import Orientation
from matching.models import Analysis, Radiograph
from matching.readers.images.parsed_file import Film, UnreadableFileError
from matching.readers.images.tones import LUMA_WEIGHTS, convert_to_uint16
from matching.services.storage import blob_store, staging, voxel_data


def store_frames(frames: Array) -> dict[str, str | int]:
    """Store `frames`, of shape (frame_count, height, width), and return the corresponding Radiograph field values.

    Unsigned integers are stored unchanged, and floats are converted to uint16.
    """
    buffer = io.BytesIO()
    integer_frames = frames if frames.dtype.kind == "u" else convert_to_uint16(frames)
    np.save(buffer, _encode_differences(integer_frames), allow_pickle=False)
    frame_count, height, width = frames.shape
    # 8-bit differences have runs but few other repeats, so the run-length strategy is both smaller and faster.
    strategy = zlib.Z_RLE if integer_frames.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY
    compressor = zlib.compressobj(level=1, strategy=strategy)
    digest = blob_store.PIXELS.put(compressor.compress(buffer.getbuffer()) + compressor.flush())
    return {"pixels": digest, "width": width, "height": height, "frame_count": frame_count}


def load_frames(source: Radiograph | Analysis, frame_slice: slice = slice(None)) -> Frames:
    """Return the frames in `frame_slice`, in the orientation of `source`, as floats from 0 to 1.

    The shape is (frame_count, height, width). A photograph gives one frame, its luma.
    """
    radiograph = source.radiograph if isinstance(source, Analysis) else source
    pixels = _load_pixels(radiograph)
    if radiograph.is_photograph:
        luma = np.tensordot(LUMA_WEIGHTS, pixels / 255, axes=1).astype(np.float32)
        return source.orientation.apply(luma[None].clip(0, 1))
    return source.orientation.apply(Film(pixels).get_frames(frame_slice))


def load_photograph(photograph: Radiograph, orientation: Orientation | None = None) -> Array:
    """Return `photograph` as (height, width, 3) uint8 RGB, in `orientation` or else in its current one."""
    planes = (orientation or photograph.orientation).apply(np.divide(_load_pixels(photograph), 255, dtype=np.float32))
    return np.rint(np.moveaxis(planes, 0, -1) * 255).astype(np.uint8)


def _load_pixels(radiograph: Radiograph) -> Array:
    """Return the stored frames, or a photograph's RGB planes. A corrupt file is first repaired from the original."""
    try:
        content = blob_store.PIXELS.read(radiograph.pixels)
    except blob_store.CorruptBlobError:
        repair_pixels(radiograph)
        content = blob_store.PIXELS.read(radiograph.pixels)
    pixels: Array = np.load(io.BytesIO(zlib.decompress(content)), allow_pickle=False)
    if pixels.dtype.kind == "u":  # earlier versions stored the values themselves
        return pixels
    differences = pixels.view(f"u{pixels.itemsize}")
    return differences.cumsum(-1, dtype=differences.dtype)


def _encode_differences(frames: Array) -> Array:
    """Return each pixel less its left neighbour, with wraparound. The signed type tells differences from values."""
    differences = frames.astype(f"u{frames.itemsize}", order="C")
    differences[..., 1:] -= frames[..., :-1]
    return differences.view(f"i{frames.itemsize}")


def repair_pixels(radiograph: Radiograph) -> None:
    """Replace the missing or corrupt pixel file of `radiograph` with the result of `decode_original`."""
    frames = decode_original(radiograph)
    with staging.stage_writes(radiograph.owner.uuid):
        # The digest may change, because another decoder or zlib version can produce different bytes.
        radiograph.pixels = str(store_frames(frames)["pixels"])
        Radiograph.objects.filter(pk=radiograph.pk).update(pixels=radiograph.pixels)


def decode_original(radiograph: Radiograph) -> Array:
    """Decode the pixels of `radiograph` from its exhibit. Raise CorruptBlobError unless they have the stored shape."""
    if radiograph.projection:
        return convert_to_uint16(voxel_data.project_again(radiograph))
    try:
        pixels = _decode_pixels(radiograph, blob_store.ORIGINALS.read(radiograph.exhibit.sha256))
    except (UnreadableFileError, IndexError):
        pixels = None
    plane_count = len(LUMA_WEIGHTS) if radiograph.is_photograph else radiograph.frame_count
    if pixels is None or pixels.shape != (plane_count, radiograph.height, radiograph.width):
        raise blob_store.CorruptBlobError(
            f"The stored file {blob_store.PIXELS.get_path(radiograph.pixels)} is missing or altered."
        )
    return pixels


def _decode_pixels(radiograph: Radiograph, original_content: bytes) -> Array | None:
    # The image decoders are slow to import, and only a repair needs them.
    from matching.readers.images.photographs import read_photograph
    from matching.readers.images.sheets import crop_film
    from matching.readers.images.traversal import read_pages

    if radiograph.is_photograph:
        return read_photograph(original_content)
    if not radiograph.crop:
        return None
    corners = radiograph.crop["corners"] and tuple((x, y) for x, y in radiograph.crop["corners"])
    pages = read_pages(original_content)
    page = pages[radiograph.crop["page"]]
    if len(page) < radiograph.frame_count:  # each frame of a TIFF stack is a page
        page = np.concatenate(pages)
    return crop_film(page, corners)
