"""Upload of files: storage, deduplication, patient mismatches, orientation and sheet splitting."""

import hashlib
from datetime import date

import numpy as np
import pytest

from matching.engine.types.enums import Modality
from matching.engine.types.orientation import Orientation
from matching.lab.synthetic import make_person, panoramic
from matching.models import Event, Job, Radiograph
from matching.readers.images.containers import create_bytes_entry
from matching.readers.images.sheets import create_rectangle
from matching.services.analysis import reorientation
from matching.services.core import jobs
from matching.services.core.errors import ConflictError, ServiceError
from matching.services.intake import patient_mismatch, sheet_splitting, uploads
from matching.services.intake.uploads import Outcome
from matching.services.maintenance import integrity
from matching.services.records import duplicate_files, retirement
from matching.services.storage import blob_store, pixel_data
from tests import factories, sample_files
from tests.outlook_messages import encode_outlook_message

OTHER_PATIENT_TAGS = {"PatientName": "Berg^Ola", "PatientBirthDate": "19500101"}


@pytest.fixture
def upload(examiner):
    def upload_one_file(owner, data, name="film", **options):
        [result] = uploads.add_file(owner, name, data, by=examiner, **options)
        return result

    return upload_one_file


def create_png():
    return sample_files.encode_image(sample_files.create_film())


def create_dicom(person=0, **tags):
    return sample_files.encode_dicom(sample_files.create_film(person), **tags)


def load_first_frame(radiograph):
    return sample_files.convert_to_uint8(pixel_data.load_frames(radiograph)[0])


def list_active_radiographs(owner):
    return list(Radiograph.objects.active().filter_by_owner(owner))


def test_original_is_stored_unchanged_with_supplier_and_metadata(upload, subject, examiner):
    data = create_dicom(StudyDate="20190314", PixelSpacing=[0.1, 0.1])
    result = upload(subject, data, supplier="Quay Dental", taken_on=date(2001, 1, 1))
    exhibit = result.exhibit
    [radiograph] = result.radiographs
    assert blob_store.ORIGINALS.read(hashlib.sha256(data).hexdigest()) == data
    assert (exhibit.source, exhibit.uploaded_by, exhibit.size) == ("Quay Dental", examiner, len(data))
    assert (radiograph.taken_on, radiograph.spacing_mm, radiograph.side_confirmed) == (date(2019, 3, 14), 0.1, False)
    assert np.array_equal(load_first_frame(radiograph), sample_files.create_film())
    assert radiograph.job.state == Job.State.QUEUED
    assert Event.objects.get(action="uploaded").digest == exhibit.sha256


def test_invalid_file_does_not_abort_other_uploads(case, examiner):
    content_by_name = {
        "a.png": create_png()[:900],
        "b.txt": b"36 MOD",
        "c.png": create_png(),
        "d.zip": b"PK\3\4",
    }
    results = uploads.add_files(
        case,
        [create_bytes_entry(name, content) for name, content in content_by_name.items()],
        uploads.UploadOptions(examiner),
    )
    outcomes = {result.name: result.outcome for result in results}
    assert outcomes == dict(
        zip(content_by_name, [Outcome.DAMAGED, Outcome.NOT_SEARCHED, Outcome.ADDED, Outcome.DAMAGED])
    )
    assert case.exhibits.count() == 4
    assert list(integrity.find_integrity_errors()) == []


def test_scanned_notes_are_viewable_but_not_searched(upload, subject):
    result = upload(subject, sample_files.encode_image(sample_files.create_notes_page()))
    assert (result.outcome, result.radiographs) == (Outcome.PHOTOGRAPH, ())
    assert not Radiograph.objects.active().exists()


def test_archive_is_stored_with_its_members(subject, examiner):
    disc = sample_files.encode_zip({"IM/1": create_dicom(), "viewer.exe": b"MZ" + bytes(99)})
    uploads.add_file(subject, "disc.zip", disc, by=examiner)
    image, archive = subject.exhibits.order_by("pk")
    assert (image.name, blob_store.ORIGINALS.read(archive.sha256)) == ("disc.zip/IM/1", disc)
    assert "viewer.exe: A viewer program." in archive.note


def test_zip_of_frames_becomes_one_cine_run(case, examiner):
    run = sample_files.encode_zip(
        {
            f"{number}.png": sample_files.encode_image(frame)
            for number, frame in enumerate(sample_files.create_cine_run())
        }
    )
    uploads.add_file(case, "lca.zip", run, by=examiner, modality=Modality.ANGIOGRAPHY)
    assert [(film.frame_count, film.modality) for film in list_active_radiographs(case)] == [(5, "angiography")]


