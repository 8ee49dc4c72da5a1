"""A comparison whose records have changed lists the changes."""

import pytest
from django.utils import timezone

from matching.engine.charts import winid
from matching.engine.charts.notation import Notation
from matching.models import Opinion
from matching.services.comparison import record_changes, review
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.records import charts, incidents
from tests import factories
from tests.casework import sign_comparison, submit_first_opinion, submit_second_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


def list_changes(comparison):
    return record_changes.list_changes(comparison, EvidenceSet.load(comparison.case, comparison.subject), Notation.FDI)


def test_renamed_incident_is_listed_until_next_first_opinion(incident, case, subject, examiner, teammate, admin_user):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    assert list_changes(comparison) == []
    incidents.edit_incident(incident, by=admin_user, version=1, name="Ferry 2027")
    expected = ["The remains: incident changed from “Ferry” to “Ferry 2027”."]
    assert list_changes(comparison) == expected
    review.return_to_examiner(comparison, by=teammate)
    assert list_changes(comparison) == expected
    assert list_changes(submit_first_opinion(case, subject, examiner, teammate)) == []


@pytest.mark.parametrize("record_conclusion", [submit_first_opinion, sign_comparison])
def test_changes_to_files_and_charts_are_listed(record_conclusion, case, subject, examiner, teammate):
    withdrawn = factories.create_radiograph(subject).exhibit
    confirmed = factories.create_radiograph(case)
    comparison = record_conclusion(case, subject, examiner, teammate)
    withdrawn.retired_at = timezone.now()
    withdrawn.save()
    confirmed.side_confirmed = True
    confirmed.save()
    added = factories.create_radiograph(subject).exhibit
    charts.save_chart(case.charts.get(), winid.parse_record("36 MO-S 37 V", Notation.FDI), by=examiner, version=1)

    confirmation, *others = list_changes(comparison)
    assert confirmation.startswith(f"PM file {confirmed.exhibit.name}: radiographs changed")
    assert confirmation.endswith("side confirmed”.")
    assert others == [
        f"AM file {added.name} was added.",
        f"AM file {withdrawn.name} was withdrawn.",
        "PM chart: findings changed for FDI 37.",
    ]


def test_opinion_without_stored_records_lists_logged_edits(incident, case, subject, examiner, teammate, admin_user):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    Opinion.objects.update(records={})
    incidents.edit_incident(incident, by=admin_user, version=1, name="Ferry 2027")
    (change,) = list_changes(comparison)
    assert change.startswith("admin edited incident, ")
    incidents.edit_incident(incident, by=admin_user, version=2, name="Ferry")
    assert submit_second_opinion(case, subject, teammate).identifies
