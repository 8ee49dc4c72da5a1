"""Tests of the life of a CT scan: intake, derived radiographs, its arch, merges, repair, erasure and upgrade."""

import gzip
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from django.urls import reverse
from pydicom import uid

from matching.engine.extraction.volumes.jaw_detection import NO_JAWS_MESSAGE
from matching.lab.fixtures.scans import CONTROL_POINTS, create_noise_volume
from matching.models import Correction, CtScan, JobKind, NamedPatient, Queue, Radiograph, Subject
from matching.services.analysis import scan_processing
from matching.services.comparison import image_annotations
from matching.services.comparison.evidence_set import EvidenceSet
from matching.services.core import jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake import patient_mismatch
from matching.services.maintenance import erasure, integrity
from matching.services.merge import subject_merge
from matching.services.records import retirement
from matching.services.search import readiness
from matching.services.search.gallery_loader import Enrolment
from matching.services.storage import blob_store, pixel_data
from tests import ct_files, factories, sample_files
from tests.stub_scans import add_scan, run_scan_jobs, stub_engine, upload_files

WIDER_ARCH = [(np.array(CONTROL_POINTS) * [1.1, 1]).tolist()]


@pytest.fixture(autouse=True)
def cheap_engine(monkeypatch):
    stub_engine(monkeypatch)


def list_radiographs(owner):
    return list(Radiograph.objects.active().filter_by_owner(owner))


def list_stored_files(store, name):
    return [path for path in (store / "files" / name).rglob("*") if path.is_file()]


def move_arch(scan, by, **options):
    scan_processing.move_arch(scan, WIDER_ARCH, by=by, version=scan.version, **options)
    run_scan_jobs()


def mark_point(case, subject, radiograph, by):
    pair = image_annotations.RadiographPair(case, subject, factories.create_radiograph(case), radiograph)
    return image_annotations.add_point(pair, np.array([5.0, 5.0]), np.array([9.0, 9.0]), (0, 0), by=by)


def test_series_gives_marked_radiographs_with_date_and_side(case, examiner):
    add_scan(case, examiner, StudyDate="20251120")
    (radiograph,) = list_radiographs(case)
    assert str(radiograph) == "ct/slices.zip, Panoramic (derived from CT)"
    assert (radiograph.taken_on, radiograph.side_confirmed) == (date(2025, 11, 20), True)
    assert radiograph.job.kind == JobKind.ANALYSE_RADIOGRAPH


def test_side_is_not_confirmed_without_patient_orientation(case, examiner):
    upload_files(case, {"ct.nii": ct_files.encode_nifti(create_noise_volume(), has_orientation=False)}, examiner)
    run_scan_jobs()
    assert [radiograph.side_confirmed for radiograph in list_radiographs(case)] == [False]


def test_zip_of_a_disc_stores_its_slices_once(case, examiner, store):
    disc = sample_files.encode_zip(ct_files.encode_series(create_noise_volume()) | {"note.txt": b"A note"})
    upload_files(case, {"disc.zip": disc}, examiner)
    run_scan_jobs()
    assert {path.read_bytes() for path in list_stored_files(store, "originals")} == {disc, b"A note"}
    assert [radiograph.exhibit.name for radiograph in list_radiographs(case)] == ["disc.zip"]


def test_scan_without_jaws_says_so_and_can_be_viewed(case, examiner):
    volume = create_noise_volume()
    scan = add_scan(case, examiner, replace(volume, voxels=volume.voxels * 0))
    assert (scan.problem, bool(scan.voxels), list_radiographs(case)) == (NO_JAWS_MESSAGE, True, [])


def test_scan_of_another_patient_waits_for_confirmation(subject, examiner):
    scan = add_scan(subject, examiner, PatientName="Okafor^Adaeze")
    assert (scan.exhibit.kind, list_radiographs(subject)) == ("queried", [])
    patient_mismatch.resolve_mismatch(scan.exhibit, same_person=True, by=examiner)
    run_scan_jobs()
    assert [radiograph.exhibit.kind for radiograph in list_radiographs(subject)] == ["volume"]


def test_unread_scan_makes_a_search_incomplete(subject, examiner):
    upload_files(subject, ct_files.encode_series(create_noise_volume()), examiner)
    assert Enrolment.from_owners(Subject.objects.all()).unanalysed_count == 1
    with pytest.raises(jobs.JobDeferred):
        readiness.wait_for_incident(subject.incident)


def test_search_started_during_the_upload_waits_for_the_scan(case, examiner, client_for):
    upload_files(case, ct_files.encode_series(create_noise_volume()), examiner)
    client_for(examiner).post(reverse("search-start", args=[case.uuid]))
    jobs.run_next_job(Queue.SEARCH)
    assert case.searches.get().job.stage == "Waiting for a CT to be read"


@pytest.mark.parametrize("spacings_mm", [(4, 2), (2, 4)])
def test_only_the_thinnest_series_of_a_study_is_searched(case, examiner, spacings_mm):
    scans = {
        spacing_mm: add_scan(case, examiner, create_noise_volume(spacing_mm, spacing_mm), StudyInstanceUID="1.2")
        for spacing_mm in spacings_mm
    }
    thin_exhibit = scans[2].exhibit

    def list_searched_exhibits():
        run_scan_jobs()
        return [radiograph.exhibit for radiograph in list_radiographs(case)]

    assert list_searched_exhibits() == [thin_exhibit]
    retirement.retire_record(thin_exhibit, by=examiner, version=thin_exhibit.version)
    assert list_searched_exhibits() == [scans[4].exhibit]
    retirement.restore_record(thin_exhibit, by=examiner, version=thin_exhibit.version)
    assert list_searched_exhibits() == [thin_exhibit]


