"""The display of search verdicts."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Radiograph
from matching.services.records import retirement
from tests import factories
from tests.search_results import save_search

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_verdict_is_shown_on_result_worklist_and_match_list(
    incident, case, subject, examiner, page_for, assert_accessible
):
    other_subject = factories.create_subject(incident, reference="AM-002", family_name="Okafor", given_names="Ngozi")
    conflicting_search = save_search(
        case,
        dental=[(subject, 20, 1e-8), (other_subject, 8, 0.0027)],
        angiography=[(other_subject, 30, 1e-9), (subject, 1, 0.9)],
        mirrored=[subject],
    )
    Radiograph.objects.update(side_confirmed=True)
    save_search(factories.create_case(incident), dental=[(subject, 20, 1e-8), (other_subject, 19, 1e-7)])
    credible_search = save_search(
        factories.create_case(incident), dental=[(factories.create_subject(incident), 20, 1e-8)]
    )
    page = page_for(examiner)

    for url in (conflicting_search.get_absolute_url(), reverse("worklist"), reverse("board", args=[incident.uuid])):
        page.goto(url)
        expect(page.get_by_text(f"The teeth point to {subject}").first).to_be_visible()
        assert_accessible(page)

    page.goto(credible_search.get_absolute_url())
    expect(page.get_by_role("heading", name="Credible candidate")).to_be_visible()
    radiograph = Radiograph.objects.filter_by_owner(credible_search.case).get()
    retirement.retire_record(radiograph, by=examiner, version=radiograph.version)
    page.reload()
    expect(page.get_by_role("heading", name="Out of date")).to_be_visible()
    assert_accessible(page)
