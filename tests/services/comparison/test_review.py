"""Opinions, blinded review, signature and amendment of a comparison."""

from datetime import date

import pytest
from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction

from matching.engine.charts.comparison import Outcome
from matching.models import Case, Comparison, Event, Snapshot
from matching.services.comparison import notices, review, snapshots, tooth_table
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import blinding
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.records import charts, fragment_links, identification_rules
from matching.services.storage import blob_store
from tests import factories
from tests.casework import build_submission, create_chart, sign_comparison, submit_first_opinion, submit_second_opinion

State = Comparison.State

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


def override_tooth(case, subject, by, tooth=36, reason="The AM chart has the wrong side."):
    digest = EvidenceSet.load(case, subject).sha256
    tooth_table.override_outcome(
        case, subject, tooth, Outcome.EXPLAINABLE, by=by, reason=reason, evidence_sha256=digest
    )


def test_agreement_signs_and_identifies(case, subject, examiner, teammate):
    submit_first_opinion(case, subject, examiner, teammate)
    assert Case.objects.get().status == Case.Status.IN_REVIEW
    assert blinding.is_blinded(teammate, case)
    assert review.list_pending_comparisons(teammate).count() == 1
    assert review.list_pending_comparisons(examiner).count() == 0

    comparison = submit_second_opinion(case, subject, teammate)
    assert (comparison.state, comparison.identifies) == (State.SIGNED, True)
    assert Case.objects.get().status == Case.Status.IDENTIFIED
    assert not blinding.is_blinded(teammate, case)
    assert [signer["name"] for signer in comparison.snapshots.get().contents["signers"]] == ["examiner", "teammate"]
    assert list(snapshots.find_integrity_errors()) == []


def test_disagreement_is_visible_to_both_examiners_only(case, subject, examiner, teammate, administrator):
    submit_first_opinion(case, subject, examiner, teammate, "positive")
    comparison = submit_second_opinion(case, subject, teammate, "possible")
    assert (comparison.state, comparison.conclusion, Snapshot.objects.count()) == (State.DISAGREED, "", 0)
    for user in (examiner, teammate):
        assert list(review.list_pending_comparisons(user)) == [comparison]
        assert [opinion.conclusion for opinion in review.list_visible_opinions(comparison, user)] == [
            "positive",
            "possible",
        ]
    assert review.list_visible_opinions(comparison, administrator) == []

    contents = sign_comparison(case, subject, examiner, administrator).snapshots.get().contents
    assert [opinion["name"] for opinion in contents["earlier_opinions"]] == ["examiner", "teammate"]
    assert "Limits to this independence" not in contents["review"]


def test_earlier_opinion_of_reviewer_is_declared(case, subject, examiner, teammate):
    submit_first_opinion(case, subject, examiner, teammate, "positive")
    submit_second_opinion(case, subject, teammate, "possible")
    snapshot = sign_comparison(case, subject, examiner, teammate).snapshots.get()
    assert "one of the earlier opinions" in snapshot.contents["review"]


def test_reviewer_must_be_another_examiner_of_incident(case, subject, examiner, teammate, viewer, outsider, admin_user):
    for ineligible_user in (examiner, viewer, outsider):
        with pytest.raises(ServiceError, match="another examiner"):
            submit_first_opinion(case, subject, examiner, ineligible_user)
    submit_first_opinion(case, subject, examiner, teammate)
    for unassigned_user in (examiner, admin_user):
        with pytest.raises(PermissionDenied):
            submit_second_opinion(case, subject, unassigned_user)


def test_concurrent_first_opinion_is_rejected(case, subject, examiner, teammate, administrator):
    submit_first_opinion(case, subject, examiner, teammate)
    for second_examiner in (teammate, administrator):
        with pytest.raises(ConflictError):
            submit_first_opinion(case, subject, second_examiner, examiner, "excluded")


def test_conclusion_must_belong_to_incident_scale(incident, case, subject, examiner, teammate):
    with pytest.raises(ServiceError, match="ABFO"):
        submit_first_opinion(case, subject, examiner, teammate, "probable")
    incident.scale = "interpol"
    incident.save()
    assert not sign_comparison(case, subject, examiner, teammate, "probable").identifies


def test_identification_requires_records_on_both_sides(case, subject, examiner, teammate):
    with pytest.raises(ServiceError, match="on each side"):
        review.submit_first_opinion(case, subject, build_submission(case, subject), by=examiner, reviewer=teammate)


