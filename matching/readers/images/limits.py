"""Resource limits for one file. Sizes are checked against the file's header, before it is decoded."""

from matching.readers.images.parsed_file import FileTooLargeError

MAX_FILE_BYTES = 1 << 30  # one file, or one member of an archive
MAX_IMAGE_PIXELS = 120_000_000  # one page or frame; the largest phone cameras produce 108 million
MAX_FILE_PIXELS = 600_000_000  # all pages or frames of one file
MAX_SCAN_BYTES = 8 << 30  # the slices of one directory, or one uncompressed volume; they are streamed
MAX_SCAN_SLICES = 20_000
MIN_SCAN_SLICES = 8  # fewer are pictures, not a volume
MAX_FRAMES = 2_000  # of a cine run, or pages of a TIFF
MAX_PAGES = 200  # of a PDF
MAX_ARCHIVE_BYTES = 32 << 30  # uncompressed, including nested archives
MAX_ARCHIVE_FILES = 100_000
MAX_ARCHIVE_DEPTH = 4  # such as a document in a zip in an e-mail in a person's zip
MAX_MESSAGE_BYTES = 200 << 20  # one e-mail, which is parsed in memory
DECODE_TIMEOUT_SECONDS = 120.0
MAX_DECODER_MEMORY_BYTES = 4 << 30


def check_limit(amount: float, limit: int, unit: str) -> None:
    """Raise FileTooLargeError if `amount` exceeds `limit`. `unit` follows the amount in the message."""
    if amount > limit:
        raise FileTooLargeError(f"It holds {amount:,.0f} {unit}; the limit is {limit:,}.")


def check_pixel_count(width: int, height: int, *, frames: int = 1, previous_total: int = 0) -> int:
    """Check `frames` images of this size against the limits, and return their pixel count plus `previous_total`."""
    check_limit(width * height, MAX_IMAGE_PIXELS, "pixels in one image")
    check_limit(frames, MAX_FRAMES, "frames")
    total = previous_total + width * height * frames
    check_limit(total, MAX_FILE_PIXELS, "pixels")
    return total
