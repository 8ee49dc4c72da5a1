"""Examiner-entered data follows a radiograph when its page is cropped again."""

from datetime import date

import numpy as np
import pytest
from django.urls import reverse
from scipy.ndimage import center_of_mass

from matching.engine.types.geometry import transform_points
from matching.engine.types.orientation import Orientation
from matching.models import ConcordancePoint, HandAlignment, Radiograph
from matching.readers.images.sheets import create_rectangle
from matching.services.comparison import image_annotations
from matching.services.core.errors import ConfirmationRequiredError, ServiceError
from matching.services.intake import sheet_splitting
from matching.services.records import retirement
from matching.services.storage import blob_store, pixel_data
from tests import casework, factories, markings, sample_files

LANDMARK = (150, 110)
TAKEN_ON = date(2019, 3, 14)
WHOLE_PAGE = create_rectangle(0, 0, 320, 240)
INSET = create_rectangle(30, 20, 300, 230)
TILTED = ((32.0, 12.0), (300.0, 28.0), (290.0, 232.0), (20.0, 214.0))
LEFT_HALF = create_rectangle(0, 0, 140, 240)
RIGHT_HALF = create_rectangle(140, 0, 320, 240)


def create_film(owner, orientation=None, **fields):
    """Return a radiograph that is black except for a 5 x 5 square at LANDMARK."""
    page = np.zeros((240, 320), np.uint8)
    x, y = LANDMARK
    page[y - 2 : y + 3, x - 2 : x + 3] = 255
    sha256 = blob_store.ORIGINALS.put(sample_files.encode_image(page))
    exhibit = owner.exhibits.create(sha256=sha256, size=1, name="film.png", kind="image")
    film = Radiograph(
        exhibit=exhibit, crop={"page": 0, "corners": None}, **pixel_data.store_frames(page[None]), **fields
    )
    film.orientation = orientation or Orientation()
    film.save()
    return film


def locate_landmark(film):
    return np.array(center_of_mass(pixel_data.load_frames(film)[0])[::-1])


def split_page(film, *corners, by, **options):
    """Replace the crops on the page of `film` with `corners`, and return its active radiographs."""
    film.exhibit.refresh_from_db()
    sheet = sheet_splitting.open_sheet(film.exhibit, 0)
    sheet_splitting.split_sheet(sheet, list(corners), by=by, version=film.exhibit.version, **options)
    return list(Radiograph.objects.active().filter(exhibit=film.exhibit))


@pytest.mark.parametrize("side", ["pm", "am"])
@pytest.mark.parametrize("corners", [INSET, TILTED])
@pytest.mark.parametrize("orientation", [Orientation(), Orientation(1, True)])
def test_crop_preserves_fields_markings_and_correction_coordinates(case, subject, examiner, side, corners, orientation):
    fields = {"taken_on": TAKEN_ON, "side_confirmed": True}
    films = {"pm": create_film(case, orientation, **fields), "am": create_film(subject, orientation, **fields)}
    landmark = locate_landmark(films[side])
    markings.add_point(films["pm"], films["am"], examiner, landmark, landmark)
    pair = image_annotations.RadiographPair(case, subject, films["pm"], films["am"])
    image_annotations.save_manual_alignment(
        pair, markings.POINT_PAIRS, markings.POINT_PAIRS, (0, 0), mirrored=False, by=examiner
    )
    correction = markings.add_correction(films[side], examiner)
    correction.outlines["teeth"][1]["outline"] = (factories.build_box(-9, -9, 9, 9) + landmark).tolist()
    correction.save()

    [cropped] = split_page(films[side], corners, by=examiner)

    films[side] = cropped
    expected = [locate_landmark(films["pm"]), locate_landmark(films["am"])]
    [point], [alignment] = image_annotations.list_markings_by_authors(case.comparisons.get(), [examiner])
    assert (cropped.orientation, cropped.taken_on, cropped.side_confirmed) == (orientation, TAKEN_ON, True)
    assert (point.note, getattr(point, side), getattr(alignment, side)) == ("Root apex", cropped, cropped)
    np.testing.assert_allclose(image_annotations.get_point_coordinates(point), expected, atol=0.2)
    aligned = transform_points(expected[0], image_annotations.get_alignment_transform(alignment))
    np.testing.assert_allclose(aligned, expected[1], atol=0.2 + alignment.alignment_residual)
    [tooth] = [tooth for tooth in cropped.correction.dentition.teeth if tooth.fdi == 36]
    np.testing.assert_allclose(tooth.outline.mean(axis=0), locate_landmark(cropped), atol=0.2)


