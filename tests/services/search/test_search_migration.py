"""Searches that were stored before verdicts recorded their subjects."""

from importlib import import_module
from operator import attrgetter

import pytest
from django.apps import apps

from matching.models import Candidate, Search
from matching.services.search import current_verdicts
from tests import factories
from tests.search_results import save_search

migration = import_module("matching.migrations.0010_populate_search_verdicts")


@pytest.fixture(autouse=True)
def expose_historical_field_names(monkeypatch):
    """The migration reads these fields under the names that they had before they were renamed."""
    for model, historical_name, current_name in [
        (Search, "shared_with", "search_count"),
        (Search, "chance_floor", "min_reportable_probability"),
        (Candidate, "chance", "false_positive_probability"),
    ]:
        monkeypatch.setattr(model, historical_name, property(attrgetter(current_name)), raising=False)


@pytest.fixture
def other_subject(incident):
    return factories.create_subject(incident)


def downgrade_and_migrate(search, verdict, reason=""):
    """Reduce `search` to what the first release stored, migrate it, and return it reloaded."""
    modalities = {
        modality: {
            "verdict": "credible" if outcome["verdict"] == "credible" else "weak",
            "reason": "",
            "chance_floor": {"dental": 1 / 368, "angiography": 1 / 200}[modality],
        }
        for modality, outcome in search.modalities.items()
    }
    min_probability = modalities[search.get_modalities()[0]]["chance_floor"]
    Search.objects.update(
        verdict=verdict,
        reason=reason,
        scoring_version="",
        threshold=None,
        modalities=modalities,
        min_reportable_probability=min_probability,
    )
    Candidate.objects.update(in_verdict=False, modalities={})
    migration.populate_searches(apps, schema_editor=None)
    return Search.objects.get()


@pytest.mark.parametrize(
    ("first_scores", "second_scores", "is_copy", "stored_verdict"),
    [
        ((20, 1e-8), (1, 0.9), False, "credible"),
        ((20, 1e-8), (19, 1e-7), False, "weak"),
        ((9, 0.001), (8, 0.0027), False, "weak"),
        ((60, 1.0), (1, 0.9), True, "weak"),
        ((8, 0.0027), (1, 0.9), False, "weak"),
    ],
)
def test_migrated_search_equals_new_search(
    case, subject, other_subject, first_scores, second_scores, is_copy, stored_verdict
):
    def summarize_search(search):
        candidates = list(search.candidates.values("rank", "score", "in_verdict", "modalities"))
        return search.verdict, search.threshold, search.modalities, candidates

    search = save_search(
        case, dental=[(subject, *first_scores), (other_subject, *second_scores)], copied=[subject] if is_copy else []
    )
    expected = summarize_search(search)
    migrated = downgrade_and_migrate(search, stored_verdict)
    assert summarize_search(migrated) == expected
    assert migrated.scoring_version == ""


def test_migrated_conflict_names_only_recorded_subject(examiner, case, subject, other_subject):
    search = save_search(case, dental=[(subject, 20, 1e-8)], angiography=[(other_subject, 30, 1e-9)])
    migrated = downgrade_and_migrate(search, "weak", migration.CONFLICT_REASON)
    assert migrated.verdict == "conflict"
    expected = f"The teeth point to {subject}, but the angiogram points to another subject."
    assert current_verdicts.explain_searches(examiner, [search.pk])[search.pk].startswith(expected)


def test_migrated_angiography_search_keeps_scores_by_modality(case, subject, other_subject):
    search = save_search(case, dental=[(other_subject, 4, 0.1)], angiography=[(subject, 30, 1e-9)])
    migrated = downgrade_and_migrate(search, "credible")
    scores = [score for candidate in migrated.candidates.all() for score in candidate.get_modality_scores()]
    assert [(score.modality, score.rank, score.threshold) for score in scores] == [
        ("angiography", 1, 0.01),
        ("dental", None, 0.002),
    ]
