"""Tests that no order of signing, linking and merging both identifies and excludes one subject for one body."""

from itertools import permutations

import pytest
from django.db import transaction

from matching.models import Comparison
from matching.services.comparison import review
from matching.services.core.errors import ServiceError
from matching.services.merge import subject_merge
from matching.services.records import fragment_links
from tests import factories
from tests.casework import build_submission, sign_comparison, submit_first_opinion, submit_second_opinion

pytestmark = pytest.mark.usefixtures("stub_pdf_reports")


def merge_subjects(primary, duplicate, user):
    primary.refresh_from_db()
    duplicate.refresh_from_db()
    subject_merge.merge_subjects(
        primary=primary, duplicate=duplicate, by=user, versions=(primary.version, duplicate.version)
    )


@pytest.mark.parametrize("order", list(permutations(["identify", "exclude", "link", "merge"])), ids="-".join)
def test_step_that_completes_contradiction_is_rejected(
    order, incident, case, subject, examiner, teammate, administrator
):
    fragment = factories.create_case(incident)
    duplicate = factories.create_subject(incident)
    steps = {
        "identify": lambda: sign_comparison(case, subject, examiner, teammate),
        "exclude": lambda: sign_comparison(
            fragment, duplicate.merged_into or duplicate, examiner, teammate, "excluded"
        ),
        "link": lambda: fragment_links.link_cases(case, fragment, by=examiner, reason="Found together."),
        "merge": lambda: merge_subjects(subject, duplicate, administrator),
    }
    for name in order[:-1]:
        steps[name]()
    with pytest.raises(ServiceError, match="Amend"), transaction.atomic():
        steps[order[-1]]()


def test_pending_exclusion_is_not_signed_after_conflicting_link(
    incident, case, subject, examiner, teammate, administrator
):
    fragment = factories.create_case(incident)
    sign_comparison(case, subject, examiner, teammate)
    submit_first_opinion(fragment, subject, examiner, teammate, "excluded")
    fragment_links.link_cases(case, fragment, by=administrator, reason="Found together.")
    with pytest.raises(ServiceError, match="identified as this person"):
        submit_second_opinion(fragment, subject, teammate, "excluded")
    assert not Comparison.objects.filter(excludes=True).exists()


def test_reviewer_can_dissent_with_exclusion(incident, case, subject, examiner, teammate):
    fragment = factories.create_case(incident)
    sign_comparison(case, subject, examiner, teammate)
    fragment_links.link_cases(case, fragment, by=examiner, reason="Found together.")
    submit_first_opinion(fragment, subject, examiner, teammate)
    assert submit_second_opinion(fragment, subject, teammate, "excluded").state == Comparison.State.DISAGREED


def test_merge_counts_exclusions_of_previously_merged_records(
    incident, case, subject, examiner, teammate, administrator
):
    duplicate = factories.create_subject(incident)
    identified = factories.create_subject(incident)
    sign_comparison(case, subject, examiner, teammate, "insufficient")
    sign_comparison(case, duplicate, examiner, teammate, "excluded")
    merge_subjects(subject, duplicate, administrator)
    sign_comparison(case, identified, examiner, teammate)
    with pytest.raises(ServiceError, match="excluded as the other"):
        merge_subjects(subject, identified, administrator)


def test_merged_record_cannot_be_amended_to_exclude_identified_subject(
    incident, case, subject, examiner, teammate, administrator
):
    duplicate = factories.create_subject(incident)
    comparison = sign_comparison(case, duplicate, examiner, teammate, "insufficient")
    sign_comparison(case, subject, examiner, teammate)
    merge_subjects(subject, duplicate, administrator)
    review.begin_amendment(comparison, by=examiner, reason="New films.")
    with pytest.raises(ServiceError, match="identified as this person"):
        review.submit_first_opinion(
            case, duplicate, build_submission(case, duplicate, "excluded"), by=examiner, reviewer=teammate
        )
