"""Merge of two subjects that have copies of the same file."""

from datetime import date

import pytest
from django.urls import reverse

from matching.engine.types.orientation import Orientation
from matching.models import ConcordancePoint, HandAlignment, Radiograph
from matching.readers.images.sheets import create_rectangle
from matching.services.analysis import reorientation
from matching.services.comparison import image_annotations
from matching.services.intake import patient_mismatch, sheet_splitting, uploads
from matching.services.maintenance import integrity
from matching.services.merge import subject_merge
from tests import factories, markings, sample_files

TAKEN_ON = date(2019, 3, 14)


@pytest.fixture
def duplicate(incident):
    return factories.create_subject(incident, reference="AM-002", family_name="Berg", given_names="Maja")


@pytest.fixture
def merge_subjects(subject, duplicate, administrator):
    def merge_and_get_films():
        subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
        assert list(integrity.find_integrity_errors()) == []
        return list(Radiograph.objects.active().filter_by_owner(subject))

    return merge_and_get_films


@pytest.fixture(scope="module")
def png_bytes():
    return sample_files.encode_image(sample_files.create_film())


def upload_radiograph(owner, data, **options):
    return uploads.add_file(owner, "film", data, by=None, **options)[0].radiographs[0]


@pytest.mark.parametrize("was_dismissed", [False, True])
def test_shared_dicom_is_searched_once_and_inherits_exposure_date(
    subject, duplicate, examiner, merge_subjects, was_dismissed
):
    data = sample_files.encode_dicom(sample_files.create_film(), PatientName="Berg^Maja")
    queried = upload_radiograph(subject, data)
    upload_radiograph(duplicate, data, taken_on=TAKEN_ON)
    if was_dismissed:
        patient_mismatch.resolve_mismatch(queried.exhibit, same_person=False, by=examiner)
    [film] = merge_subjects()
    assert (film, film.taken_on, film.job.state) == (queried, TAKEN_ON, "queued")
    assert subject.revisions.filter(after=str(TAKEN_ON)).exists()


def test_merge_accepts_only_mismatches_for_merged_names(subject, duplicate, merge_subjects):
    names = [(subject, "Berg^Maja"), (duplicate, "Lindqvist^Maja"), (duplicate, "Ek^Liv")]
    films = [
        upload_radiograph(owner, sample_files.encode_dicom(sample_files.create_film(), PatientName=name))
        for owner, name in names
    ]
    assert not Radiograph.objects.active().exists()
    assert merge_subjects() == films[:2]


def test_primary_copy_inherits_orientation_markings_and_links(
    case, subject, duplicate, examiner, client_for, png_bytes, merge_subjects
):
    pm = factories.create_radiograph(case)
    primary_film = upload_radiograph(subject, png_bytes)
    film = upload_radiograph(duplicate, png_bytes)
    reorientation.change_orientation(film, Orientation(mirrored=True), by=examiner, version=film.version)
    markings.add_point(pm, primary_film, examiner, note="First")
    markings.add_point(pm, film, examiner, note="Second")
    markings.add_alignment(pm, film, examiner)
    correction = markings.add_correction(film, examiner)
    assert subject_merge.describe_losses(primary=subject, duplicate=duplicate) == []

    [merged_film] = merge_subjects()

    assert (merged_film, merged_film.mirrored) == (primary_film, True)
    assert merged_film.correction.outlines == correction.outlines
    points = image_annotations.list_visible_markings(ConcordancePoint, case, subject, examiner)
    assert [(point.number, point.note, point.am) for point in points] == [
        (1, "First", primary_film),
        (2, "Second", primary_film),
    ]
    assert image_annotations.list_visible_markings(HandAlignment, case, subject, examiner).get().am == primary_film
    old_link = reverse("light-box", args=[case.uuid, duplicate.uuid], query={"pm": pm.uuid, "am": film.uuid})
    assert client_for(examiner).get(old_link, follow=True).context["pair"].am == primary_film


def test_primary_copy_adopts_manual_crop_of_duplicate(subject, duplicate, examiner, png_bytes, merge_subjects):
    upload_radiograph(subject, png_bytes, taken_on=TAKEN_ON)
    sheet = sheet_splitting.open_sheet(upload_radiograph(duplicate, png_bytes).exhibit, 0)
    sheet_splitting.split_sheet(sheet, [create_rectangle(10, 10, 210, 160)], by=examiner, version=1)
    [film] = merge_subjects()
    assert (film.size, film.taken_on, film.job.state) == ((200, 150), TAKEN_ON, "queued")


def test_merge_page_lists_conflicting_dates(subject, duplicate, administrator, client_for, png_bytes, merge_subjects):
    upload_radiograph(subject, png_bytes, taken_on=TAKEN_ON)
    upload_radiograph(duplicate, png_bytes, taken_on=date(2001, 1, 1))
    page = client_for(administrator).get(reverse("admin:matching_subject_merge", args=[subject.uuid, duplicate.uuid]))
    assert "2001-01-01 is replaced by 2019-03-14" in page.text
    assert "2019-03-14 is replaced by 2001-01-01" in page.text
    assert [film.taken_on for film in merge_subjects()] == [TAKEN_ON]
