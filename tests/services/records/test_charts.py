"""Tests of chart storage, proposals and chart search."""

from datetime import date
from importlib import import_module

import pytest
from django.apps import apps

from matching.engine.charts.findings import Finding, Mark, Status
from matching.models import Subject
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import charts
from matching.services.search import chart_search
from matching.services.search.demographic_filter import filter_by_demographics
from tests import factories
from tests.casework import create_chart


def test_latest_findings_follow_date_order_and_ignore_retired_charts(subject, examiner):
    latest_chart = create_chart(subject, "36 X", examiner, charted_on=date(2020, 1, 1))
    create_chart(subject, "36 O", examiner, charted_on=date(2010, 1, 1))
    create_chart(subject, "36 V", examiner)
    assert charts.get_latest_findings(subject)[36] == Finding(Status.EXTRACTED)
    charts.retire_chart(latest_chart, by=examiner, version=1)
    assert str(charts.get_latest_findings(subject)[36]) == "restored O"


def test_concurrent_chart_insert_and_update_raise_conflict(case, examiner, teammate):
    chart = create_chart(case, "36 X", examiner)
    with pytest.raises(ConflictError):
        create_chart(case, "36 V", teammate)
    charts.save_chart(chart, chart.findings, by=examiner, version=1)
    with pytest.raises(ConflictError):
        charts.save_chart(chart, {}, by=teammate, version=1)
    assert list(charts.get_latest_findings(case)) == [36]


def test_proposal_uses_only_radiographs_of_chart_date(subject):
    factories.create_radiograph(subject, taken_on=date(2010, 1, 1), teeth=factories.build_dentition([46], []))
    factories.create_radiograph(subject, taken_on=date(2020, 1, 1), teeth=factories.build_dentition([36], [36]))
    proposed, _ = charts.propose_chart(subject, {}, date(2020, 1, 1))
    assert {tooth: str(finding) for tooth, finding in proposed.items()} == {36: "restored (proposed)"}
    with pytest.raises(ServiceError, match="2010-01-01, 2020-01-01"):
        charts.propose_chart(subject, {}, date(2015, 1, 1))


def test_chart_search_is_scoped_to_incident(incident, case, subject, examiner):
    subject_with_radiograph = factories.create_subject(incident)
    out_of_scope_subject = factories.create_subject(factories.create_incident())
    factories.create_radiograph(subject_with_radiograph)
    for owner in (case, subject_with_radiograph, out_of_scope_subject):
        create_chart(owner, "36 X 46 /-C", examiner)
    create_chart(subject, "36 X 46 V", examiner)

    assert [match.subject for match in chart_search.search_by_chart(case).matches] == [subject_with_radiograph, subject]
    (match,) = chart_search.search_by_chart(case, without_radiographs=True).matches
    assert (match.subject, match.outcomes) == (subject, {"concordant": 1, "explainable": 1})


def test_demographic_filter_excludes_only_incompatible_subjects(incident):
    case = factories.create_case(incident, sex="female", age_min=30, age_max=40, found_on=date(2020, 6, 1))
    compatible = {
        "nothing known": {},
        "thirty on the day": {"sex": "female", "birth_date": date(1990, 6, 1)},
        "not yet forty-one": {"birth_date": date(1979, 6, 2), "last_seen": date(2020, 6, 1)},
        "long missing": {"birth_date": date(1940, 1, 1), "last_seen": date(1975, 1, 1)},
        "never last seen": {"birth_date": date(1940, 1, 1)},
    }
    incompatible = {
        "male": {"sex": "male"},
        "too young": {"birth_date": date(1991, 1, 1)},
        "too old": {"birth_date": date(1970, 1, 1), "last_seen": date(2020, 1, 1)},
    }
    for reference, fields in (compatible | incompatible).items():
        factories.create_subject(incident, reference=reference, **fields)
    assert {subject.reference for subject in filter_by_demographics(Subject.objects.all(), case)} == set(compatible)
    assert filter_by_demographics(Subject.objects.all(), factories.create_case(incident)).count() == len(
        compatible | incompatible
    )


def test_migration_marks_implants_in_stored_summaries(subject, examiner):
    findings = {36: Finding(Status.EXTRACTED, marks=frozenset({Mark.IMPLANT})), 37: Finding(Status.EXTRACTED)}
    saved_chart = charts.save_chart(charts.build_blank_chart(subject), findings, by=examiner)
    migration = import_module("matching.migrations.0009_implants_in_chart_summaries")
    migration.unmark_implants(apps, None)
    assert subject.charts.get().summary != saved_chart.summary
    migration.mark_implants(apps, None)
    assert subject.charts.get().summary == saved_chart.summary
