"""Merge of two subjects' copies of one file. The primary copy inherits the data entered on either."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from django.contrib.auth.models import User

from matching.models import Event, EventAction, Exhibit, NamedPatient, Radiograph
from matching.models.intake import ExhibitKind
from matching.services.analysis import analyzer
from matching.services.core import optimistic_locking
from matching.services.intake import crops, patient_mismatch
from matching.services.intake.film_transfer import (
    FilmTransfer,
    describe_unplaced,
    plan_film_transfer,
    retire_replaced_film,
)
from matching.services.intake.marking_transfer import MarkingTransfer, plan_marking_transfer
from matching.services.merge import scan_merge
from matching.services.records import retirement, subjects

_CROP_FIELDS = ("part", "crop", "pixels", "width", "height", "frame_count", "frame_rate", "projection", "is_auxiliary")
_SEARCHED_KINDS = {ExhibitKind.IMAGE, ExhibitKind.VOLUME}
_ANALYSIS_INPUTS = {"turns", "mirrored", "negative"}


@dataclass(frozen=True)
class ExhibitMerge:
    """The unsaved changes to `primary`, with a message in `losses` for each value that is discarded."""

    primary: Exhibit
    duplicate: Exhibit
    films: list[FilmTransfer]
    replaced_films: list[Radiograph]
    markings: MarkingTransfer
    losses: list[str]

    def save(self, *, by: User) -> None:
        """Apply the plan to `primary`. `duplicate` stays with its subject, as past searches and reports cite it."""
        self._save_exhibit(by)
        for radiograph in self.replaced_films:
            retire_replaced_film(radiograph, by=by)
        for film in self.films:
            _save_film(film, by)
        self.markings.save(by=by)
        scan_merge.merge_scans(self.primary, self.duplicate, by=by)

    def _save_exhibit(self, by: User) -> None:
        primary = self.primary
        duplicate = self.duplicate
        primary.refresh_from_db()  # restoring its archive may have restored it already
        primary.only_in_archives = primary.only_in_archives and duplicate.only_in_archives
        primary.member_hashes = sorted({*primary.member_hashes, *duplicate.member_hashes})
        primary.save(update_fields=["only_in_archives", "member_hashes"])
        if duplicate.source and not primary.source:
            subjects.edit_record(primary, by=by, version=primary.version, source=duplicate.source)
        if duplicate.retired_at or (duplicate.kind == ExhibitKind.QUERIED and primary.retired_at):
            return
        retirement.restore_record(primary, by=by, version=primary.version)
        if duplicate.kind not in _SEARCHED_KINDS or primary.kind in _SEARCHED_KINDS:
            return
        if primary.kind == ExhibitKind.QUERIED:
            patient_mismatch.accept_exhibit(primary, reason=patient_mismatch.ACCEPTED_BY_MERGE, by=by)
            return
        optimistic_locking.save_changes(
            primary, by=by, version=primary.version, kind=duplicate.kind, note=duplicate.note
        )
        if hasattr(duplicate, "patient"):
            NamedPatient.objects.get_or_create(exhibit=primary, defaults=asdict(duplicate.patient.to_patient()))


def plan_exhibit_merge(primary: Exhibit, duplicate: Exhibit) -> ExhibitMerge:
    """Return the plan for merging `duplicate` into `primary`, a copy of the same file. Writes nothing."""
    targets = _get_films(primary)
    sources = _get_films(duplicate)
    is_searched = duplicate.kind in _SEARCHED_KINDS and not duplicate.retired_at
    replaced_films = []
    losses = []
    if is_searched and _get_crops(targets) != _get_crops(sources) and _was_cropped_manually(duplicate):
        if _was_cropped_manually(primary):
            losses.append(f"{primary}: the two copies are cropped differently, and the kept record's crop is used.")
        else:
            replaced_films = [target for target in targets if target.crop not in _get_crops(sources)]
            targets = [target for target in targets if target not in replaced_films]
    if is_searched:
        unmatched_sources = [source for source in sources if not crops.find_overlapping(source, targets)]
        for source in unmatched_sources:
            targets.append(Radiograph(exhibit=primary, **{name: getattr(source, name) for name in _CROP_FIELDS}))

    films = []
    for target in targets:
        overlapping_films = crops.find_overlapping(target, replaced_films) + crops.find_overlapping(target, sources)
        films.append(plan_film_transfer(target, overlapping_films))
    markings = plan_marking_transfer([*replaced_films, *sources], targets)
    losses += [loss for film in films for loss in film.losses]
    losses += scan_merge.describe_arch_losses(primary, duplicate)
    losses += describe_unplaced(markings.unplaced)
    return ExhibitMerge(primary, duplicate, films, replaced_films, markings, losses)


def _get_films(exhibit: Exhibit) -> list[Radiograph]:
    """Return the films of `exhibit` that are in use, or will be once its patient is confirmed."""
    films = exhibit.radiographs.select_related("correction")
    return list(films if exhibit.kind == ExhibitKind.QUERIED else films.filter(retired_at=None))


def _get_crops(films: Sequence[Radiograph]) -> list[object]:
    return sorted((film.crop for film in films), key=str)


def _was_cropped_manually(exhibit: Exhibit) -> bool:
    return Event.objects.filter(target=exhibit.uuid, action=EventAction.FILMS_MARKED).exists()


def _save_film(film: FilmTransfer, by: User) -> None:
    target = film.target
    is_new = target.pk is None
    if is_new:
        target.save()
    if film.changes:
        subjects.edit_record(target, by=by, version=target.version, **film.changes)
    if film.correction:
        film.correction.save()
    if is_new or film.correction or film.changes.keys() & _ANALYSIS_INPUTS:
        Radiograph.objects.filter(pk=target.pk).update(analysis=None, problem="")
        if Radiograph.objects.filter(pk=target.pk, retired_at=None).exists():
            analyzer.request_analysis(target, by=by)