def test_moved_arch_replaces_radiographs_and_keeps_points(case, subject, examiner, teammate):
    scan = add_scan(subject, examiner)
    (old_radiograph,) = list_radiographs(subject)
    point = mark_point(case, subject, old_radiograph, examiner)
    stale_scan = CtScan.objects.get()
    move_arch(scan, examiner)
    (new_radiograph,) = list_radiographs(subject)
    assert new_radiograph.pixels != old_radiograph.pixels
    assert list(image_annotations.list_visible_markings(type(point), case, subject, examiner)) == [point]
    with pytest.raises(ConflictError):
        move_arch(stale_scan, teammate)


def test_moving_the_arch_asks_before_discarding_corrections(subject, examiner):
    scan = add_scan(subject, examiner)
    Correction.objects.create(radiograph=list_radiographs(subject)[0], author=examiner, outlines={})
    with pytest.raises(ServiceError, match="Corrected outlines"):
        move_arch(scan, examiner)
    move_arch(scan, examiner, discard_corrections=True)
    assert scan_processing.count_corrected_views(scan) == 0


def test_merge_keeps_the_duplicates_arch_and_points(case, subject, examiner, administrator):
    duplicate = factories.create_subject(subject.incident)
    add_scan(subject, examiner)
    move_arch(add_scan(duplicate, examiner), examiner)
    (moved_radiograph,) = list_radiographs(duplicate)
    point = mark_point(case, duplicate, moved_radiograph, examiner)
    assert subject_merge.describe_losses(primary=subject, duplicate=duplicate) == []
    subject_merge.merge_subjects(primary=subject, duplicate=duplicate, by=administrator, versions=(1, 1))
    run_scan_jobs()
    (radiograph,) = list_radiographs(subject)
    point.refresh_from_db()
    assert (radiograph.pixels, point.am) == (moved_radiograph.pixels, radiograph)


def test_lost_voxels_and_pixels_are_reported_and_rebuilt(case, examiner):
    scan = add_scan(case, examiner)
    (replaced_radiograph,) = list_radiographs(case)
    expected_frames = pixel_data.load_frames(replaced_radiograph)
    move_arch(scan, examiner)
    blob_store.VOXELS.delete(scan.voxels)
    blob_store.PIXELS.delete(replaced_radiograph.pixels)
    assert len(list(integrity.find_integrity_errors())) == 2
    integrity.repair_derived_files()
    assert not list(integrity.find_integrity_errors())
    assert np.array_equal(pixel_data.load_frames(Radiograph.objects.get(pk=replaced_radiograph.pk)), expected_frames)


@pytest.mark.django_db(transaction=True)
def test_erasure_deletes_every_file_of_a_scan(subject, examiner, administrator, store):
    move_arch(add_scan(subject, examiner), examiner)
    erasure.erase_subject(subject, by=administrator, version=subject.version, authority="Order 7")
    jobs.drain_queues(Queue.SEARCH)
    assert list_stored_files(store, ".") == []
    assert not CtScan.objects.exists()


def test_upgrade_makes_stored_volumes_searchable(case, subject, examiner):
    def store_as_released(name, data, kind):
        digest = blob_store.ORIGINALS.put(data)
        return subject.exhibits.create(sha256=digest, size=len(data), name=name, kind=kind, note="Not searched.")

    def encode_slices(seed, name):
        return sample_files.encode_zip(ct_files.encode_series(create_noise_volume(seed), PatientName=name))

    picture = sample_files.encode_dicom(
        sample_files.create_film(), Modality="CT", SOPClassUID=uid.SecondaryCaptureImageStorage
    )
    store_as_released("slices.zip", encode_slices(1, "Lindqvist^Maja"), "volume")
    store_as_released("head.nii.gz", gzip.compress(ct_files.encode_nifti(create_noise_volume(2))), "unknown")
    misfiled = store_as_released("other.zip", encode_slices(3, "Okafor^Adaeze"), "volume")
    NamedPatient.objects.create(exhibit=misfiled, family_name="Okafor", given_names="Adaeze")
    store_as_released("letter.txt", b"A letter", "document")
    evidence_sha256 = EvidenceSet.load(case, subject).sha256
    jobs.enqueue_job(JobKind.REGISTER_SCANS, incident=subject.incident)
    run_scan_jobs()
    assert EvidenceSet.load(case, subject).sha256 == evidence_sha256  # pending reviews stay valid

    store_as_released("panoramic.dcm", picture, "volume")
    jobs.enqueue_job(JobKind.REGISTER_SCANS, incident=subject.incident)
    run_scan_jobs()
    searched_names = [radiograph.exhibit.name for radiograph in list_radiographs(subject)]
    assert searched_names == ["slices.zip", "head.nii.gz", "panoramic.dcm"]
    assert subject.exhibits.get(name="other.zip").kind == "queried"
