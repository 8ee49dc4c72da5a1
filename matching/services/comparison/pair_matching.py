"""Runs the matcher on the radiographs of one case and one subject, without a stored search."""

import hashlib
from collections.abc import Sequence

from django.core.cache import cache

from matching.engine.types import ranking
from matching.engine.types.enums import Modality
from matching.models import Analysis, Radiograph
from matching.services.analysis import analyzer
from matching.services.storage import blob_store

PairSelection = tuple[Radiograph, Radiograph]  # PM and AM

CACHE_TIMEOUT_SECONDS = 8 * 3600
_SUBJECT_KEY = "subject"  # the only subject in a one-to-one comparison


def compute_best_match(
    pm_radiographs: Sequence[Radiograph], am_radiographs: Sequence[Radiograph]
) -> tuple[PairSelection, ranking.Match] | None:
    """Return the best-scoring pair and its match, from the first modality that has a match."""
    for modality in Modality:
        pm_analyses = _list_usable_analyses(pm_radiographs, modality)
        am_analyses = {analysis.pk: analysis for analysis in _list_usable_analyses(am_radiographs, modality)}
        if not (pm_analyses and am_analyses):
            continue
        if matches := _get_cached_matches(pm_analyses, am_analyses):
            best_match = max(matches, key=lambda match: match.score)
            selection = (pm_analyses[best_match.pm].radiograph, am_analyses[best_match.am].radiograph)
            return selection, best_match
    return None


def _get_cached_matches(pm_analyses: list[Analysis], am_analyses: dict[int, Analysis]) -> list[ranking.Match]:
    """An analysis is immutable and the cache is local to the process, so the UUIDs determine the matches."""
    uuid_bytes = b"".join(analysis.uuid.bytes for analysis in (*pm_analyses, *am_analyses.values()))
    cache_key = f"matches:{hashlib.sha256(uuid_bytes).hexdigest()}"
    matches = cache.get_or_set(cache_key, lambda: _compute_matches(pm_analyses, am_analyses), CACHE_TIMEOUT_SECONDS)
    return matches or []


def _compute_matches(pm_analyses: list[Analysis], am_analyses: dict[int, Analysis]) -> list[ranking.Match]:
    # The engine takes seconds to import, so this module imports it only where it is used.
    from matching.engine.search.dispatch import run_search
    from matching.engine.types.query import Query

    am_templates = {key: analyzer.load_template(analysis.features) for key, analysis in am_analyses.items()}
    pm_templates = [analyzer.load_template(analysis.features) for analysis in pm_analyses]
    subjects = dict.fromkeys(am_analyses, _SUBJECT_KEY)
    query = Query(pm_templates, subjects, am_templates.__getitem__, named_subjects=[_SUBJECT_KEY])
    candidates = run_search(query, ranking.Method.FUSED).candidates
    return [match for candidate in candidates for match in candidate.matches]


def _list_usable_analyses(radiographs: Sequence[Radiograph], modality: Modality) -> list[Analysis]:
    from matching.engine.types.versions import FEATURE_VERSION

    analyses = Analysis.objects.filter(current_of__in=radiographs, modality=modality, engine_version=FEATURE_VERSION)
    analyses = analyses.select_related("radiograph").order_by("pk")
    return [analysis for analysis in analyses if blob_store.FEATURES.is_intact(analysis.features)]
