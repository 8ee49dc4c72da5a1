"""Images that a page embeds, because they are rendered for one response and have no URL."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO

from PIL.Image import Image as PilImage

JPEG_QUALITY = 88


@dataclass(frozen=True)
class EmbeddedImage:
    url: str
    width: int
    height: int


def embed_image(image: PilImage) -> EmbeddedImage:
    """Return `image` as a JPEG data URL. The caller has authorized and logged the view."""
    buffer = BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return EmbeddedImage(f"data:image/jpeg;base64,{b64encode(buffer.getvalue()).decode()}", *image.size)
