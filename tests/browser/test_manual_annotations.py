"""Operations that discard manual points or outlines."""

import json

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from matching.models import Correction, Radiograph
from matching.readers.images.sheets import create_rectangle
from tests import factories, markings, synthetic_films

pytestmark = pytest.mark.browser


@pytest.mark.slow
def test_crop_requires_confirmation_to_drop_point(page_for, examiner, case, subject, assert_accessible):
    radiograph = synthetic_films.upload_film(case, synthetic_films.render_film(0))
    markings.add_point(radiograph, factories.create_radiograph(subject), examiner, (5, 5))
    page = page_for(examiner)
    page.goto(reverse("exhibit-sheet", args=[radiograph.exhibit.uuid, 1]))
    expect(page.get_by_text("1 film on this page")).to_be_visible()
    films = json.dumps([create_rectangle(40, 40, 300, 250)])
    page.locator("[name=films]").evaluate("(input, films) => { input.value = films; input.form.submit(); }", films)
    expect(page.get_by_text("Not saved yet")).to_be_visible()
    assert Radiograph.objects.active().filter_by_owner(case).get() == radiograph
    assert_accessible(page)

    page.get_by_label("Points of concordance that fit none").check()
    page.get_by_role("button", name="Save the split").click()
    expect(page.get_by_text("were saved")).to_be_visible()
    assert Radiograph.objects.active().filter_by_owner(case).get().size == (260, 210)


@pytest.mark.slow
def test_automatic_outlines_are_restored(page_for, examiner, case):
    radiograph = factories.create_radiograph(case)
    markings.add_correction(radiograph, examiner)
    radiograph.analyses.update(corrected_by=examiner)
    page = page_for(examiner)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(reverse("radiograph", args=[radiograph.uuid]))
    page.get_by_role("button", name="Restore automatic outlines").click()
    expect(page.get_by_text("are discarded")).to_be_visible()
    assert not Correction.objects.exists()
