"""Models for search requests and their results. A finished search is immutable."""

import numpy as np
from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse

from matching.engine.types import ranking
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method, Verdict
from matching.models.base import Oriented, Record
from matching.models.exhibits import MODALITY_CHOICES, Analysis
from matching.models.incidents import Incident
from matching.models.jobs import Job
from matching.models.people import Case, Subject
from matching.reports.modality_scores import ModalityScore

METHOD_CHOICES = [
    (Method.FUSED.value, "Automatic"),
    (Method.PAPER.value, "Chen and Jain 2005; angiography print 2021 (research)"),
]
WITHDRAWN = "withdrawn"  # a subject of the verdict has been erased
VERDICT_CHOICES = [
    (Verdict.CREDIBLE.value, "Credible candidate"),
    (Verdict.AMBIGUOUS.value, "Several close candidates"),
    (Verdict.COPY.value, "Copy of an AM image"),
    (Verdict.CONFLICT.value, "Teeth and angiogram disagree"),
    (Verdict.INCOMPLETE.value, "Incomplete, no verdict"),
    (Verdict.WEAK.value, "No credible candidate"),
    (Verdict.NOTHING_COMPARABLE.value, "Nothing comparable on file"),
    (Verdict.UNCALIBRATED.value, "Ranked, without a verdict"),
    (Verdict.UNSEARCHABLE.value, "Nothing to search with"),
    (WITHDRAWN, "Withdrawn"),
]
# The verdicts that refer to specific subjects, whose candidates have `in_verdict` set.
SUBJECT_VERDICTS = (Verdict.CREDIBLE, Verdict.AMBIGUOUS, Verdict.COPY, Verdict.CONFLICT)
# Never stored: the search services derive them from the current state of the records.
OUTDATED = "outdated"
EXCLUDED = "excluded"
IDENTIFIED_ELSEWHERE = "identified_elsewhere"
CURRENT_VERDICT_CHOICES = [
    *VERDICT_CHOICES,
    (OUTDATED, "Out of date"),
    (EXCLUDED, "Best match excluded"),
    (IDENTIFIED_ELSEWHERE, "Best match already identified"),
]


