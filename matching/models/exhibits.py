"""Models for received files, the radiographs decoded from them, and the analyses of those radiographs."""

from typing import Self

import numpy as np
from django.contrib.auth.models import User
from django.db import models

from matching.engine.types.coronary_view import CoronaryView
from matching.engine.types.dentition import Dentition
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import Points, Size
from matching.engine.types.regions import FilmRegion, find_region
from matching.models.base import Oriented, Record, Retirable, RetirableQuerySet, Versioned
from matching.models.incidents import Incident
from matching.models.jobs import Job
from matching.models.people import Case, Owned, Subject
from matching.reports.overlay import select_peak_vessel_frame

MODALITY_CHOICES = [(modality.value, modality.capitalize()) for modality in Modality]
VIEW_CHOICES = [(view.value, view.capitalize()) for view in View]


class Exhibit(Record, Versioned, Retirable, Owned):
    """A received file. Its immutable content is stored in `blob_store.ORIGINALS` under `sha256`."""

    sha256 = models.CharField("SHA-256", max_length=64, db_index=True, editable=False)
    size = models.PositiveBigIntegerField(editable=False)
    name = models.CharField(max_length=500)
    kind = models.CharField(max_length=40, blank=True, help_text="The detected file type.")
    note = models.TextField(blank=True, help_text="Why it is not searched, and what to ask for instead.")
    source = models.CharField(max_length=200, blank=True, help_text="The practice or person who supplied it.")
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, editable=False, related_name="+")
    member_hashes = models.JSONField(default=list, editable=False, help_text="For an archive, each file's SHA-256.")
    only_in_archives = models.BooleanField(default=False, editable=False, help_text="Never received separately.")
    retired_with_archive = models.BooleanField(default=False, editable=False)

    objects = RetirableQuerySet["Exhibit"].as_manager()

    class Meta:
        constraints = [
            *Owned.Meta.constraints,
            models.UniqueConstraint(name="file_once_a_subject", fields=["subject", "sha256"]),
            models.UniqueConstraint(name="file_once_a_case", fields=["case", "sha256"]),
        ]

    def __str__(self) -> str:
        return self.name


class RadiographQuerySet(models.QuerySet["Radiograph"]):
    def exclude_retired(self) -> Self:
        """Return the rows that are not retired and whose exhibit is not retired."""
        return self.filter(retired_at=None, exhibit__retired_at=None)

    def active_images(self) -> Self:
        """Return the radiographs and photographs that a record lists: neither retired nor auxiliary."""
        return self.exclude_retired().filter(is_auxiliary=False)

    def active(self) -> Self:
        """Return the radiographs among `active_images`."""
        return self.active_images().filter(is_photograph=False)

    def active_photographs(self) -> Self:
        return self.active_images().filter(is_photograph=True)

    def filter_by_owner(self, owner: Subject | Case) -> Self:
        if isinstance(owner, Subject):
            return self.filter(exhibit__subject=owner)
        return self.filter(exhibit__case=owner)


