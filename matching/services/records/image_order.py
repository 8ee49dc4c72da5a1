"""The order in which pages and reports list the images of one owner."""

from collections.abc import Iterable
from datetime import date

from matching.engine.types.regions import FilmRegion
from matching.models import Radiograph


def sort_images(images: Iterable[Radiograph]) -> list[Radiograph]:
    """Return `images` with films in mount order and then by date, after other radiographs and before photographs."""

    def get_sort_key(image: Radiograph) -> tuple[bool, list[tuple[FilmRegion, date]]]:
        region = image.region
        return image.is_photograph, [(region, image.taken_on or date.min)] if region else []

    return sorted(images, key=get_sort_key)