class Search(Record):
    """The parameters of one search for `case` and, once `finished_at` is set, its inputs and verdict."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="searches")
    requested_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Null if automatic.")
    method = models.CharField(max_length=10, choices=METHOD_CHOICES, default=Method.FUSED.value)
    named = models.ManyToManyField(Subject, blank=True, related_name="+", help_text="Always compared in full.")
    narrowed = models.BooleanField(default=False, help_text="Filtered by the case's sex and age range.")
    search_count = models.PositiveIntegerField(default=1, help_text="Searches that share one false positive budget.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="searches")
    repeat_of = models.OneToOneField(
        "self", models.SET_NULL, null=True, related_name="repeat", help_text="The incomplete search that it repeats."
    )

    finished_at = models.DateTimeField(null=True)
    engine_version = models.CharField(max_length=100, blank=True, help_text="The feature version.")
    scoring_version = models.CharField(max_length=100, blank=True, help_text="Empty if it was not recorded.")
    pm_analyses = models.ManyToManyField(Analysis, blank=True, related_name="+")
    am_analyses = models.JSONField(default=list, help_text="Searched AM analysis ids, as [first, last] ranges.")
    subjects_searched = models.PositiveIntegerField(default=0)
    radiographs_searched = models.PositiveIntegerField(default=0)
    am_unanalysed = models.PositiveIntegerField(default=0)
    pm_unanalysed = models.PositiveIntegerField(default=0)
    failed_analyses = models.PositiveIntegerField(
        default=0, help_text="Unanalysed AM and PM radiographs whose job failed."
    )
    verdict = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    reason = models.TextField(blank=True)
    min_reportable_probability = models.FloatField(null=True)
    threshold = models.FloatField(null=True, help_text="Maximum false positive probability of a credible candidate.")
    margin = models.FloatField(null=True)
    modalities = models.JSONField(
        default=dict, help_text="By modality: verdict, reason, chance_floor, threshold, primary."
    )

    class Meta:
        verbose_name_plural = "searches"
        ordering = ["-pk"]
        constraints = [
            models.CheckConstraint(
                name="finished_has_verdict", condition=models.Q(finished_at=None) | ~models.Q(verdict="")
            )
        ]

    def __str__(self) -> str:
        return f"Search for {self.case}"

    def get_absolute_url(self) -> str:
        return reverse("search", args=[self.uuid])

    @property
    def incident(self) -> Incident:
        return self.case.incident

    @property
    def is_credible(self) -> bool:
        return self.verdict == Verdict.CREDIBLE

    @property
    def pending_analysis_count(self) -> int:
        """The number of radiographs excluded from the search because their analysis was pending."""
        return self.am_unanalysed + self.pm_unanalysed - self.failed_analyses

    def get_modalities(self) -> list[Modality]:
        """Return the modalities searched, starting with the one whose candidates come first."""
        modalities = [modality for modality in Modality if modality in self.modalities]
        return sorted(modalities, key=lambda modality: not self.modalities[modality].get("primary"))

    def get_versions_display(self) -> str:
        if not self.scoring_version:
            return f"engine version {self.engine_version}"
        return f"feature version {self.engine_version}, scoring version {self.scoring_version}"


class Candidate(Record):
    """One subject in the ranking of `search`. `rank` starts at 1."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="candidates")
    subject = models.ForeignKey(Subject, models.PROTECT, related_name="candidacies")
    rank = models.PositiveIntegerField()
    score = models.FloatField()
    false_positive_probability = models.FloatField(
        null=True, help_text="Probability that any impostor in a search of this size scores at least as high."
    )
    in_verdict = models.BooleanField(default=False, help_text="The search's verdict is about this subject.")
    modalities = models.JSONField(default=dict, help_text="By modality: rank, score, chance, in_verdict.")

    class Meta:
        ordering = ["rank"]
        constraints = [
            models.UniqueConstraint(name="subject_once_a_search", fields=["search", "subject"]),
            models.UniqueConstraint(name="rank_once_a_search", fields=["search", "rank"]),
        ]

    def __str__(self) -> str:
        return f"{self.rank}. {self.subject}"

    @property
    def case(self) -> Case:
        return self.search.case

    @property
    def incident(self) -> Incident:
        return self.search.incident

    def get_modality_scores(self) -> list[ModalityScore]:
        """Return the scores in each modality that lists this candidate, starting with the one that ranked it."""
        if not self.modalities:
            overall_score = ModalityScore(
                modality=None,
                rank=self.rank,
                score=self.score,
                false_positive_probability=self.false_positive_probability,
                in_verdict=self.in_verdict,
                min_reportable_probability=self.search.min_reportable_probability,
                threshold=self.search.threshold,
            )
            return [overall_score]
        modalities = [modality for modality in self.search.get_modalities() if modality in self.modalities]
        return [self._read_modality_score(modality) for modality in modalities]

    def _read_modality_score(self, modality: Modality) -> ModalityScore:
        candidate_values = self.modalities[modality]
        search_values = self.search.modalities[modality]
        return ModalityScore(
            modality=modality,
            rank=candidate_values["rank"],
            score=candidate_values["score"],
            false_positive_probability=candidate_values["chance"],
            in_verdict=candidate_values["in_verdict"],
            min_reportable_probability=search_values["chance_floor"],
            threshold=search_values["threshold"],
        )


class Match(Record, Oriented):
    """The alignment of one PM analysis to one AM analysis. `orientation` is the change applied to the PM image."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="matches")
    pm = models.ForeignKey(Analysis, models.PROTECT, related_name="+")
    am = models.ForeignKey(Analysis, models.PROTECT, related_name="+")
    modality = models.CharField(max_length=12, choices=MODALITY_CHOICES)
    score = models.FloatField()
    terms = models.JSONField(default=list, help_text="[term id, value] pairs, in the engine's order.")
    transform = models.JSONField(help_text="3 x 3, from PM pixels to AM pixels.")
    teeth = models.JSONField(default=list, help_text="Paired indices into the PM and AM teeth.")
    regions = models.JSONField(null=True, help_text="Matching regions: AM x, AM y, radius, strength.")
    pm_frame = models.PositiveIntegerField(default=0)
    am_frame = models.PositiveIntegerField(default=0)
    copy = models.BooleanField(default=False, help_text="Both images are one exposure, so this is not evidence.")

    class Meta(Oriented.Meta):
        verbose_name_plural = "matches"
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.pm.radiograph} over {self.am.radiograph}"

    @property
    def case(self) -> Case:
        return self.candidate.case

    @property
    def incident(self) -> Incident:
        return self.candidate.incident

    def to_engine_match(self) -> ranking.Match:
        """Convert the row to the engine's type, with probe index 0 and the AM analysis id as the gallery key."""
        return ranking.Match(
            pm=0,
            am=self.am_id,
            transform=np.array(self.transform),
            score=self.score,
            terms=dict(self.terms),
            orientation=self.orientation,
            teeth=tuple((pm_index, am_index) for pm_index, am_index in self.teeth),
            regions=None if self.regions is None else np.array(self.regions).reshape(-1, 4),
            frames=(self.pm_frame, self.am_frame),
            copy=self.copy,
        )