class Radiograph(Record, Versioned, Retirable, Oriented):
    """One film, panoramic or cine run in an exhibit. `orientation` is applied to the stored pixels when they load.

    A row with `is_photograph` is displayed, marked and reported in the same way, but is never analysed or searched.
    """

    class State(models.TextChoices):
        PENDING = "pending", "Being analysed"
        READY = "ready", "Analysed"
        UNSEARCHABLE = "unsearchable", "Not searched"
        FAILED = "failed", "Analysis failed"
        PHOTOGRAPH = "photograph", "Photograph"

    exhibit = models.ForeignKey(Exhibit, models.CASCADE, related_name="radiographs")
    part = models.CharField(max_length=500, blank=True, help_text="The page number, or the path within an archive.")
    crop = models.JSONField(null=True, blank=True, help_text="The page index and the film's four corner coordinates.")
    pixels = models.CharField(max_length=64, db_index=True, editable=False, help_text="Digest in blob_store.PIXELS.")
    width = models.PositiveIntegerField(editable=False)
    height = models.PositiveIntegerField(editable=False)
    frame_count = models.PositiveIntegerField(default=1, editable=False)
    frame_rate = models.FloatField(null=True, editable=False, help_text="Frames per second, if the file records it.")
    is_photograph = models.BooleanField(default=False, db_default=False, editable=False)
    caption = models.CharField(max_length=200, blank=True, db_default="", help_text="What a photograph shows.")
    projection = models.JSONField(
        null=True, editable=False, help_text="If derived from a CT: its view's key, its beam and the jaw model."
    )
    is_auxiliary = models.BooleanField(
        default=False,
        db_default=False,
        editable=False,
        help_text="A derived view that is not searched, and is shown only with the matches and points that cite it.",
    )
    spacing_mm = models.FloatField("pixel spacing (mm)", null=True, blank=True)
    taken_on = models.DateField(null=True, blank=True)
    side_confirmed = models.BooleanField(default=False, help_text="Left and right are known to be as shown.")
    modality = models.CharField(
        max_length=12, choices=MODALITY_CHOICES, blank=True, help_text="Leave blank to detect it from the image."
    )
    analysis = models.OneToOneField(
        "Analysis", models.SET_NULL, null=True, blank=True, editable=False, related_name="current_of"
    )
    problem = models.TextField(blank=True, editable=False, help_text="Why it cannot be searched.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, editable=False, related_name="radiographs")

    objects = RadiographQuerySet.as_manager()

    class Meta(Oriented.Meta):
        ordering = ["pk"]

    def __str__(self) -> str:
        name = f"{self.exhibit.name}, {self.part}" if self.part else self.exhibit.name
        return f"{name} ({self.derivation})" if self.projection else name

    @property
    def derivation(self) -> str:
        """The mark that a radiograph computed from a CT carries wherever it is shown. Empty for any other."""
        if not self.projection:
            return ""
        return "derived from CT" if self.projection["key"] else "re-projected from CT"

    @property
    def owner(self) -> Subject | Case:
        return self.exhibit.owner

    @property
    def incident(self) -> Incident:
        return self.exhibit.incident

    @property
    def size(self) -> Size:
        """The (width, height) in pixels after `orientation` is applied."""
        return self.orientation.get_output_size((self.width, self.height))

    @property
    def fdi_numbers(self) -> list[int]:
        """The FDI numbers of the numbered teeth in the current analysis, in ascending order."""
        teeth = self.analysis.outlines.get("teeth", []) if self.analysis else []
        return sorted(tooth["fdi"] for tooth in teeth if tooth["fdi"])

    @property
    def region(self) -> FilmRegion | None:
        """The region that a periapical or bitewing shows. None for other images, or if no tooth is numbered."""
        is_film = self.analysis and self.analysis.view == View.FILM
        return find_region(self.fdi_numbers) if is_film else None

    @property
    def title(self) -> str:
        """The display name: a photograph's caption, a film's region, "Panoramic", or else the file name."""
        if self.is_photograph and self.caption:
            return self.caption
        if self.projection:
            return f"{self.part} ({self.derivation})"
        if region := self.region:
            return region.format_name(is_primary=any(fdi > 50 for fdi in self.fdi_numbers))
        if self.analysis and self.analysis.view == View.PANORAMIC:
            return "Panoramic"
        return str(self)

    @property
    def is_angiogram(self) -> bool:
        """Whether it was detected or declared as one. Before analysis, any cine run counts."""
        modality = self.analysis.modality if self.analysis else self.modality
        return modality == Modality.ANGIOGRAPHY if modality else self.frame_count > 1 and not self.is_photograph

    @property
    def representative_frame(self) -> int:
        """The index of the frame to display by default."""
        vessels = self.analysis.vessels if self.frame_count > 1 and self.analysis else {}
        return select_peak_vessel_frame(vessels, self.frame_count)

    @property
    def state(self) -> "Radiograph.State":
        """The analysis state, derived from `job`, `analysis` and `problem`."""
        if self.is_photograph:
            return self.State.PHOTOGRAPH
        if self.job and self.job.state != Job.State.DONE:
            return self.State.FAILED if self.job.has_failed else self.State.PENDING
        if self.analysis_id:
            return self.State.READY
        return self.State.UNSEARCHABLE if self.problem else self.State.PENDING


class Analysis(Record, Oriented):
    """The features extracted from `radiograph` in `orientation`. It is immutable: a correction creates a new row."""

    radiograph = models.ForeignKey(Radiograph, models.CASCADE, related_name="analyses")
    engine_version = models.CharField(max_length=100)
    modality = models.CharField(max_length=12, choices=MODALITY_CHOICES)
    view = models.CharField(max_length=12, choices=VIEW_CHOICES)
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    features = models.CharField(max_length=64, db_index=True, help_text="Digest in blob_store.FEATURES.")
    corrected_by = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")
    coronary_view = models.JSONField(null=True, blank=True, help_text="Serialized by CoronaryView.to_json.")
    # These large columns are last, so that SQLite can scan the preceding columns without reading them.
    outlines = models.JSONField(default=dict, help_text="Teeth and restorations, serialized by Dentition.to_json.")
    centrelines = models.JSONField(default=dict, help_text="Vessel centrelines, by frame index.")

    class Meta(Oriented.Meta):
        verbose_name_plural = "analyses"
        get_latest_by = "pk"

    def __str__(self) -> str:
        return f"Analysis of {self.radiograph}"

    @property
    def incident(self) -> Incident:
        return self.radiograph.incident

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def artery_estimate(self) -> CoronaryView | None:
        return CoronaryView.from_json(self.coronary_view) if self.coronary_view else None

    @property
    def dentition(self) -> Dentition:
        return Dentition.from_json(self.outlines) if self.outlines else Dentition()

    def get_polylines(self, frame_index: int) -> list[Points]:
        """Return the closed outlines, and the vessel centrelines at `frame_index`, as (N, 2) pixel coordinates."""
        dentition = self.dentition
        tooth_outlines = [tooth.outline for tooth in dentition.teeth]
        restoration_outlines = [restoration.outline for restoration in dentition.restorations]
        closed_outlines = [np.vstack([outline, outline[:1]]) for outline in tooth_outlines + restoration_outlines]
        return [*closed_outlines, *self.vessels.get(frame_index, ())]

    @property
    def vessels(self) -> dict[int, tuple[Points, ...]]:
        """The vessel centrelines as (N, 2) pixel coordinates, keyed by frame index."""
        return {
            int(frame_index): tuple(np.array(centreline, float) for centreline in centrelines)
            for frame_index, centrelines in self.centrelines.items()
        }
