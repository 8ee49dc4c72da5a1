"""Stores searches through the real verdict and persistence code, from scores that a test specifies."""

import numpy as np
from django.utils import timezone

from matching.engine.matchers.verdict import decide_verdict
from matching.engine.search.dispatch import PARAMETERS_BY_MODALITY, combine_rankings
from matching.engine.search.gallery import Gallery, SearchResult
from matching.engine.types.enums import Modality, Term
from matching.engine.types.orientation import Orientation
from matching.engine.types.ranking import Candidate, Match, Method
from matching.models import MatchListEntry, Radiograph, Search
from matching.services.search import search_runner
from tests import factories


def get_or_create_analysis(owner, modality):
    radiograph = Radiograph.objects.filter_by_owner(owner).filter(analysis__modality=modality).first()
    return (radiograph or factories.create_radiograph(owner, modality=modality)).analysis


def save_search(case, *, dental=(), angiography=(), copied=(), mirrored=()):
    """Store a search for `case`, and add it to the match list.

    `dental` and `angiography` are lists of (subject, score, false_positive_probability).
    """
    rows_by_modality = {Modality.DENTAL: dental, Modality.ANGIOGRAPHY: angiography}
    pm_analyses = {}
    galleries = {}
    rankings = {}
    for modality, rows in rows_by_modality.items():
        if not rows:
            continue
        pm_analyses[modality] = [get_or_create_analysis(case, modality)]
        candidates = []
        for subject, score, false_positive_probability in rows:
            analysis_id = get_or_create_analysis(subject, modality).pk
            orientation = Orientation(mirrored=subject in mirrored)
            terms = {Term.LOCAL_ANATOMY: score}
            match = Match(0, analysis_id, np.eye(3), score, terms, orientation, copy=subject in copied)
            candidates.append(Candidate(str(subject.pk), score, (match,), false_positive_probability))
        owners = {candidate.matches[0].am: candidate.subject for candidate in candidates}
        galleries[modality] = Gallery(Method.FUSED, owners, load_template=None)
        rankings[modality] = decide_verdict(
            candidates, PARAMETERS_BY_MODALITY[modality].credible_threshold, min_reportable_probability=1 / 368
        )
    ranking = combine_rankings(*rankings.values()) if len(rankings) > 1 else next(iter(rankings.values()))
    search = Search(case=case)
    search_runner.save_search(search, search_runner.PmAnalyses(pm_analyses), galleries, SearchResult(ranking, rankings))
    MatchListEntry.objects.update_or_create(case=case, defaults={"search": search, "as_of": timezone.now()})
    return search
