"""Manual splitting of a scanned page into films."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from matching.engine.types.geometry import Array, Size, get_size
from matching.models import EventAction, Exhibit, Radiograph
from matching.models.intake import ExhibitKind
from matching.readers.images.file_reader import MIN_IMAGE_SIDE_PX
from matching.readers.images.parsed_file import Corners, Film, UnreadableFileError
from matching.readers.images.sheets import create_rectangle, crop_film, round_corners
from matching.readers.images.traversal import read_pages
from matching.services.core import optimistic_locking
from matching.services.core.errors import ConfirmationRequiredError, ServiceError
from matching.services.intake.extraction import format_part_name, store_film
from matching.services.intake.film_transfer import INHERITED_FIELDS, retire_replaced_film
from matching.services.intake.recropping import RecropPlan, plan_recrop
from matching.services.storage import blob_store, renditions, staging

SPLITTABLE_KINDS = {ExhibitKind.IMAGE, ExhibitKind.PHOTOGRAPH}
MAX_FILMS_PER_PAGE = 40


@dataclass(frozen=True)
class Sheet:
    """One page of an exhibit, decoded from the original file."""

    exhibit: Exhibit
    page: int  # 0-based
    page_count: int
    pixels: Array

    @property
    def size(self) -> Size:
        return get_size(self.pixels)

    def render_jpeg(self) -> bytes:
        """Return the page as a JPEG for display."""
        return renditions.render_page(self.pixels)

    def get_films(self) -> dict[Corners, Radiograph]:
        """Return the active radiographs of this page, keyed by their corners in page pixels."""
        page_corners = create_rectangle(0, 0, *self.size)
        return {
            round_corners(radiograph.crop["corners"] or page_corners): radiograph
            for radiograph in self.exhibit.radiographs.filter(retired_at=None)
            if radiograph.crop and radiograph.crop["page"] == self.page
        }


def open_sheet(exhibit: Exhibit, page: int) -> Sheet:
    """Decode the page of `exhibit` at the 0-based index `page`."""
    if exhibit.kind not in SPLITTABLE_KINDS or exhibit.retired_at:
        raise ServiceError("Films can be marked only on an image or scan that is in use.")
    try:
        pages = read_pages(blob_store.ORIGINALS.read(exhibit.sha256))
    except UnreadableFileError as error:
        raise ServiceError(f"{exhibit} could not be read. {error}") from None
    if not 0 <= page < len(pages):
        raise ServiceError(f"{exhibit} has no page {page + 1}.")
    return Sheet(exhibit, page, len(pages), pages[page])


def split_sheet(
    sheet: Sheet, films: list[Corners], *, by: User, version: int, accepted_losses: Collection[str] = ()
) -> None:
    """Replace the crops of `sheet` with `films`. A changed crop is retired, and its replacement inherits its data.

    Raises ConfirmationRequiredError if data that is not in `accepted_losses` cannot be inherited.
    """
    films = list(dict.fromkeys(films))
    _validate_corners(films, sheet.size)
    exhibit = sheet.exhibit
    previous_films = sheet.get_films()
    page_number = sheet.page + 1 if sheet.page_count > 1 else None
    part_names = {
        corners: format_part_name(page_number, number if len(films) > 1 else None)
        for number, corners in enumerate(films, 1)
    }
    new_corners = [corners for corners in films if corners not in previous_films]
    new_crops = [Film(crop_film(sheet.pixels, corners), sheet.page, corners) for corners in new_corners]
    _plan_split(sheet, films, new_crops, accepted_losses)  # raises before any pixels are stored
    with staging.stage_writes(exhibit.owner.uuid):
        new_fields = [store_film(film, part_names[corners]) for film, corners in zip(new_crops, new_corners)]
        with transaction.atomic():
            becomes_searchable = films and exhibit.kind != ExhibitKind.IMAGE
            changes = {"kind": ExhibitKind.IMAGE, "note": ""} if becomes_searchable else {}
            optimistic_locking.save_changes(exhibit, by=by, version=version, action=EventAction.FILMS_MARKED, **changes)
            plan = _plan_split(sheet, films, new_crops, accepted_losses)
            for corners, radiograph in previous_films.items():
                if corners in part_names:
                    Radiograph.objects.filter(pk=radiograph.pk).update(part=part_names[corners])
                else:
                    retire_replaced_film(radiograph, by=by)
            for film_transfer, fields in zip(plan.films, new_fields):
                film_transfer.changes |= fields
            plan.save(by=by)


def _plan_split(
    sheet: Sheet, films: list[Corners], new_crops: list[Film], accepted_losses: Collection[str]
) -> RecropPlan:
    """Plan the change to `films`, of which `new_crops` have no radiograph yet, and require its losses accepted."""
    exhibit = sheet.exhibit
    current_films = sheet.get_films()
    added = []
    for film in new_crops:
        width, height = film.size
        crop = {"page": film.page, "corners": film.corners}
        added.append(Radiograph(exhibit=exhibit, crop=crop, width=width, height=height))
    retired = exhibit.radiographs.exclude(retired_at=None).filter(crop__page=sheet.page)
    plan = plan_recrop(
        added=added,
        unchanged=[radiograph for corners, radiograph in current_films.items() if corners in films],
        removed=[radiograph for corners, radiograph in current_films.items() if corners not in films],
        retired_earlier=list(retired),
        defaults=_get_common_fields(exhibit),
    )
    if set(plan.losses) - set(accepted_losses):
        raise ConfirmationRequiredError(plan.losses)
    return plan


def _get_common_fields(exhibit: Exhibit) -> dict[str, Any]:
    """Return the inherited fields on which all active films of `exhibit` agree."""
    rows = list(exhibit.radiographs.filter(retired_at=None).values(*INHERITED_FIELDS))
    return {name: rows[0][name] for name in INHERITED_FIELDS if len({row[name] for row in rows}) == 1}


def _validate_corners(films: list[Corners], page_size: Size) -> None:
    """Raise ServiceError unless each film is a clockwise, convex quadrilateral of sufficient size inside the page."""
    if len(films) > MAX_FILMS_PER_PAGE:
        raise ServiceError(f"A page can hold at most {MAX_FILMS_PER_PAGE} films, but {len(films)} are marked.")
    for number, corners in enumerate(films, 1):
        points = np.array(corners)
        if points.shape != (4, 2) or not np.all((points >= 0) & (points <= page_size)):
            raise ServiceError(f"Film {number} must have four corners, all on the page.")
        edges = np.roll(points, -1, axis=0) - points
        next_edges = np.roll(edges, -1, axis=0)
        # A non-positive cross product means that the crop would be mirrored or self-intersecting.
        if np.any(edges[:, 0] * next_edges[:, 1] <= edges[:, 1] * next_edges[:, 0]):
            raise ServiceError(f"The corners of film {number} cross over. Drag them back into a box.")
        if np.linalg.norm(edges, axis=1).min() < MIN_IMAGE_SIDE_PX:
            raise ServiceError(f"Film {number} is too small: each side needs at least {MIN_IMAGE_SIDE_PX} pixels.")
