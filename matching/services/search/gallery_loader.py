"""Loading of stored analyses as search galleries, and repair of their feature files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TypeVar

from django.db import transaction
from django.db.models import QuerySet

from matching.common.progress import ProgressCallback, ignore_progress
from matching.engine.search.gallery import Gallery
from matching.engine.types.enums import Modality
from matching.engine.types.ranking import Method
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.versions import FEATURE_VERSION
from matching.models import Analysis, Case, Job, Queue, Radiograph, Subject
from matching.services.analysis import analyzer, scan_processing
from matching.services.search import index_cache, lbp_model, reprojections
from matching.services.storage import blob_store

ResultT = TypeVar("ResultT")

TEMPLATE_CACHE_SIZE = 256


@dataclass
class Enrolment:
    """The searchable analyses of a set of subjects or cases at one point in time."""

    # For each modality, the owner's id as a string by analysis id.
    subjects: dict[Modality, dict[int, str]] = field(default_factory=lambda: {modality: {} for modality in Modality})
    feature_digests: dict[int, str] = field(default_factory=dict)  # key in blob_store.FEATURES by analysis id
    scan_sources: reprojections.ScanSources = field(default_factory=dict)
    unanalysed_count: int = 0  # radiographs without an analysis of FEATURE_VERSION, and unprocessed scans
    failed_count: int = 0  # unanalysed radiographs whose job has failed

    @classmethod
    def from_owners(cls, owners: QuerySet[Subject] | QuerySet[Case]) -> "Enrolment":
        """Load the enrolment of `owners`, which are cases in a search for overlapping remains."""
        enrolment = cls()
        owner_field = "exhibit__case" if owners.model is Case else "exhibit__subject"
        radiographs = Radiograph.objects.active().filter(**{f"{owner_field}__in": owners}, problem="")
        rows = radiographs.order_by().values_list(
            "analysis",
            owner_field,
            "analysis__modality",
            "analysis__engine_version",
            "analysis__features",
            "job__state",
        )
        for analysis_id, owner_id, modality, feature_version, digest, job_state in rows:
            if feature_version == FEATURE_VERSION:
                enrolment.subjects[modality][analysis_id] = str(owner_id)
                enrolment.feature_digests[analysis_id] = digest
            else:
                enrolment.unanalysed_count += 1
                if job_state == Job.State.FAILED:
                    enrolment.failed_count += 1
        enrolment.scan_sources = reprojections.load_scan_sources(radiographs)
        scan_job_states = list(scan_processing.filter_unprocessed(owners).values_list("job__state", flat=True))
        enrolment.unanalysed_count += len(scan_job_states)
        enrolment.failed_count += scan_job_states.count(Job.State.FAILED)
        return enrolment

    def load_template(self, analysis_id: int) -> FeatureTemplate:
        return load_cached_template(self.feature_digests[analysis_id])

    def build_gallery(
        self, modality: Modality, method: Method, report_progress: ProgressCallback = ignore_progress
    ) -> Gallery:
        """Return the gallery of `modality`, with the index or LBP model that `method` needs.

        This call, and any search of the gallery, raises CorruptBlobError if a feature file is missing or corrupt.
        """
        gallery = Gallery(method, self.subjects[modality], self.load_template, scan_sources=self.scan_sources)
        if method is Method.PAPER and modality is Modality.ANGIOGRAPHY:
            return replace(gallery, lbp_model=lbp_model.load_or_fit_model(gallery.subjects, self.load_template))
        if method is Method.PAPER:
            return gallery
        local_index = index_cache.get_local_index(modality)
        digests = {analysis_id: self.feature_digests[analysis_id] for analysis_id in gallery.subjects}
        local_index.add_missing(digests, report_progress)
        return replace(gallery, index=local_index.index)

    def repair_features(self, report_progress: ProgressCallback = ignore_progress) -> None:
        """Reanalyse each radiograph whose feature file is missing or corrupt, and rebuild lost voxels."""
        reprojections.repair_scans(self.scan_sources)
        for checked_count, (analysis_id, digest) in enumerate(self.feature_digests.items(), 1):
            if not blob_store.FEATURES.is_intact(digest):
                for radiograph in Radiograph.objects.filter(analysis=analysis_id):
                    analyse_synchronously(radiograph)
            report_progress(checked_count / len(self.feature_digests))


def run_with_feature_repair(
    operation: Callable[..., ResultT],
    *owner_querysets: QuerySet[Subject] | QuerySet[Case],
    report_progress: ProgressCallback = ignore_progress,
) -> ResultT:
    """Call `operation` with one Enrolment for each of `owner_querysets`, and return its result.

    If it raises CorruptBlobError, recompute the missing feature files and retry once.
    """
    enrolments = [Enrolment.from_owners(owners) for owners in owner_querysets]
    try:
        return operation(*enrolments)
    except blob_store.CorruptBlobError:
        for enrolment in enrolments:
            enrolment.repair_features(report_progress)
        return operation(*map(Enrolment.from_owners, owner_querysets))


@lru_cache(maxsize=TEMPLATE_CACHE_SIZE)
def load_cached_template(features_digest: str) -> FeatureTemplate:
    return analyzer.load_template(features_digest)


def load_cached_templates(
    analyses_by_modality: Mapping[Modality, Iterable[Analysis]],
) -> dict[Modality, list[FeatureTemplate]]:
    return {
        modality: [load_cached_template(analysis.features) for analysis in analyses]
        for modality, analyses in analyses_by_modality.items()
    }


def analyse_synchronously(radiograph: Radiograph) -> None:
    """Analyse `radiograph` in the calling thread.

    If its pixel file is corrupt, clear its analysis and enqueue a job, which reports the error. The search continues
    without the radiograph.
    """
    try:
        analyzer.analyse_radiograph(radiograph, transaction.atomic)
    except blob_store.CorruptBlobError:
        with transaction.atomic():
            Radiograph.objects.filter(pk=radiograph.pk).update(analysis=None)
            analyzer.request_analysis(radiograph, queue=Queue.BULK)