def test_each_signer_must_override_unexplainable_discrepancy(case, subject, examiner, teammate):
    create_chart(subject, "36 X", examiner)
    create_chart(case, "36 V", examiner)
    with pytest.raises(ServiceError, match="FDI 36"):
        submit_first_opinion(case, subject, examiner, teammate)
    with pytest.raises(ServiceError, match="reason"):
        override_tooth(case, subject, examiner, reason=" ")
    override_tooth(case, subject, examiner)
    submit_first_opinion(case, subject, examiner, teammate)
    with pytest.raises(ConflictError):
        override_tooth(case, subject, examiner)
    with pytest.raises(ServiceError, match="FDI 36"):
        submit_second_opinion(case, subject, teammate)
    override_tooth(case, subject, teammate)
    rows = submit_second_opinion(case, subject, teammate).snapshots.get().contents["rows"]
    assert [override["by"] for row in rows for override in row["overrulings"]] == ["examiner", "teammate"]


def test_override_expires_when_finding_changes(case, subject, examiner, teammate):
    create_chart(subject, "36 MOD", examiner)
    create_chart(case, "36 V", examiner)
    override_tooth(case, subject, examiner)
    create_chart(subject, "36 X", examiner, charted_on=date(2020, 1, 1))
    with pytest.raises(ServiceError, match="FDI 36"):
        submit_first_opinion(case, subject, examiner, teammate)


def test_override_stored_by_first_release_still_applies(case, subject, examiner, teammate):
    create_chart(subject, "36 X", examiner)
    create_chart(case, "36 V", examiner)
    comparison = tooth_table.open_comparison(case, subject, by=examiner)
    comparison.overrulings.create(
        examiner=examiner, tooth=36, am="extracted", pm="sound", outcome=Outcome.EXPLAINABLE, reason="Wrong side."
    )
    assert submit_first_opinion(case, subject, examiner, teammate).state == State.IN_REVIEW


def test_review_is_rejected_after_records_change(case, subject, examiner, teammate):
    submit_first_opinion(case, subject, examiner, teammate)
    stale_submission = build_submission(case, subject)
    factories.create_radiograph(subject)
    comparison = tooth_table.get_comparison(case, subject)
    with pytest.raises(ConflictError, match="since you opened"):
        review.submit_review(comparison, stale_submission, by=teammate)
    with pytest.raises(ConflictError, match="since the first examiner"):
        submit_second_opinion(case, subject, teammate)

    review.return_to_examiner(comparison, by=teammate)
    assert blinding.is_blinded(teammate, case)
    assert list(review.list_pending_comparisons(examiner)) == [comparison]
    assert sign_comparison(case, subject, examiner, teammate).state == State.SIGNED


def test_record_change_during_pdf_rendering_aborts_signature(case, subject, examiner, teammate, monkeypatch):
    submit_first_opinion(case, subject, examiner, teammate)
    prepare_snapshot = snapshots.prepare_snapshot

    def change_chart_and_prepare(*args):
        create_chart(subject, "11 X", examiner)
        return prepare_snapshot(*args)

    monkeypatch.setattr(snapshots, "prepare_snapshot", change_chart_and_prepare)
    with pytest.raises(ConflictError):
        submit_second_opinion(case, subject, teammate)
    assert (Snapshot.objects.count(), Comparison.objects.get().opinions.count()) == (0, 1)


def test_ending_review_unblinds_reviewer(case, subject, examiner, teammate, incident):
    comparison = submit_first_opinion(case, subject, examiner, teammate)
    with pytest.raises(PermissionDenied):
        review.end_review(comparison, by=factories.create_member(incident, "bystander"))
    review.end_review(comparison, by=examiner)
    assert not blinding.is_blinded(teammate, case)
    assert review.list_visible_opinions(comparison, teammate) == []
    assert Case.objects.get().status == Case.Status.OPEN


def test_snapshot_is_unchanged_by_edits_and_merges(incident, case, subject, examiner, teammate):
    snapshot = sign_comparison(case, subject, examiner, teammate).snapshots.get()
    with pytest.raises(ConflictError):
        override_tooth(case, subject, examiner)
    charts.save_chart(case.charts.get(), {}, by=examiner, version=1)
    primary = factories.create_subject(incident, family_name="Other")
    identification_rules.merge_casework(primary=primary, duplicate=subject)

    assert (Comparison.objects.get().subject, primary.charts.count()) == (primary, 1)
    assert Snapshot.objects.get().text == snapshot.text
    assert ["Family name", "Lindqvist"] in snapshot.contents["subject"]
    with pytest.raises(IntegrityError), transaction.atomic():
        snapshot.save()


def test_altered_snapshot_and_missing_report_are_detected(case, subject, examiner, teammate):
    snapshot = sign_comparison(case, subject, examiner, teammate).snapshots.get()
    Snapshot.objects.update(text=snapshot.text.replace("Lindqvist", "Other"))
    blob_store.REPORTS.delete(snapshot.report)
    assert len(list(snapshots.find_integrity_errors())) == 2


