"""Worklist notices about comparisons."""

import pytest
from django.contrib.auth.models import User

from matching.models import Exhibit, Role
from matching.services.comparison import notices, review
from matching.services.merge import subject_merge
from matching.services.records import incidents
from tests import factories
from tests.casework import create_chart, sign_comparison, submit_first_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


def list_texts(user):
    return [notice.text for notice in notices.list_notices(user)]


@pytest.mark.parametrize("side", ["am", "pm"])
def test_new_radiograph_notifies_both_signers(side, incident, case, subject, examiner, teammate):
    owner = subject if side == "am" else case
    factories.create_radiograph(owner)
    comparison = sign_comparison(case, subject, examiner, teammate, "insufficient")
    assert list_texts(examiner) == []

    factories.create_radiograph(owner)
    expected = ["A radiograph or chart has arrived since “Insufficient evidence” was signed."]
    assert list_texts(examiner) == list_texts(teammate) == expected
    assert list_texts(factories.create_member(incident, "bystander")) == []

    notices.dismiss_notices(comparison, by=examiner)
    assert (list_texts(examiner), list_texts(teammate)) == ([], expected)
    factories.create_radiograph(owner)
    assert list_texts(examiner) == expected

    review.begin_amendment(comparison, by=examiner, reason="New films.")
    sign_comparison(case, subject, examiner, teammate, "insufficient")
    assert list_texts(examiner) == list_texts(teammate) == []


def test_older_radiograph_arriving_by_merge_is_noticed(incident, case, subject, examiner, teammate, administrator):
    duplicate = factories.create_subject(incident)
    factories.create_radiograph(duplicate)
    sign_comparison(case, subject, examiner, teammate, "possible")
    subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
    assert len(list_texts(examiner)) == 1
    Exhibit.objects.update(retired_at=subject.created_at)
    assert list_texts(examiner) == []


def test_new_chart_is_noticed_unless_user_is_blinded(incident, case, subject, examiner, teammate):
    sign_comparison(case, subject, examiner, teammate, "insufficient")
    submit_first_opinion(case, factories.create_subject(incident), examiner, teammate)
    create_chart(subject, "11 X", examiner)
    assert (len(list_texts(examiner)), list_texts(teammate)) == (1, [])


def test_declined_review_notifies_first_examiner(case, subject, examiner, teammate):
    review.end_review(submit_first_opinion(case, subject, examiner, teammate), by=examiner)
    assert list_texts(examiner) == []
    for _ in range(2):
        comparison = submit_first_opinion(case, subject, examiner, teammate)
        assert list_texts(examiner) == []
        review.end_review(comparison, by=teammate)
        assert list_texts(examiner) == ["teammate declined or ended the review. Conclude again and name a reviewer."]
        notices.dismiss_notices(comparison, by=examiner)
        assert list_texts(examiner) == list_texts(teammate) == []


@pytest.mark.parametrize("change", ["demoted", "removed", "deactivated"])
def test_unavailable_reviewer_is_reported(change, incident, case, subject, examiner, teammate, administrator):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    assert list_texts(examiner) == list_texts(administrator) == []
    if change == "deactivated":
        User.objects.filter(pk=teammate.pk).update(is_active=False)
    else:
        role = Role.VIEWER if change == "demoted" else None
        incidents.set_role(incident, teammate, role, by=administrator, previous_role=Role.EXAMINER)
    stall_reason = notices.get_stall_reason(comparison)
    assert "waits for teammate" in stall_reason
    assert list_texts(examiner) == list_texts(administrator) == [stall_reason]
    review.end_review(comparison, by=examiner)
    assert list_texts(examiner) == list_texts(administrator) == []


def test_reviewer_is_notified_when_examiner_of_returned_comparison_is_deactivated(case, subject, examiner, teammate):
    review.return_to_examiner(submit_first_opinion(case, subject, examiner, teammate), by=teammate)
    User.objects.filter(pk=examiner.pk).update(is_active=False)
    assert "waits for examiner" in list_texts(teammate)[0]
