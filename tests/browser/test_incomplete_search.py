"""The result page of a search that is repeated automatically."""

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from matching.models import Job, Search
from matching.services.search import search_requests
from matching.services.search.search_runner import INCOMPLETE_REASON
from tests import factories

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_incomplete_search_redirects_to_repeated_search(page_for, case, subject, examiner, assert_accessible):
    incomplete_search = factories.create_search(case, [subject], verdict="incomplete", by=examiner)
    Search.objects.update(am_unanalysed=3, failed_analyses=1, reason=INCOMPLETE_REASON)
    repeated_search = search_requests.request_repeat(incomplete_search)
    page = page_for(examiner)

    page.goto(incomplete_search.get_absolute_url())
    expect(page.get_by_text("This search is repeated automatically")).to_be_visible()
    assert_accessible(page)

    Search.objects.filter(pk=repeated_search.pk).update(finished_at=timezone.now(), verdict="weak")
    Job.objects.update(state=Job.State.DONE)
    page.wait_for_url(f"**{repeated_search.get_absolute_url()}")

    page.goto(incomplete_search.get_absolute_url())
    expect(page.get_by_role("link", name="Open the repeat of this search")).to_be_visible()
