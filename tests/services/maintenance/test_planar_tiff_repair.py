"""The upgrade job that decodes planar TIFFs again."""

from io import BytesIO

import numpy as np
import pytest
import tifffile
from PIL import Image

from matching.models import Event, EventAction, Job, JobKind, Radiograph
from matching.services.core import jobs
from matching.services.maintenance import integrity
from matching.services.storage import blob_store, pixel_data
from tests import factories, markings, synthetic_films


def add_tiff(owner, **options):
    plane = np.asarray(Image.open(BytesIO(synthetic_films.render_film(0))).convert("L"), np.uint16) * 257
    buffer = BytesIO()
    tifffile.imwrite(buffer, np.stack([plane] * 3), photometric="rgb", planarconfig="separate", **options)
    radiograph = synthetic_films.upload_film(owner, buffer.getvalue(), "film.tif")
    Job.objects.update(state=Job.State.DONE)
    radiograph.analysis = radiograph.analyses.create(
        modality="dental", view="bitewing", width=256, height=256, features=blob_store.FEATURES.put(b"stored features")
    )
    radiograph.save()
    return radiograph


def run_repair(incident):
    job = jobs.enqueue_job(JobKind.REPAIR_PLANAR_TIFFS, incident=incident)
    jobs.run_next_job()
    job.refresh_from_db()
    assert job.state == Job.State.DONE


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True}])
def test_wrong_pixels_and_derived_data_are_replaced(
    case, subject, examiner, options, django_capture_on_commit_callbacks
):
    radiograph = add_tiff(subject, **options)
    expected_frames = pixel_data.load_frames(radiograph)
    wrong_digest = pixel_data.store_frames(expected_frames[:, ::-1])["pixels"]
    Radiograph.objects.filter(pk=radiograph.pk).update(pixels=wrong_digest)
    markings.add_correction(radiograph, examiner)
    search = factories.create_search(case, [subject])
    previous_errors = list(integrity.find_integrity_errors())

    with django_capture_on_commit_callbacks(execute=True):
        run_repair(subject.incident)

    repaired = Radiograph.objects.get(pk=radiograph.pk)
    search.refresh_from_db()
    assert np.array_equal(pixel_data.load_frames(repaired), expected_frames)
    assert not blob_store.PIXELS.is_intact(wrong_digest)
    assert not blob_store.FEATURES.is_intact(radiograph.analysis.features)
    events = Event.objects.filter(target=radiograph.uuid, actor=None, subject=subject.uuid)
    assert events.get(action=EventAction.PIXELS_REPAIRED).digest == repaired.pixels
    assert events.filter(action=EventAction.CORRECTION_DISCARDED).count() == 1
    assert repaired.analysis is None
    assert repaired.job.is_pending
    assert search.verdict == "withdrawn"
    assert list(integrity.find_integrity_errors()) == previous_errors


def test_correct_pixels_and_analysis_are_unchanged(subject):
    radiograph = add_tiff(subject)
    run_repair(subject.incident)
    assert Radiograph.objects.get(pk=radiograph.pk).analysis == radiograph.analysis
    assert not Event.objects.filter(action=EventAction.PIXELS_REPAIRED).exists()
