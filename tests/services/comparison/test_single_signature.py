"""Signing alone under the office's policy, and the later review of such a report."""

import pytest

from matching.models import Case, Comparison, Snapshot
from matching.services.comparison import notices, review, single_signature, snapshots, tooth_table
from matching.services.core import blinding
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import cases
from tests import factories
from tests.casework import build_submission, create_chart, sign_alone, submit_second_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


@pytest.fixture
def signed(case, subject, examiner):
    for owner in (case, subject):
        create_chart(owner, "36 MO-S", examiner)
    return sign_alone(case, subject, examiner)


def test_default_policy_requires_two_signatures(case, subject, examiner):
    with pytest.raises(ServiceError, match="requires two signatures"):
        single_signature.sign_alone(case, subject, build_submission(case, subject, "possible"), by=examiner)
    assert not case.comparisons.exists()


def test_single_signature_identifies_and_states_that_nobody_reviewed(signed, incident, subject, examiner):
    contents = signed.snapshots.get().contents
    assert "not independently reviewed" in contents["review_status"]
    assert contents["opinion"] == "In my opinion, the remains in case PM-001 are those of Maja Lindqvist."
    assert Case.objects.get().status == Case.Status.IDENTIFIED
    other_case = factories.create_case(incident)
    create_chart(other_case, "36 MO-S", examiner)
    with pytest.raises(ServiceError, match="already identified in another case"):
        sign_alone(other_case, subject, examiner)


def test_later_review_is_blind_and_signs_new_version(signed, case, subject, examiner, teammate):
    first_version = signed.snapshots.values("text", "report").get()
    cases.add_comment(case, "Surely her.", by=examiner)
    cases.add_comment(case, "I have read this.", by=teammate)

    single_signature.request_review(signed, by=examiner, reviewer=teammate)
    assert blinding.is_blinded(teammate, case)
    comparison = submit_second_opinion(case, subject, teammate)

    contents = comparison.snapshots.get(number=2).contents
    assert [signer["name"] for signer in contents["signers"]] == ["examiner", "teammate"]
    assert contents["amends"].startswith("This replaces version 1")
    assert "could read the earlier signed version" in contents["review"]
    assert "could read colleagues' comments" in contents["review"]  # written after the first opinion
    assert comparison.snapshots.values("text", "report").get(number=1) == first_version
    assert list(snapshots.find_integrity_errors()) == []
    with pytest.raises(ConflictError, match="one signature"):
        single_signature.request_review(comparison, by=examiner, reviewer=teammate)


def test_declined_later_review_returns_to_signed_report(signed, examiner, teammate):
    single_signature.request_review(signed, by=examiner, reviewer=teammate)
    review.end_review(signed, by=teammate)
    assert single_signature.is_reviewable(signed)
    assert "stands with one signature" in notices.list_notices(examiner)[0].text


def test_dissent_cannot_be_overridden_by_signing_alone(signed, case, subject, examiner, teammate):
    single_signature.request_review(signed, by=examiner, reviewer=teammate)
    submit_second_opinion(case, subject, teammate, "excluded")
    with pytest.raises(ServiceError, match="needs two signatures"):
        sign_alone(case, subject, examiner)
    assert tooth_table.get_comparison(case, subject).state == Comparison.State.DISAGREED
    assert Snapshot.objects.count() == 1


def test_later_review_needs_another_examiner_and_unchanged_records(signed, case, examiner, teammate):
    with pytest.raises(ServiceError, match="another examiner"):
        single_signature.request_review(signed, by=teammate, reviewer=examiner)
    Case.objects.update(requester="The coroner")
    with pytest.raises(ServiceError, match="records have changed"):
        single_signature.request_review(signed, by=examiner, reviewer=teammate)


def test_amendment_can_be_signed_alone(signed, case, subject, examiner):
    review.begin_amendment(signed, by=examiner, reason="A new film")
    comparison = sign_alone(case, subject, examiner, "possible")
    contents = comparison.snapshots.get(number=2).contents
    assert [opinion["conclusion"] for opinion in contents["earlier_opinions"]] == ["Positive identification"]
    assert not comparison.identifies
