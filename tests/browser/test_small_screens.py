"""Pages on a phone and in print, with long references and names."""

import pytest
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from matching.models import MatchListEntry
from tests import factories

pytestmark = pytest.mark.browser

MAX_HEADER_HEIGHT_PX = 90
OVERFLOW_SCRIPT = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.mark.slow
def test_outcome_is_recorded_on_a_phone_and_pages_fit(incident, examiner, page_for):
    examiner.first_name, examiner.last_name = "Ingrid", "Bergström-Oyelaran"
    examiner.save()
    case = factories.create_case(incident, reference="PM" + "0123456789" * 6, assignee=examiner)
    other_case = factories.create_case(incident)
    subject = factories.create_subject(incident, reference="AM" + "0123456789" * 6, family_name="Lindqvist")
    search = factories.create_search(other_case, [factories.create_subject(incident), subject], by=examiner)
    MatchListEntry.objects.create(case=other_case, search=search, as_of=timezone.now())
    page = page_for(examiner)
    page.set_viewport_size({"width": 390, "height": 844})

    page.goto(case.get_absolute_url())
    expect(page.get_by_role("region", name="Details")).to_contain_text("Ingrid Bergström-Oyelaran")
    page.get_by_role("link", name="Record the outcome").click()
    page.get_by_label("Identified by").select_option("dna")
    page.get_by_label("AM subject").fill(subject.reference)
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("region", name="Outcome")).to_contain_text("Lindqvist")

    urls = [record.get_absolute_url() for record in (case, subject, search, incident)]
    urls += [reverse("board", args=[incident.uuid]), reverse("subjects"), reverse("worklist")]
    for url in urls:
        page.goto(url)
        assert page.evaluate(OVERFLOW_SCRIPT) == 0, url
        assert page.locator(".top").bounding_box()["height"] < MAX_HEADER_HEIGHT_PX
    assert page.locator("#cases").evaluate("table => table.scrollWidth - table.clientWidth") == 0

    page.emulate_media(media="print")
    expect(page.locator(".top")).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
