"""Tests of the migration from captions to ids in `Match.terms`."""

from importlib import import_module

from django.apps import apps

from matching.engine.types.enums import Term
from matching.models import Match
from tests import factories

migration = import_module("matching.migrations.0016_term_ids")


def test_migration_emits_only_defined_term_ids():
    assert set(migration.ID_BY_CAPTION.values()) <= set(Term)


def test_migration_converts_every_batch_and_is_reversible(incident, case, monkeypatch):
    monkeypatch.setattr(migration, "BATCH_SIZE", 2)
    caption_terms = [["Usual for a stranger", -3.5], ["Dental work", 1.25], ["Unmapped", 0.0]]
    subjects = [factories.create_subject(incident) for _ in range(3)]
    factories.create_search(case, subjects, terms=caption_terms)

    migration.convert_captions_to_ids(apps, None)
    expected_terms = [["baseline", -3.5], ["restorations", 1.25], ["Unmapped", 0.0]]
    assert list(Match.objects.values_list("terms", flat=True)) == [expected_terms] * 3

    migration.convert_ids_to_captions(apps, None)
    assert list(Match.objects.values_list("terms", flat=True)) == [caption_terms] * 3
