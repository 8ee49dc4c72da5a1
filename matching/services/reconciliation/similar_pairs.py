"""Detection of duplicates (one person as two AM subjects) and overlaps (the same anatomy in two PM cases)."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from matching.engine.matchers.verdict import MAX_SHARED_THRESHOLD
from matching.engine.search.gallery import SearchResult
from matching.engine.types.enums import Modality
from matching.models import Analysis, Case, Duplicate, Incident, Overlap, Subject
from matching.services.core import access, jobs
from matching.services.reconciliation import reconciliation_runner
from matching.services.search import readiness
from matching.services.search.gallery_loader import Enrolment, run_with_feature_repair


@dataclass(frozen=True)
class PairEvidence:
    """The best match between two owners, from which a SimilarPair row is built."""

    first_analysis_id: int
    second_analysis_id: int
    score: float
    false_positive_probability: float
    min_reportable_probability: float | None
    is_copy: bool


EvidenceByPair = dict[tuple[int, int], PairEvidence]  # by the ids of the first and the second owner


def find_duplicates(run: jobs.JobRun, *, ids: Collection[int]) -> None:
    """Handle a FIND_DUPLICATES job. Standing records are included, because people are often reported missing twice."""
    _update_similar_pairs(Duplicate, ids, access.get_subjects_in_scope(run.job.incident), run)


def find_overlaps(run: jobs.JobRun, *, ids: Collection[int]) -> None:
    """Handle a FIND_OVERLAPS job: search the cases with `ids` against the incident's other cases."""
    _update_similar_pairs(Overlap, ids, Case.objects.active().filter(incident=run.job.incident), run)


def _update_similar_pairs(
    model: type[Duplicate | Overlap],
    probe_ids: Collection[int],
    owners: QuerySet[Subject] | QuerySet[Case],
    run: jobs.JobRun,
) -> None:
    """Search each of `probe_ids` against the other `owners`, and replace its undismissed rows of `model`."""
    incident = run.job.incident
    readiness.wait_for_incident(incident)
    search_count = owners.filter(incident=incident).count()

    def search_enrolment(enrolment: Enrolment) -> EvidenceByPair:
        galleries = reconciliation_runner.build_galleries(enrolment)
        analysis_ids = reconciliation_runner.group_analysis_ids_by_owner(enrolment)
        enrolled_ids = [owner_id for owner_id in probe_ids if owner_id in analysis_ids]

        def rank_owner(owner_id: int) -> SearchResult:
            # Owners that were already searched stay in the gallery, because scores are normalised against the cohort.
            other_owners = reconciliation_runner.exclude_owners(galleries, {str(owner_id)})
            return reconciliation_runner.rank_analyses(enrolment, analysis_ids[owner_id], other_owners, search_count)

        results = reconciliation_runner.rank_in_parallel(rank_owner, enrolled_ids, run.report_progress)
        return {
            (first_id, second_id): evidence
            for first_id, result in zip(enrolled_ids, results, strict=True)
            for second_id, evidence in _iter_evidence(analysis_ids[first_id], result)
        }

    evidence_by_pair = run_with_feature_repair(search_enrolment, owners)
    with run.commit_result():
        # A concurrent batch may find the same pair in reverse order, so writes are serialised and it is stored once.
        Incident.objects.select_for_update().get(pk=incident.pk)
        stored_pairs = model.objects.filter(incident=incident)
        stored_pairs.filter(first__in=probe_ids, dismissed_by=None).delete()
        for (first_id, second_id), evidence in evidence_by_pair.items():
            if not stored_pairs.filter(first=second_id, second=first_id).exists():
                stored_pairs.update_or_create(
                    incident=incident, first_id=first_id, second_id=second_id, defaults=_build_fields(evidence)
                )


def _iter_evidence(
    probe_analysis_ids: Mapping[Modality, list[int]], result: SearchResult
) -> Iterator[tuple[int, PairEvidence]]:
    """Yield the owner id and evidence of each calibrated candidate that is a copy or meets MAX_SHARED_THRESHOLD.

    Dental evidence is yielded last, so that it overwrites angiographic evidence for the same owner.
    """
    for modality in sorted(result.by_modality, key=lambda modality: modality == Modality.DENTAL):
        ranking = result.by_modality[modality]
        for candidate in ranking.candidates:
            best_match = max(candidate.matches, key=lambda match: (match.copy, match.score), default=None)
            if best_match is None or candidate.false_positive_probability is None:
                continue
            if best_match.copy or candidate.meets_threshold(MAX_SHARED_THRESHOLD):
                evidence = PairEvidence(
                    first_analysis_id=probe_analysis_ids[modality][best_match.pm],
                    second_analysis_id=best_match.am,
                    score=candidate.score,
                    false_positive_probability=candidate.false_positive_probability,
                    min_reportable_probability=ranking.min_reportable_probability,
                    is_copy=best_match.copy,
                )
                yield int(candidate.subject), evidence


def _build_fields(evidence: PairEvidence) -> dict[str, object]:
    return {
        "first_radiograph": Analysis.objects.get(pk=evidence.first_analysis_id).radiograph,
        "second_radiograph": Analysis.objects.get(pk=evidence.second_analysis_id).radiograph,
        "score": evidence.score,
        "false_positive_probability": evidence.false_positive_probability,
        "min_reportable_probability": evidence.min_reportable_probability,
        "copy": evidence.is_copy,
    }
