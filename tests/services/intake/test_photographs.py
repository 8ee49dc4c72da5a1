"""Tests of photographs as evidence."""

import io

import numpy as np
import pytest
from django.core.files.storage import default_storage
from django.urls import reverse
from PIL import ExifTags, Image

from matching.models import Case, Job, JobKind, Queue, Radiograph
from matching.services.analysis import reorientation
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import jobs
from matching.services.intake import uploads
from matching.services.storage import blob_store, pixel_data
from tests import sample_files

RED = (200, 70, 70)
BLUE = (40, 60, 210)


def create_pixels():
    """Return a 200 x 150 RGB array that is BLUE in its top left corner and RED elsewhere."""
    pixels = np.full((150, 200, 3), RED, np.uint8)
    pixels[:30, :30] = BLUE
    return pixels


def add_photograph(owner, user, content=None):
    content = content or sample_files.encode_image(Image.fromarray(create_pixels()))
    [result] = uploads.add_file(owner, "smile", content, by=user)
    assert result.outcome is uploads.Outcome.PHOTOGRAPH
    return Radiograph.objects.active_photographs().get(exhibit=result.exhibit)


def test_photograph_is_never_analysed_or_searched(case, examiner):
    photograph = add_photograph(case, examiner)
    reorientation.change_orientation(photograph, reorientation.ORIENTATION_CHANGES["right"], by=examiner, version=1)
    assert tuple(pixel_data.load_photograph(photograph)[0, -1]) == BLUE
    assert pixel_data.load_frames(photograph).shape == (1, 200, 150)
    assert not Job.objects.exists()
    assert not Case.objects.filter_searchable().exists()
    assert photograph.exhibit.note == ""


def test_thumbnail_is_in_colour_and_follows_exif_orientation(case, examiner, client_for):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    content = sample_files.encode_image(Image.fromarray(create_pixels()), "JPEG", exif=exif)
    photograph = add_photograph(case, examiner, content)
    response = client_for(examiner).get(reverse("radiograph-thumbnail", args=[photograph.uuid]))
    thumbnail = Image.open(io.BytesIO(response.content))
    assert thumbnail.size == (150, 200)
    assert thumbnail.getpixel((145, 5)) == pytest.approx(BLUE, abs=12)


def test_dicom_photograph_keeps_its_colours(case, examiner):
    content = sample_files.encode_dicom(create_pixels(), photometric="RGB", Modality="XC")
    assert np.array_equal(pixel_data.load_photograph(add_photograph(case, examiner, content)), create_pixels())


def test_lost_pixels_are_decoded_again(case, examiner):
    photograph = add_photograph(case, examiner)
    default_storage.delete(blob_store.PIXELS.get_path(photograph.pixels))
    assert np.array_equal(pixel_data.load_photograph(photograph), create_pixels())


def test_backfill_creates_rows_and_keeps_pending_reviews_valid(case, subject, examiner):
    add_photograph(case, examiner).delete()
    evidence_sha256 = EvidenceSet.load(case, subject).sha256
    for _ in range(2):
        jobs.enqueue_job(JobKind.EXTRACT_PHOTOGRAPHS, incident=case.incident, queue=Queue.BULK)
        jobs.drain_queues()
    photograph = Radiograph.objects.active_photographs().get()
    assert np.array_equal(pixel_data.load_photograph(photograph), create_pixels())
    assert EvidenceSet.load(case, subject).sha256 == evidence_sha256


def test_image_taken_for_a_radiograph_is_converted(case, examiner, client_for):
    [result] = uploads.add_file(case, "skull.png", sample_files.encode_image(sample_files.create_film()), by=examiner)
    url = reverse("radiograph-convert", args=[result.radiographs[0].uuid])
    client_for(examiner).post(url, {"version": result.exhibit.version})
    assert not Radiograph.objects.active().exists()
    assert Radiograph.objects.active_photographs().get().size == result.radiographs[0].size
