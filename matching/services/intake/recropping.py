"""Replacement of the crops of a page that preserves examiner-entered data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from matching.models import Radiograph
from matching.services.analysis import analyzer
from matching.services.core.errors import ServiceError
from matching.services.intake import crops
from matching.services.intake.film_transfer import FilmTransfer, describe_unplaced, plan_film_transfer
from matching.services.intake.marking_transfer import MarkingTransfer, plan_marking_transfer


@dataclass(frozen=True)
class RecropPlan:
    """Unsaved radiographs and marking updates, with a message in `losses` for each value that is discarded."""

    films: list[FilmTransfer]
    markings: MarkingTransfer
    losses: list[str]

    def save(self, *, by: User) -> None:
        """Create the new radiographs with their inherited values, and enqueue their analysis."""
        for film in self.films:
            for name, value in film.changes.items():
                setattr(film.target, name, value)
            film.target.save()
            if film.correction:
                film.correction.save()
            analyzer.request_analysis(film.target, by=by)
        self.markings.save(by=by)


def plan_recrop(
    *,
    added: Sequence[Radiograph],
    unchanged: Sequence[Radiograph],
    removed: Sequence[Radiograph],
    retired_earlier: Sequence[Radiograph],
    defaults: dict[str, Any],
) -> RecropPlan:
    """Return the values that the unsaved `added` films inherit from `removed`, or else from `retired_earlier`.

    A film that overlaps neither gets the field values in `defaults`.
    """
    films = []
    for target in added:
        sources = crops.find_overlapping(target, removed)
        if not sources:
            earlier_films = crops.find_overlapping(target, retired_earlier)
            sources = sorted(earlier_films, key=lambda film: film.pk)[-1:]
        film = plan_film_transfer(target, sources) if sources else FilmTransfer(target, dict(defaults))
        _reset_side_confirmation(film, sources, added)
        films.append(film)
    losses = [loss for film in films for loss in film.losses]
    for radiograph in removed:
        if hasattr(radiograph, "correction") and not crops.find_overlapping(radiograph, added):
            losses.append(f"{radiograph}: the corrected outlines fit none of the new films.")

    markings = plan_marking_transfer([*removed, *retired_earlier], [*added, *unchanged])
    unplaced = [marking for marking in markings.unplaced if marking.pm in removed or marking.am in removed]
    for marking in unplaced:
        if marking.comparison.is_under_review and not marking.comparison.is_editable_by(marking.author):
            raise ServiceError(
                "This crop would remove evidence from a comparison under review. Wait until that has ended."
            )
    return RecropPlan(films, markings, list(dict.fromkeys(losses + describe_unplaced(unplaced))))


def _reset_side_confirmation(film: FilmTransfer, sources: Sequence[Radiograph], added: Sequence[Radiograph]) -> None:
    """Drop an inherited `side_confirmed` unless `film` replaces exactly one source: it was confirmed for that image."""
    is_one_to_one = len(sources) == 1 and len(crops.find_overlapping(sources[0], added)) == 1
    if not is_one_to_one and film.changes.pop("side_confirmed", False):
        film.losses.append("Films that are split or joined need their side confirmed again.")