def test_point_outside_crop_requires_confirmation_and_is_restored_by_wider_crop(case, subject, examiner):
    film = create_film(case)
    markings.add_point(film, factories.create_radiograph(subject), examiner, (5, 5))
    with pytest.raises(ConfirmationRequiredError) as exception_info:
        split_page(film, INSET, by=examiner)
    assert list(Radiograph.objects.active().filter_by_owner(case)) == [film]

    split_page(film, INSET, by=examiner, accepted_losses=exception_info.value.losses)
    assert not image_annotations.list_visible_markings(ConcordancePoint, case, subject, examiner)
    split_page(film, WHOLE_PAGE, by=examiner)
    [point] = image_annotations.list_visible_markings(ConcordancePoint, case, subject, examiner)
    assert image_annotations.get_point_coordinates(point)[0] == [5, 5]


def test_crop_cannot_remove_evidence_under_review(case, subject, examiner, teammate):
    film = create_film(case)
    markings.add_point(film, factories.create_radiograph(subject), examiner, (5, 5))
    casework.submit_first_opinion(case, subject, examiner, teammate)
    with pytest.raises(ServiceError, match="under review"):
        split_page(film, INSET, by=teammate)


def test_split_assigns_markings_by_position_and_resets_side_confirmation(case, subject, examiner):
    film = create_film(case, taken_on=TAKEN_ON, side_confirmed=True)
    am = factories.create_radiograph(subject)
    markings.add_point(film, am, examiner, (200, 50))
    markings.add_alignment(film, am, examiner)
    with pytest.raises(ConfirmationRequiredError, match="side confirmed again") as exception_info:
        split_page(film, LEFT_HALF, RIGHT_HALF, by=examiner)
    left, right = split_page(film, LEFT_HALF, RIGHT_HALF, by=examiner, accepted_losses=exception_info.value.losses)
    assert (ConcordancePoint.objects.get().pm, HandAlignment.objects.get().pm) == (right, left)
    assert {(half.taken_on, half.side_confirmed) for half in (left, right)} == {(TAKEN_ON, False)}


def test_films_keep_separate_dates_and_joining_requires_confirmation(case, examiner):
    left, _ = split_page(create_film(case, taken_on=TAKEN_ON), LEFT_HALF, RIGHT_HALF, by=examiner)
    Radiograph.objects.filter(pk=left.pk).update(taken_on=date(2001, 1, 1))
    films = split_page(left, create_rectangle(0, 9, 140, 240), create_rectangle(140, 9, 320, 240), by=examiner)
    assert [film.taken_on for film in films] == [date(2001, 1, 1), TAKEN_ON]
    with pytest.raises(ConfirmationRequiredError, match="2001-01-01 is replaced by 2019-03-14"):
        split_page(left, WHOLE_PAGE, by=examiner)


def test_redrawn_film_inherits_from_retired_film(case, examiner):
    film = create_film(case, Orientation(2), taken_on=TAKEN_ON)
    split_page(film, by=examiner)
    [redrawn] = split_page(film, INSET, by=examiner)
    assert (redrawn.orientation, redrawn.taken_on) == (Orientation(2), TAKEN_ON)


def test_light_box_link_resolves_after_repeated_crops_and_retirement(case, subject, examiner, client_for):
    fallback_film = factories.create_radiograph(case)
    pm = create_film(case)
    am = create_film(subject)
    split_page(pm, INSET, by=examiner)
    [new_pm] = split_page(pm, TILTED, by=examiner)
    [new_am] = split_page(am, INSET, by=examiner)
    client = client_for(examiner)
    url = reverse("light-box", args=[case.uuid, subject.uuid])
    pair = client.get(url, {"pm": pm.uuid, "am": am.uuid}).context["pair"]
    assert (pair.pm, pair.am) == (new_pm, new_am)

    retirement.retire_record(new_pm, by=examiner, version=new_pm.version)
    response = client.get(url, {"pm": pm.uuid, "am": am.uuid})
    assert response.context["pair"].pm == fallback_film
    assert "so another radiograph is shown" in response.text
