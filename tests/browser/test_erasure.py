"""Erasing a subject in the admin."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.services.core import jobs
from tests import casework, factories

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_erasure_page_polls_until_purge_finishes(
    case, subject, examiner, teammate, administrator, page_for, assert_accessible
):
    factories.create_radiograph(subject)
    casework.sign_comparison(case, subject, examiner, teammate)
    page = page_for(administrator)
    page.goto(reverse("admin:matching_subject_change", args=[subject.pk]))
    page.get_by_role("link", name="Erase for good").click()
    page.get_by_label("Request or order").fill("Order 7 of 2026")
    page.get_by_label("Reason for overriding").fill("The court ordered the report destroyed.")
    page.get_by_label("To confirm, type AM-001").fill("AM-001")
    assert_accessible(page)
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    jobs.drain_queues()
    expect(page.get_by_text("Their records, files and features are gone.")).to_be_visible(timeout=30_000)
    assert_accessible(page)