def test_duplicate_is_detected_by_digest_under_different_name(upload, subject):
    data = create_png()
    first = upload(subject, data, "a.png")
    second = upload(subject, data, "b.png")
    assert (second.outcome, second.exhibit) == (Outcome.DUPLICATE, first.exhibit)
    assert len(list_active_radiographs(subject)) == 1


def test_shared_file_is_reported_only_to_users_with_access_to_both_owners(
    upload, subject, examiner, outsider, admin_user
):
    visible_subject = factories.create_subject(subject.incident)
    hidden_subject = factories.create_subject(outsider.memberships.get().incident)
    results = [upload(owner, create_png()) for owner in (hidden_subject, subject, visible_subject)]
    digest = results[0].exhibit.sha256
    assert {(result.outcome, result.note) for result in results} == {(Outcome.ADDED, "")}
    assert duplicate_files.find_other_owners(examiner, subject) == {digest: [visible_subject]}
    assert duplicate_files.find_other_owners(outsider, hidden_subject) == {}
    assert not duplicate_files.get_shared_exhibits(outsider).exists()
    assert set(duplicate_files.find_other_owners(admin_user, subject)[digest]) == {visible_subject, hidden_subject}


@pytest.mark.parametrize("same_person", [True, False])
def test_patient_mismatch_blocks_search_until_resolved_once(upload, subject, examiner, same_person):
    first, second = (upload(subject, create_dicom(number, **OTHER_PATIENT_TAGS)) for number in range(2))
    assert first.outcome is Outcome.QUERIED
    assert "Ola Berg" in first.note
    assert (list_active_radiographs(subject), Job.objects.count()) == ([], 0)
    with pytest.raises(ServiceError, match="another patient"):
        retirement.restore_record(first.radiographs[0], by=examiner, version=1)

    patient_mismatch.resolve_mismatch(first.exhibit, same_person=same_person, by=examiner)
    assert len(list_active_radiographs(subject)) == Job.objects.count() == (2 if same_person else 0)
    with pytest.raises(ConflictError):
        patient_mismatch.resolve_mismatch(subject.exhibits.get(pk=second.exhibit.pk), same_person=True, by=examiner)
    third = upload(subject, create_dicom(2, **OTHER_PATIENT_TAGS))
    assert third.outcome is (Outcome.ADDED if same_person else Outcome.QUERIED)


def test_matching_patient_name_is_accepted(upload, subject):
    assert upload(subject, create_dicom(PatientName="LINDQVIST^MAJA^K")).outcome is Outcome.ADDED


def test_unnamed_subject_queries_second_patient_name(upload, incident):
    unnamed_subject = factories.create_subject(incident, family_name="", given_names="")
    assert upload(unnamed_subject, create_dicom(**OTHER_PATIENT_TAGS)).outcome is Outcome.ADDED
    assert upload(unnamed_subject, create_dicom(1, PatientName="Ek^Liv")).outcome is Outcome.QUERIED


def test_file_labelled_for_another_case_is_queried(upload, case):
    labelled_case = factories.create_case(case.incident, reference="PM-002")
    data = create_dicom(PatientID="pm-002")
    assert (upload(case, data).outcome, upload(labelled_case, data).outcome) == (Outcome.QUERIED, Outcome.ADDED)


def test_orientation_tag_confirms_side_and_flip_resets_confirmation(upload, case, examiner):
    data = create_dicom(PatientOrientation=["A", "F"], ImageLaterality="L")
    [radiograph] = upload(case, data).radiographs
    assert (radiograph.side_confirmed, radiograph.orientation) == (True, Orientation(mirrored=True))
    reorientation.change_orientation(
        radiograph, reorientation.ORIENTATION_CHANGES["right"], by=examiner, version=radiograph.version
    )
    assert radiograph.side_confirmed
    reorientation.change_orientation(
        radiograph, reorientation.ORIENTATION_CHANGES["flip"], by=examiner, version=radiograph.version
    )
    radiograph.refresh_from_db()
    assert not radiograph.side_confirmed
    expected = np.fliplr(np.rot90(np.fliplr(sample_files.create_film()), -1))
    assert np.array_equal(load_first_frame(radiograph), expected)


