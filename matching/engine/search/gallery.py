"""The search of a case against in-memory galleries, shared by the pages and `identify`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.lbp_nca.classifier import LbpModel
from matching.engine.search.dispatch import combine_rankings, run_search, sort_by_precedence
from matching.engine.types.enums import Modality
from matching.engine.types.projection import ScanSource
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Ranking, Verdict
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class Gallery:
    """The AM radiographs of one modality that are in scope, prepared for one method."""

    method: Method
    subjects: Mapping[int, str]  # each radiograph's subject, by key
    load_template: Callable[[int], FeatureTemplate]
    index: DescriptorIndex | None = None
    lbp_model: LbpModel | None = None
    scan_sources: Mapping[int, ScanSource] = field(default_factory=dict)  # of the derived radiographs, by key


@dataclass(frozen=True)
class SearchResult:
    """The combined ranking of a case, and the ranking of each modality."""

    ranking: Ranking
    by_modality: dict[Modality, Ranking]

    @property
    def primary_ranking(self) -> Ranking:
        """The ranking of the modality whose candidates come first in `ranking`."""
        rankings = [self.by_modality[modality] for modality in Modality if modality in self.by_modality]
        return sort_by_precedence(rankings)[0] if rankings else self.ranking


def search_galleries(
    radiographs: Mapping[Modality, Sequence[FeatureTemplate]],
    galleries: Mapping[Modality, Gallery],
    *,
    named_subjects: Collection[str] = (),
    scan_sources: Mapping[int, ScanSource] | None = None,
    search_count: int = 1,
    max_candidates: int = Query.max_candidates,
    report_progress: Callable[[float], None] = lambda fraction: None,
) -> SearchResult:
    """Search a case's radiographs, each modality against its own gallery, and order the subjects over both.

    `scan_sources` marks the dental radiographs that derive from a scan, by their index in `radiographs`.
    """
    rankings: dict[Modality, Ranking] = {}
    for modality, probes in radiographs.items():
        gallery = galleries[modality]
        query = Query(
            probes,
            gallery.subjects,
            gallery.load_template,
            named_subjects=named_subjects,
            search_count=search_count,
            max_candidates=max_candidates,
            report_progress=lambda fraction: report_progress((len(rankings) + fraction) / len(radiographs)),
        )
        if modality == Modality.DENTAL:
            am_sources = {key: source for key, source in gallery.scan_sources.items() if key in gallery.subjects}
            query = replace(query, pm_scan_sources=scan_sources or {}, am_scan_sources=am_sources)
        rankings[modality] = run_search(query, gallery.method, index=gallery.index, lbp_model=gallery.lbp_model)
    if len(rankings) > 1:
        return SearchResult(combine_rankings(rankings[Modality.DENTAL], rankings[Modality.ANGIOGRAPHY]), rankings)
    unsearchable = Ranking(Verdict.UNSEARCHABLE, reason="The case has no radiograph that can be searched.")
    return SearchResult(next(iter(rankings.values()), unsearchable), rankings)


def warm_up_search(gallery: Gallery) -> None:
    """Compile or load the numba kernels, a cost paid once per process, by comparing two AM radiographs."""
    sample_subjects = dict(islice(gallery.subjects.items(), 2))
    if sample_subjects:
        probe = gallery.load_template(next(iter(sample_subjects)))
        search_galleries(
            {probe.modality: [probe]}, {probe.modality: replace(gallery, subjects=sample_subjects, scan_sources={})}
        )
