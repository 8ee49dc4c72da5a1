"""A case of many films, of which only a few are searched in full."""

from functools import cache

import pytest

from matching.engine.extraction.dental.features import extract_dental_feature_maps
from matching.engine.matchers.fused.index import DescriptorIndex
from matching.engine.matchers.fused.probe_search import ProbeSearch
from matching.engine.search.dispatch import run_search
from matching.engine.types.enums import Modality, View
from matching.engine.types.geometry import get_size
from matching.engine.types.orientation import Orientation
from matching.engine.types.query import Query
from matching.engine.types.ranking import Method, Verdict
from matching.engine.types.template import FeatureTemplate
from matching.engine.types.view_estimate import ViewEstimate
from matching.lab import synthetic

FILM_COUNT = 8


@cache
def extract_series(person, horizontal):
    """Return the templates of FILM_COUNT periapicals around the mouth."""
    templates = []
    for tooth in (36, 46, 16, 26, 33, 43, 13, 23):
        exposure = synthetic.periapical(
            synthetic.make_person(300 + person), tooth, seed=horizontal, horizontal=horizontal, vertical=horizontal / 2
        )
        view_estimate = ViewEstimate(View.FILM, exposure.layout.pixels_per_mm, Orientation())
        feature_maps = extract_dental_feature_maps(exposure.image, view_estimate)
        templates.append(
            FeatureTemplate(Modality.DENTAL, get_size(exposure.image), view_estimate, feature_maps=feature_maps)
        )
    return templates


@pytest.fixture
def search_series(monkeypatch):
    """Return a function that gives the ranking of `films` among `people`, and how many were searched in full."""
    search_gallery = ProbeSearch.search_gallery
    full_searches = []

    def record_search(search, *arguments):
        full_searches.append(search)
        search_gallery(search, *arguments)

    def search(films, people):
        records = [(str(person), template) for person in people for template in extract_series(person, 0)]
        index = DescriptorIndex(Modality.DENTAL)
        for key, (_, template) in enumerate(records):
            index.add_template(key, template)
        query = Query(films, {key: name for key, (name, _) in enumerate(records)}, lambda key: records[key][1])
        full_searches.clear()
        return run_search(query, Method.FUSED, index=index), len(full_searches)

    monkeypatch.setattr(ProbeSearch, "search_gallery", record_search)
    return search


def test_later_films_only_confirm_settled_leader(search_series):
    films = extract_series(0, 16)
    ranking, full_count = search_series([*films, films[0]], people=[0])
    assert ranking.verdict == Verdict.CREDIBLE
    assert sorted(match.pm for match in ranking.candidates[0].matches) == list(range(FILM_COUNT))
    assert full_count <= FILM_COUNT / 2


@pytest.mark.slow
def test_films_of_another_subject_challenge_leader(search_series):
    ranking, _ = search_series(extract_series(0, 16)[:4] + extract_series(1, 16)[:4], people=[0, 1])
    assert [candidate.meets_threshold(ranking.threshold) for candidate in ranking.candidates] == [True, True]


def test_series_without_counterpart_is_not_credible(search_series):
    ranking, _ = search_series(extract_series(0, 16), people=[1])
    assert ranking.verdict == Verdict.WEAK
