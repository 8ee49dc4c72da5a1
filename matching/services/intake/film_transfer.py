"""Transfer of examiner-entered values to the radiograph that replaces a film after a crop or a merge."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.utils import timezone

from matching.engine.extraction.dental.outline_cropping import crop_dentition
from matching.models import Correction, EventAction, Radiograph
from matching.models.lightbox import Marking
from matching.services.core import optimistic_locking
from matching.services.intake import crops

INHERITED_FIELDS = ("taken_on", "spacing_mm", "modality", "caption")


@dataclass
class FilmTransfer:
    """The values that `target` inherits, and a message for each value that it cannot inherit."""

    target: Radiograph
    changes: dict[str, Any] = field(default_factory=dict)
    correction: Correction | None = None  # unsaved
    losses: list[str] = field(default_factory=list)


def plan_film_transfer(target: Radiograph, sources: Sequence[Radiograph]) -> FilmTransfer:
    """Return the values that `target` inherits. Existing values of `target` take priority, then `sources` in order."""
    transfer = FilmTransfer(target)
    films = [target, *sources] if target.pk else list(sources)
    if films:
        _inherit_fields(transfer, films)
        _inherit_orientation(transfer, films)
        _inherit_correction(transfer, films)
    transfer.changes = {name: value for name, value in transfer.changes.items() if value != getattr(target, name)}
    return transfer


def retire_replaced_film(radiograph: Radiograph, *, by: User) -> None:
    optimistic_locking.save_changes(
        radiograph, by=by, version=radiograph.version, action=EventAction.RETIRED, retired_at=timezone.now()
    )


def describe_unplaced(markings: Sequence[Marking]) -> list[str]:
    """Return a message for each kind of marking in `markings`, none of which fits a remaining film."""
    counts = Counter(str(marking._meta.verbose_name_plural) for marking in markings)
    return [f"{kind.capitalize()} that fit none of the remaining films: {count}." for kind, count in counts.items()]


def _inherit_fields(transfer: FilmTransfer, films: Sequence[Radiograph]) -> None:
    for name in INHERITED_FIELDS:
        film_values = [(film, getattr(film, name)) for film in films if getattr(film, name)]
        if not film_values:
            continue
        _, selected_value = film_values[0]
        transfer.changes[name] = selected_value
        label = str(getattr(Radiograph._meta.get_field(name), "verbose_name", name))
        for film, value in film_values:
            if value != selected_value:
                transfer.losses.append(f"{film}: {label} {value} is replaced by {selected_value}.")


def _inherit_orientation(transfer: FilmTransfer, films: Sequence[Radiograph]) -> None:
    oriented_films = [film for film in films if film.side_confirmed or film.turns or film.mirrored or film.negative]
    if not oriented_films:
        return
    orientation = oriented_films[0].orientation
    transfer.changes |= {"turns": orientation.turns, "mirrored": orientation.mirrored, "negative": orientation.negative}
    for film in oriented_films:
        if film.orientation != orientation:
            transfer.losses.append(f"{film}: the orientation “{film.orientation}” is replaced by “{orientation}”.")
    transfer.changes["side_confirmed"] = any(
        film.side_confirmed and film.orientation == orientation for film in oriented_films
    )


def _inherit_correction(transfer: FilmTransfer, films: Sequence[Radiograph]) -> None:
    corrected_films = [film for film in films if hasattr(film, "correction")]
    if not corrected_films:
        return
    source, *discarded_films = corrected_films
    transfer.losses += [f"{film}: the corrected outlines are replaced by another's." for film in discarded_films]
    if source is not transfer.target:
        transfer.correction = _crop_correction(source, transfer.target)


def _crop_correction(source: Radiograph, target: Radiograph) -> Correction | None:
    """Return the correction of `source` on `target`, or None if all of its teeth lie outside `target`."""
    correction = source.correction
    orientation = correction.orientation
    target_size = (target.width, target.height)
    to_unrotated = np.linalg.inv(orientation.compute_transform((source.width, source.height)))
    homography = orientation.compute_transform(target_size) @ crops.compute_homography(source, target) @ to_unrotated
    dentition = crop_dentition(correction.dentition, homography, orientation.get_output_size(target_size))
    if correction.dentition.teeth and not dentition.teeth:
        return None
    cropped = Correction(radiograph=target, author_id=correction.author_id, outlines=dentition.to_json())
    cropped.orientation = orientation
    return cropped