def test_amendment_creates_new_snapshot_version(case, subject, examiner, teammate):
    comparison = sign_comparison(case, subject, examiner, teammate)
    review.begin_amendment(comparison, by=examiner, reason="A slip.")
    review.drop_amendment(comparison, by=examiner)
    review.begin_amendment(comparison, by=examiner, reason="The AM films were another patient's.")
    assert Case.objects.get().status == Case.Status.IDENTIFIED

    first, second = sign_comparison(case, subject, examiner, teammate, "excluded").snapshots.all()
    assert (first.conclusion, second.conclusion, second.number) == ("positive", "excluded", 2)
    assert "another patient's" in second.contents["amends"]
    assert Case.objects.get().status == Case.Status.OPEN


def test_dropped_amendment_keeps_its_reason(case, subject, examiner, teammate, administrator):
    comparison = sign_comparison(case, subject, examiner, teammate)
    review.begin_amendment(comparison, by=examiner, reason="The films may be her sister's.")
    with pytest.raises(PermissionDenied, match="Only examiner"):
        review.drop_amendment(comparison, by=teammate)
    review.drop_amendment(comparison, by=administrator)
    assert [notice.text for notice in notices.list_notices(examiner)] == ["administrator dropped your amendment."]
    notices.dismiss_notices(comparison, by=examiner)
    assert notices.list_notices(examiner) == []

    review.begin_amendment(comparison, by=teammate, reason="New films.")
    (dropped,) = sign_comparison(case, subject, examiner, teammate).snapshots.last().contents["dropped_amendments"]
    assert (dropped["author"], dropped["dropped_by"]) == ("examiner", "administrator")
    assert dropped["reason"] == "The films may be her sister's."


def test_custody_log_does_not_reveal_conclusion(incident, examiner, teammate):
    logs = []
    for conclusion in ("positive", "excluded"):
        case = factories.create_case(incident)
        submit_first_opinion(case, factories.create_subject(incident), examiner, teammate, conclusion)
        logs.append(list(Event.objects.filter(case=case.uuid).values_list("action", "kind", "digest")))
    assert logs[0] == logs[1]


def test_case_cannot_be_identified_as_two_subjects(incident, case, subject, examiner, teammate):
    other_subject = factories.create_subject(incident)
    submit_first_opinion(case, other_subject, examiner, teammate)
    sign_comparison(case, subject, examiner, teammate)
    with pytest.raises(ServiceError, match="already identified"):
        submit_second_opinion(case, other_subject, teammate)
    with pytest.raises(IntegrityError), transaction.atomic():
        Comparison.objects.filter(subject=other_subject).update(identifies=True, conclusion="positive")


def test_identifying_subject_in_two_cases_requires_fragment_link(incident, case, subject, examiner, teammate):
    jaw, tooth = factories.create_case(incident), factories.create_case(incident)
    sign_comparison(case, subject, examiner, teammate)
    with pytest.raises(ServiceError, match="fragments"):
        submit_first_opinion(jaw, subject, examiner, teammate)

    fragment_links.link_cases(case, tooth, by=examiner, reason="Found together.")
    fragment_links.link_cases(jaw, tooth, by=examiner, reason="The tooth fits its socket.")
    assert sign_comparison(jaw, subject, examiner, teammate).identifies
    with pytest.raises(ServiceError, match="already identified"):
        submit_first_opinion(tooth, factories.create_subject(incident), examiner, teammate)
    with pytest.raises(ServiceError, match="Amend"):
        fragment_links.unlink_case(jaw, by=examiner)
    fragment_links.unlink_case(tooth, by=examiner)
    assert identification_rules.get_linked_case_ids(case) == {case.pk, jaw.pk}


def test_link_or_merge_of_different_identifications_is_rejected(incident, case, subject, examiner, teammate):
    other_case, other_subject = factories.create_case(incident), factories.create_subject(incident)
    sign_comparison(case, subject, examiner, teammate)
    sign_comparison(other_case, other_subject, examiner, teammate)
    with pytest.raises(ServiceError, match="different people"):
        fragment_links.link_cases(case, other_case, by=examiner, reason="Found together.")
    with pytest.raises(ServiceError, match="different cases"):
        identification_rules.merge_casework(primary=subject, duplicate=other_subject)


def test_exclusion_on_linked_fragment_blocks_identification(incident, case, subject, examiner, teammate):
    jaw = factories.create_case(incident)
    sign_comparison(jaw, subject, examiner, teammate, "excluded")
    fragment_links.link_cases(case, jaw, by=examiner, reason="Found together.")
    with pytest.raises(ServiceError, match="excluded"):
        submit_first_opinion(case, subject, examiner, teammate)
