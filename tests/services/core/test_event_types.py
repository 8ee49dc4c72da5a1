"""Tests that the strings stored in custody events are stable."""

import re

from django.apps import apps

from matching.models import Case, Event, EventAction, EventKind, Role
from matching.models.base import Record
from matching.services.core import custody_log
from matching.services.records import cases, incidents

# Existing custody logs hold these strings. Values may be added, and none may be changed or removed.
STORED_KINDS = """
AM subject; PM case; analysis; bulk import; candidate; chart; chart lead; comment; comparison; dropped amendment;
erasure; exhibit; fragment link; hand alignment; incident; job; match; membership; notice dismissal; opinion;
overruling; pair on the board; point of concordance; possible duplicate; possible overlap; radiograph;
reconciliation; report; revision; search; outcome; examination report
"""
STORED_ACTIONS = """
dismissed a notice about; previewed a report on; asked for a review of; required two signatures in;
allowed one signature in;
added; asked for a; asked for a new analysis of; assigned; began to amend; commented on; concluded;
confirmed the patient of; confirmed the side of; corrected; deleted the files of an;
discarded the corrected outlines of; dropped the amendment of; edited; ended the review of; erased; exported;
exported AM subjects of; exported the chart of; exported the report of; filed; gave the role of administrator to;
gave the role of examiner to; gave the role of viewer to; made; marked; marked the films on; merged;
merged a duplicate into; moved; opened; overrode signatures in an; put back; recorded an; removed; reoriented;
restored; retired; retried; reviewed; searched by chart; sent back; set aside; signed; started; unassigned;
unconfirmed the side of; uploaded; viewed
"""


def parse_values(text):
    return set(re.split(r";\s", text.strip()))


def test_stored_kinds_and_actions_remain_defined():
    assert parse_values(STORED_KINDS) <= set(EventKind)
    assert parse_values(STORED_ACTIONS) <= set(EventAction)


def test_record_models_map_one_to_one_to_event_kinds():
    record_models = {model._meta.concrete_model for model in apps.get_models() if issubclass(model, Record)}
    assert custody_log.EVENT_KIND_BY_MODEL.keys() == record_models
    assert sorted(custody_log.EVENT_KIND_BY_MODEL.values()) == sorted(EventKind)


def test_events_do_not_depend_on_display_text(incident, administrator, outsider, monkeypatch):
    monkeypatch.setattr(Case._meta, "verbose_name", "set of remains")
    monkeypatch.setattr(Role.VIEWER, "_label_", "Observer")

    cases.create_case(incident, by=administrator, reference="PM-2")
    incidents.set_role(incident, outsider, Role.VIEWER, by=administrator)

    logged_events = list(Event.objects.values_list("action", "kind"))
    assert logged_events == [("opened", "PM case"), ("gave the role of viewer to", "incident")]
