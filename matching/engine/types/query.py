"""The input of a search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from matching.engine.types.projection import ScanSource
from matching.engine.types.template import FeatureTemplate


@dataclass(frozen=True)
class Query:
    """The probe templates of one case, the gallery to search and the search options."""

    radiographs: Sequence[FeatureTemplate]  # the PM templates, all of one modality
    subjects: Mapping[int, str]  # the subject of each AM radiograph in scope, by key
    load_template: Callable[[int], FeatureTemplate]  # by key; called from several threads
    named_subjects: Collection[str] = ()  # compared in full and returned, whatever their rank
    search_count: int = 1  # the number of searches that share one false-positive budget
    max_candidates: int = 20  # excluding `named_subjects`
    report_progress: Callable[[float], None] = lambda fraction: None  # 0 to 1; called from the caller's thread
    # Of the radiographs that derive from a scan: by index into `radiographs`, and by key
    pm_scan_sources: Mapping[int, ScanSource] = field(default_factory=dict)
    am_scan_sources: Mapping[int, ScanSource] = field(default_factory=dict)