def test_rotated_negative_is_set_upright_on_arrival_and_on_request(upload, case, examiner):
    upright = sample_files.convert_to_uint8(panoramic(make_person(3)).image)
    result = upload(case, sample_files.encode_image(~np.rot90(upright)))
    [radiograph] = result.radiographs
    assert np.array_equal(load_first_frame(radiograph), upright)
    assert "Set upright on arrival" in result.note

    reorientation.change_orientation(radiograph, Orientation(turns=1), by=examiner, version=1)
    reorientation.orient_upright(radiograph, by=examiner, version=2)
    assert np.array_equal(load_first_frame(radiograph), upright)


def test_email_is_stored_with_its_attachment_under_its_sender(subject, examiner):
    data = encode_outlook_message({"36.png": sample_files.encode_image(sample_files.create_film())})
    exhibits = {result.exhibit.kind: result.exhibit for result in uploads.add_file(subject, "m.msg", data, by=examiner)}
    assert exhibits.keys() == {"archive", "document", "image"}
    assert exhibits["image"].source == 'E-mail from "Quay Dental" <quay@example.org>, sent 2024-05-20'


def test_any_group_of_dicom_name_may_match(upload, incident):
    subject = factories.create_subject(incident, family_name="見本", given_names="一郎")
    data = sample_files.encode_dicom(sample_files.create_film(), PatientName="Mihon^Ichiro=見本^一郎")
    assert upload(subject, data).outcome is uploads.Outcome.ADDED


@pytest.mark.slow
def test_flip_renumbers_teeth(upload, case, examiner):
    def get_nearest_fdi(x):
        jobs.drain_queues()
        radiograph.refresh_from_db()
        teeth = [tooth for tooth in radiograph.analysis.dentition.teeth if tooth.fdi]
        return min(teeth, key=lambda tooth: np.hypot(*(tooth.outline.mean(axis=0) - [x, y]))).fdi

    exposure = panoramic(make_person(3, age=18))
    x, y = next(tooth for tooth in exposure.dentition.teeth if tooth.fdi == 36).outline.mean(axis=0)
    [radiograph] = upload(case, sample_files.encode_image(sample_files.convert_to_uint8(exposure.image))).radiographs
    assert get_nearest_fdi(x) // 10 == 3
    reorientation.change_orientation(radiograph, reorientation.ORIENTATION_CHANGES["flip"], by=examiner, version=1)
    assert get_nearest_fdi(radiograph.width - x) // 10 == 4


def test_upload_to_retired_subject_is_rejected(upload, subject, examiner):
    retirement.retire_record(subject, by=examiner, version=subject.version)
    with pytest.raises(ServiceError, match="withdrawn"):
        upload(subject, b"note")


def test_split_preserves_unchanged_films(upload, subject, examiner):
    page, boxes = sample_files.create_sheet([sample_files.create_film(number) for number in range(3)], 255)
    result = upload(subject, sample_files.encode_image(page), taken_on=date(2019, 3, 14))
    assert [film.part for film in result.radiographs] == ["film 1", "film 2", "film 3"]
    sheet = sheet_splitting.open_sheet(result.exhibit, 0)
    left, top, right, bottom = boxes[2]
    sheet_splitting.split_sheet(
        sheet, [create_rectangle(*boxes[1]), create_rectangle(left + 40, top, right, bottom)], by=examiner, version=1
    )

    unchanged_film, redrawn_film = list_active_radiographs(subject)
    assert (unchanged_film, unchanged_film.part, redrawn_film.taken_on) == (
        result.radiographs[1],
        "film 1",
        date(2019, 3, 14),
    )
    assert np.array_equal(load_first_frame(redrawn_film), sample_files.create_film(2)[:, 40:])
    with pytest.raises(ConflictError):
        sheet_splitting.split_sheet(sheet, [], by=examiner, version=1)


@pytest.mark.parametrize(
    ("corners", "expected_message"),
    [
        (create_rectangle(0, 0, 9000, 100), "on the page"),
        (create_rectangle(0, 0, float("nan"), 100), "on the page"),
        (create_rectangle(200, 0, 0, 100), "cross over"),
        (create_rectangle(0, 0, 9, 100), "too small"),
    ],
)
def test_invalid_film_corners_are_rejected(upload, subject, examiner, corners, expected_message):
    sheet = sheet_splitting.open_sheet(upload(subject, create_png()).exhibit, 0)
    with pytest.raises(ServiceError, match=expected_message):
        sheet_splitting.split_sheet(sheet, [corners], by=examiner, version=1)


def test_cine_run_stores_frame_rate(subject, examiner):
    run = sample_files.encode_dicom(sample_files.create_cine_run(), Modality="XA", FrameTime=40)
    assert uploads.add_file(subject, "run", run, by=examiner)[0].radiographs[0].frame_rate == 25
